"""Tell a copy of earlier ink from a new signature.

Nobody repeats a movement exactly. A copy follows its original at every instant, whatever was done
to its place, size, slant, rate or pace, and the noise on it changes from one sample to the next.
So the probe is fitted to each earlier trace, and the lasting part of what is left over is compared
with the least that a hand leaves.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from firmware_bridge.signature import Floats, Signature

# Of the signature's spread. No two signatures by one hand came closer than 0.023 in the
# development corpora.
LEAST_DIFFERENCE = 0.021

POINTS = 96
SHORTLIST = 4
REFITS = 3
LARGEST_RETIMING = 0.02  # of the whole duration, in one refit
KEPT_SHARE = 0.93  # resampling bends the ends of strokes, so the worst points do not count
NOISE_WEIGHT = 0.04  # of its power, so that a wild misfit cannot pass for noise
LEAST_SPREAD = 0.7  # a fit that lands on a lift or a small part of the probe proves nothing

Points = NDArray[np.complex128]  # x + iy


class Trace(Struct, frozen=True, array_like=True):
    """As much of a signature as it takes to recognise a copy: 2 kB, whatever its length."""

    data: bytes  # (5, POINTS) float32: three clocks, x, y

    def __repr__(self) -> str:
        return "<Trace>"

    @classmethod
    def of(cls, signature: Signature) -> "Trace":
        picked = np.linspace(0, len(signature) - 1, POINTS).round().astype(np.intp)
        points = _points(signature)
        columns = np.vstack([_clocks(signature), points.real, points.imag])[:, picked]
        return cls(columns.astype("<f4").tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Trace":
        """Return the trace whose `data` this is. Raises ValueError if it is malformed."""
        if len(data) != 5 * POINTS * 4 or not (np.abs(np.frombuffer(data, "<f4")) < 1e6).all():
            raise ValueError("the trace is malformed")
        return cls(data)

    @classmethod
    def from_first_release(cls, columns: bytes) -> "Trace":
        """Convert a trace that release 0.1 stored. Raises ValueError if it is malformed."""
        return cls.from_bytes(columns)


def is_replay(signature: Signature, earlier: Sequence[Trace]) -> bool:
    return bool(earlier) and difference(signature, earlier) < LEAST_DIFFERENCE


def difference(signature: Signature, earlier: Sequence[Trace]) -> float:
    """How far the signature strays from the nearest earlier one, as a share of its spread."""
    stored = np.frombuffer(b"".join(trace.data for trace in earlier), "<f4")
    *clocks, x, y = stored.reshape(len(earlier), -1, POINTS).astype(np.float64).transpose(1, 0, 2)
    own_clocks, points = _clocks(signature), _points(signature)
    clock = own_clocks[0]

    # Each clock gives one guess at when the probe passes each point of each trace.
    guesses = zip(clocks, own_clocks, strict=True)
    when = np.vstack([np.interp(theirs, own, clock) for theirs, own in guesses])
    shapes = np.tile(_affine_basis(x, y), (len(clocks), 1, 1))

    misfits = _misfits(np.interp(when, clock, points), shapes)
    nearest = np.argsort(misfits)[:SHORTLIST]
    when, shapes, least = when[nearest], shapes[nearest], misfits.min()
    for _ in range(REFITS):
        when = when + _retiming(when, shapes, clock, points)
        least = min(least, _misfits(np.interp(when, clock, points), shapes).min())
    return float(least)


def _points(signature: Signature) -> Points:
    points: Points = signature.x + 1j * signature.y
    points -= points.mean()
    points /= points.std() or 1.0
    return points


def _clocks(signature: Signature) -> Floats:
    """(3, samples): how far the signature has come by time, by strokes and by samples.

    The last two are blind to the length of lifts.
    """
    t, starts = signature.t, signature.stroke_starts
    ends = np.append(starts[1:], len(t)) - 1
    stroke = np.repeat(np.arange(len(starts)), ends - starts + 1)
    within = (t - t[starts][stroke]) / np.maximum(t[ends] - t[starts], 1e-9)[stroke]
    by_time = (t - t[0]) / max(signature.duration_s, 1e-9)
    return np.array([by_time, 2 * stroke + within, np.linspace(0, 1, len(t))])


def _affine_basis(x: Floats, y: Floats) -> Floats:
    """(traces, 3, POINTS): orthonormal rows that span all that an affine map makes of a trace."""
    basis: list[Floats] = []
    for row in (np.ones_like(x), x, y):
        for done in basis:
            row = row - done * (row * done).sum(axis=1, keepdims=True)
        basis.append(row / np.maximum(np.linalg.norm(row, axis=1, keepdims=True), 1e-6))
    return np.stack(basis, axis=1)


def _unexplained(values: Points, shapes: Floats) -> Points:
    pairs = values[..., None].view(np.float64)
    left: Floats = pairs - shapes.transpose(0, 2, 1) @ (shapes @ pairs)
    return left.view(np.complex128)[..., 0]


def _misfits(probe: Points, shapes: Floats) -> Floats:
    left, spread = _unexplained(probe, shapes), probe.std(axis=1)
    # Noise averages out of the product of neighbours. A real difference does not.
    products = (left[:, 1:] * left[:, :-1].conj()).real
    power = np.maximum(_trimmed_mean(products), NOISE_WEIGHT * _trimmed_mean(np.abs(left) ** 2))
    return np.where(spread > LEAST_SPREAD, np.sqrt(power) / spread.clip(LEAST_SPREAD), np.inf)


def _trimmed_mean(rows: Floats) -> Floats:
    smallest = np.argsort(np.abs(rows), axis=1)[:, : int(KEPT_SHARE * rows.shape[1])]
    mean: Floats = np.take_along_axis(rows, smallest, axis=1).mean(axis=1)
    return mean


def _retiming(when: Floats, shapes: Floats, clock: Floats, points: Points) -> Floats:
    """One robust Gauss-Newton step in the offset and the rate of the probe's clock."""
    step = 0.5 / POINTS
    behind, here, ahead = np.interp([when - step, when, when + step], clock, points)
    left, velocity = _unexplained(here, shapes), (ahead - behind) / (2 * step)
    slopes = np.stack([_unexplained(v, shapes) for v in (velocity, velocity * when)], axis=1)
    weighted = slopes.conj() / (np.abs(left) + LEAST_DIFFERENCE)[:, None]
    normal = (weighted @ slopes.transpose(0, 2, 1)).real + 1e-9 * np.eye(2)
    offset, rate = np.linalg.solve(normal, -(weighted @ left[..., None]).real).transpose(1, 0, 2)
    change: Floats = (offset + rate * when).clip(-LARGEST_RETIMING, LARGEST_RETIMING)
    return change
