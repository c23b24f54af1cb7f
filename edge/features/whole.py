"""The 24 global features of Boyadzhieva and Gluhchev (2014), Table 1."""

import numpy as np

from edge.arrays import Array
from edge.features.trajectory import Trajectory
from firmware_bridge import Signature

FEATURES = 24
HIMETRIC_PER_MM = 100
# The paper maps 8000 x 6000 himetric units onto a window of 1280 x 800.
RESCALING = (1279 / 7999, 799 / 5999)
POINTS_PER_S = 100
# The power of the ink's size by which each feature grows: 1 for lengths, and -2 for the density.
SIZE_POWERS = np.array([1, 1, 0, 0, 0, 0, -2, 1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0])


def upright(signature: Signature) -> Array:
    """(n,) x + iy: rescaled, turned so that its long axis is level, and moved to start at 0."""
    himetric = HIMETRIC_PER_MM if signature.unit == "mm" else 1
    ink = himetric * (RESCALING[0] * signature.x + 1j * RESCALING[1] * signature.y)
    ink -= ink.mean()
    ink *= np.exp(-0.5j * np.angle(ink @ ink))  # the squares' sum has twice the axis's angle
    return np.asarray(ink - complex(ink.real.min(), ink.imag.min()))


def global_features(trajectory: Trajectory) -> Array:
    """A1 to A24. A feature whose channel is absent is NaN."""
    signature = trajectory.ink
    ink = upright(signature)
    first, last, centre = ink[0], ink[-1], ink.mean()
    left, right = ink[ink.real.argmin()], ink[ink.real.argmax()]
    length, height = ink.real.max(), ink.imag.max()
    # Counted on one clock, so that a faster tablet does not make a longer signature.
    points = trajectory.inked.sum() * POINTS_PER_S / trajectory.rate_hz
    tilt, pressure = signature.tilt, None if trajectory.pressure is None else signature.pressure
    return np.array(
        [
            *(length, height, height / length, points, signature.duration_s, _segments(trajectory)),
            points / (length * max(height, 1)),
            *np.abs([first - centre, last - centre, first - last]),
            *_angles(first - centre, last - centre, last - first),
            *np.abs([left - centre, right - centre]),
            *_angles(left - centre, right - centre),
            *np.abs([first - left, last - right]),
            *_angles(first - left, right - last),
            len(signature.stroke_starts),
            np.nan if tilt is None else np.hypot(*tilt.T).mean(),
            np.nan if pressure is None else pressure.mean(),
        ]
    )


def size_factors(features: Array) -> Array:
    """Return the factors by which (..., 24) features exceed those of like ink of diagonal 1."""
    return np.asarray(np.hypot(features[..., :1], features[..., 1:2]) ** SIZE_POWERS)


def _angles(*lines: complex) -> Array:
    """Above the horizontal, whichever way a line runs, so that no angle wraps round."""
    return np.asarray(np.arctan2(np.imag(lines), np.abs(np.real(lines))))


def _segments(trajectory: Trajectory) -> int:
    """The pieces between the pen's slowings, counted as the rises above its mean speed."""
    fast = (np.abs(trajectory.velocity) > 1) & (trajectory.inked > 0)
    return int((fast[1:] & ~fast[:-1]).sum() + fast[0])
