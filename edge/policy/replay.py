"""Tell a copy of earlier ink from a new signature.

Nobody draws the same line twice, and nobody repeats a movement. A copy keeps its original's line
whatever is done to its timing, and under noise it still keeps the movement. So the probe is laid
over the earlier traces, and each kind of misfit is compared with the least that a hand leaves.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from edge.features.marks import MarkSettings, without_marks
from edge.policy.lockstep import lockstep_misfit
from edge.policy.overlay import POINTS, Indices, Misfits, Points, overlay
from firmware_bridge.signature import Floats, Signature

# Of the signature's root-mean-square radius. In the development corpora, no two signatures by one
# hand came within 1.8 times these, and most copies with no noise come within half.
LEAST_SHAPE_DIFFERENCE = 0.0037
# A hand may come close in shape or in motion, but seldom in both.
LEAST_LASTING_DIFFERENCE = 0.0042
# The geometric mean of shape and motion, with each part free to shift.
LEAST_LOOSE_DIFFERENCE = 0.003
# Over the whole signature, in step. No two by one hand came within 1.4 times this.
LEAST_LOCKSTEP_DIFFERENCE = 0.017
# How much of the probe's own noise a copy may show besides. A noisy path passes near many points,
# so it shows little in shape. Two signatures from one noisy tablet hold that noise twice over.
SHAPE_NOISE = 0.2
LASTING_NOISE = 0.52
# A probe with fewer is allowed less noise, or signatures taken at 25 Hz would pass for copies.
ENOUGH_SAMPLES = 64
# In radii; a usual signature has 20. A shorter line has few bends, which a steady hand can repeat
# and the map can absorb, so it must fit more closely in proportion.
ENOUGH_LENGTH = 9

# In usual steps. A longer rest is cut to this, since some pens report it and others are silent.
LONGEST_STEP = 5


VERSION = 2
# All are whole numbers, so that no bytes can decode to a value that upsets the arithmetic.
_LAYOUT = np.dtype(
    [
        ("version", "u1"),
        ("x", "<i2", POINTS),
        ("y", "<i2", POINTS),
        ("lag", "i1", POINTS),  # behind an even clock, as a share of the longest lag
        ("longest_lag", "<u2"),
    ]
)
_EVEN_CLOCK = np.linspace(0, 1, POINTS)
_FIRST_RELEASE_ROWS = 5  # of float32: the clocks by time, by strokes and by samples, x and y


class Trace(Struct, frozen=True, array_like=True):
    """As much of a signature as it takes to recognise a copy: 483 bytes, whatever its length."""

    data: bytes

    def __repr__(self) -> str:
        return "<Trace>"

    @classmethod
    def of(cls, signature: Signature) -> "Trace":
        """Return the trace of a signature: its samples nearest to POINTS evenly spaced moments."""
        points, clock, _ = _ink(signature)
        picked = np.interp(_EVEN_CLOCK, clock, np.arange(len(clock))).round().astype(np.intp)
        return cls(_encoded(points[picked], clock[picked]))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Trace":
        """Return the trace whose `data` this is. Raises ValueError if it is malformed."""
        if len(data) != _LAYOUT.itemsize or data[0] != VERSION:
            raise ValueError(f"a trace must be {_LAYOUT.itemsize} bytes of version {VERSION}")
        return cls(bytes(data))

    @classmethod
    def from_first_release(cls, columns: bytes) -> "Trace":
        """Convert a trace that release 0.1 stored. Raises ValueError if it is malformed."""
        rows = np.frombuffer(columns, "<f4").reshape(_FIRST_RELEASE_ROWS, POINTS)
        if not np.isfinite(rows).all():
            raise ValueError("a trace must hold finite numbers")
        *_, clock, x, y = rows.astype(np.float64)
        return cls(_encoded(x + 1j * y, clock.clip(0, 1)))


def is_replay(signature: Signature, earlier: Sequence[Trace]) -> bool:
    """Return whether most of an earlier signature is in this one, however it was disguised.

    Raises ValueError if a trace is malformed.
    """
    return difference(signature, earlier) < 1


def difference(signature: Signature, earlier: Sequence[Trace]) -> float:
    """Return how far the signature is from the nearest earlier one. Below 1 it is a copy."""
    if not earlier:
        return np.inf
    points, clock, strokes = _ink(signature)
    traces = _decoded([*dict.fromkeys(earlier)])
    fixed, loose = overlay(points, clock, *traces)
    # Few samples fit by chance, and a quick hand among them looks like noise.
    detail = np.minimum(fixed.detail, (len(points) / ENOUGH_SAMPLES) ** 2)
    noise = _noise(points, strokes) * fixed.scale * detail
    shape = fixed.shape / np.hypot(LEAST_SHAPE_DIFFERENCE, SHAPE_NOISE * noise)
    lasting = fixed.lasting / np.hypot(LEAST_LASTING_DIFFERENCE, LASTING_NOISE * noise)
    parts = np.sqrt(loose.shape * loose.motion) / (LEAST_LOOSE_DIFFERENCE * loose.detail)
    whole = lockstep_misfit(points, clock, *traces) / LEAST_LOCKSTEP_DIFFERENCE
    return min(_nearest(shape, fixed), _nearest(lasting, fixed), _nearest(parts, loose), whole)


def _nearest(differences: Floats, misfits: Misfits) -> float:
    return float((differences / (misfits.length / ENOUGH_LENGTH).clip(1e-9, 1)).min())


def _ink(signature: Signature) -> tuple[Points, Floats, Indices]:
    """The samples at which the pen has moved, their clock, and the stroke of each.

    Whatever the verifier overlooks is left out, or it could disguise a copy at no cost: dots,
    underlines, and the length of lifts, each of which takes one usual step on this clock.
    """
    points = signature.x + 1j * signature.y
    kept = without_marks(points, signature.strokes, MarkSettings())
    rows = np.concatenate([np.arange(stroke.start, stroke.stop) for stroke in kept])
    rows = rows[np.append(True, np.diff(points[rows]) != 0)]
    strokes, steps = (
        np.searchsorted(signature.stroke_starts, rows, "right"),
        np.diff(signature.t[rows]),
    )
    usual = np.median(steps[steps > 0]) if steps.any() else 1.0
    steps = np.where(np.diff(strokes), usual, steps.clip(usual / 100, LONGEST_STEP * usual))
    clock = np.append(0, steps.cumsum())
    return _standardised(points[rows]), clock / (clock[-1] or 1), strokes


def _noise(points: Points, strokes: Indices) -> float:
    """The deviation, on each axis, of what changes at random from one sample to the next.

    A hand leaves little in the sixth difference, and an uneven clock nothing across the line.
    """
    across = (np.diff(points, 6) * np.exp(-1j * np.angle(points[5:-1] - points[1:-5]))).imag
    across = across[strokes[6:] == strokes[:-6]]
    # That difference multiplies a deviation by the root of 924; its median size is 0.6745 of that.
    return float(np.median(np.abs(across)) / (924**0.5 * 0.6745)) if len(across) else 0.0


def _standardised(points: Points) -> Points:
    centred = points - points.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    standard: Points = centred / np.where(spread > 0, spread, 1)
    return standard


def _encoded(points: Points, clock: Floats) -> bytes:
    points, lag = points - points.mean(), clock - _EVEN_CLOCK
    points = points / (np.abs(points).max() or 1) * 0x7FFF
    longest = np.ceil(np.abs(lag).max() * 0xFFFF)
    shares = lag * 0xFFFF / (longest or 1) * 0x7F
    fields = (VERSION, np.rint(points.real), np.rint(points.imag), np.rint(shares), longest)
    return np.array(fields, _LAYOUT).tobytes()


def _decoded(traces: Sequence[Trace]) -> tuple[Points, Floats]:
    stored = np.frombuffer(b"".join(Trace.from_bytes(t.data).data for t in traces), _LAYOUT)
    lag = stored["lag"] / 0x7F * stored["longest_lag"][:, None] / 0xFFFF
    return _standardised(stored["x"].astype(np.float64) + 1j * stored["y"]), _EVEN_CLOCK + lag
