"""Where a signature differs from the references, for a teller or for whoever judges a dispute."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edge.arrays import Array, Arrays
from edge.features import motion
from edge.features.trajectory import Trajectory
from edge.scoring.alignment import AlignmentScorer
from edge.scoring.measures import CLOCK, MEASURES

STRETCH_S = 0.15  # about one movement of the hand
# On the development corpora, about one genuine stretch in twenty differs by this much in shape.
NOTABLE = 2.5


@dataclass(frozen=True)
class Stretch:
    """The samples `start:stop` of the signature, which lie within one stroke.

    Each difference is a multiple of what the references differ among themselves, so about 1 is
    usual and `NOTABLE` or more is worth pointing out.
    """

    start: int
    stop: int
    shape: float
    speed: float
    pressure: float | None  # None unless the signature and all the references have pressure


@dataclass(frozen=True, repr=False)
class Curves:
    """A value for each sample of the signature, in standard deviations from the curve's mean."""

    signed: tuple[float, ...]
    usual: tuple[float, ...]  # the references' average, at the place aligned with each sample


@dataclass(frozen=True, repr=False)
class Differences:
    """The curves are biometric data, as the ink is. Ink that was not scored has no stretch."""

    stretches: tuple[Stretch, ...]
    speed: Curves
    pressure: Curves | None


def differences(scorer: AlignmentScorer, template: Arrays, trajectory: Trajectory) -> Differences:
    """Spread what the scorer's alignment leaves unexplained over the signature's own samples."""
    signature, series = trajectory.ink, scorer.describe(trajectory)
    signed, usual = scorer.pairs(template, series)
    times = trajectory.ink_clock

    def at_samples(values: Array) -> Array:
        return np.asarray(np.interp(times, signed[:, CLOCK], values))

    def curves(column: int) -> Curves:
        own = np.interp(times, series.samples[:, CLOCK], series.samples[:, column])
        return Curves(tuple(own.tolist()), tuple(at_samples(usual[:, column]).tolist()))

    spread = dict(zip(MEASURES, np.exp(template["spread"]), strict=False))
    gaps = np.abs(signed - usual)
    shape = at_samples(np.linalg.norm(gaps[:, : motion.MOTION], axis=1)) / spread["shape"]
    speed = at_samples(gaps[:, motion.LOG_SPEED]) / spread["speed"]
    pressure = at_samples(gaps[:, motion.PRESSURE]) / spread["pressure"]
    pressed = bool(template["has_pressure"] and series.has_pressure)
    stretches = tuple(
        Stretch(
            start,
            stop,
            float(shape[start:stop].mean()),
            float(speed[start:stop].mean()),
            float(pressure[start:stop].mean()) if pressed else None,
        )
        for stroke in trajectory.strokes
        for start, stop in pairwise(_edges(signature.t, stroke))
    )
    return Differences(
        stretches, curves(motion.SPEED), curves(motion.PRESSURE) if pressed else None
    )


def _edges(t: Array, stroke: slice) -> list[int]:
    """Cut a stroke into equal stretches of about STRETCH_S."""
    count = round((t[stroke.stop - 1] - t[stroke.start]) / STRETCH_S)
    count = min(max(count, 1), stroke.stop - stroke.start)
    return [stroke.start + (stroke.stop - stroke.start) * at // count for at in range(count + 1)]
