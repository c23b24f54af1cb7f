"""Follow a whole probe in step with earlier signatures, and measure the misfit that lasts.

Noise hides a copy from the overlay, whose parts are short. Over a whole signature it averages out.
"""

import numpy as np

from edge.policy.overlay import POINTS, Points
from firmware_bridge.signature import Floats

SHORTLIST = 4
REFITS = 3
LARGEST_RETIMING = 0.02  # of the whole duration, in one refit
USUAL_MISFIT = 0.02  # points that are further off count for less in a refit
KEPT_SHARE = 0.93  # resampling bends the ends of strokes, so the worst points do not count
NOISE_WEIGHT = 0.04  # of its power, so that a wild misfit cannot pass for noise
LEAST_SPREAD = 0.7  # a fit that lands on a small part of the probe proves nothing


def lockstep_misfit(probe: Points, probe_clock: Floats, earlier: Points, clocks: Floats) -> float:
    """Return the least misfit to any of the (signatures, POINTS), in radii of the probe."""
    shapes = _affine_basis(earlier)
    misfits = _misfits(np.interp(clocks, probe_clock, probe), shapes)
    nearest = np.argsort(misfits)[:SHORTLIST]
    when, shapes, least = clocks[nearest], shapes[nearest], misfits.min()
    for _ in range(REFITS):
        when = when + _retiming(when, shapes, probe_clock, probe)
        least = min(least, _misfits(np.interp(when, probe_clock, probe), shapes).min())
    return float(least)


def _affine_basis(earlier: Points) -> Floats:
    """(signatures, 3, POINTS): orthonormal rows that span all that a map makes of each."""
    columns = np.stack([np.ones(earlier.shape), earlier.real, earlier.imag], axis=2)
    basis: Floats = np.linalg.qr(columns).Q.transpose(0, 2, 1)
    return basis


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


def _retiming(when: Floats, shapes: Floats, clock: Floats, probe: Points) -> Floats:
    """One robust Gauss-Newton step in the offset and the rate of the probe's clock."""
    step = 0.5 / POINTS
    behind, here, ahead = np.interp([when - step, when, when + step], clock, probe)
    left, velocity = _unexplained(here, shapes), (ahead - behind) / (2 * step)
    slopes = np.stack([_unexplained(v, shapes) for v in (velocity, velocity * when)], axis=1)
    weighted = slopes.conj() / (np.abs(left) + USUAL_MISFIT)[:, None]
    normal = (weighted @ slopes.transpose(0, 2, 1)).real + 1e-9 * np.eye(2)
    offset, rate = np.linalg.solve(normal, -(weighted @ left[..., None]).real).transpose(1, 0, 2)
    change: Floats = (offset + rate * when).clip(-LARGEST_RETIMING, LARGEST_RETIMING)
    return change
