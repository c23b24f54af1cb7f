"""What can still differ once a signature is aligned with the average of the references.

Each measure is a distance: it is never negative, and it grows with the difference.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array, total
from edge.features import motion
from edge.features.trajectory import smooth
from edge.scoring.dtw import Aligned
from edge.scoring.scorer import Positive, Share

CLOCK, INKED = -2, -1  # columns that ride along after the motion channels

Span = Annotated[int, Meta(ge=1, le=100)]  # samples of the references' average, 20 ms each


class MeasureSettings(Struct, frozen=True, forbid_unknown_fields=True):
    bridge_weight: Positive = 0.02  # of a lift, which is a made-up line, where ink has 1
    shape_floor: Positive = 0.2  # a closer match at one sample earns little more
    floor: Positive = 0.005  # keeps each measure's logarithm finite
    trend_samples: Span = 17  # what changes faster is the speed's detail
    timing_span: Span = 2
    rhythm_span: Span = 8
    # Somebody whose signature has changed still repeats some movements of it closely, and a forger
    # repeats none. The "best" measures therefore look only at the movements that agree most.
    movement_samples: Span = 9
    best_share: Share = 0.3
    # The start of a signature or a stroke is thrown rather than steered, and changes least.
    opening_share: Positive = 0.25  # of the signature, over which the weight falls to 1 / e
    landing_samples: Span = 4  # the same, after each landing of the pen
    shortest_step_s: Positive = 0.004  # keeps a skipped sample from counting as infinitely fast
    slowness_floor: Positive = 0.04  # being slower by less than this tells nothing


class Match:
    """A signature aligned with a model of the same columns, and what several measures share."""

    def __init__(self, model: Array, aligned: Aligned, settings: MeasureSettings) -> None:
        self.model, self.samples, self.aligned = model, aligned.samples, aligned
        self.settings = settings
        self.residual = aligned.samples - model
        self.clocks = np.array([aligned.samples[:, CLOCK], model[:, CLOCK]])
        self.gaps = np.abs(self.residual)
        self.inked = np.minimum(np.maximum(model[:, INKED], settings.bridge_weight), 1)
        self.weights = self.inked / total(self.inked)
        self.on_ink: list[float] = self.weights.dot(self.gaps).tolist()
        moving = self.residual[:, : motion.MOTION]
        self.log_misses = np.log(np.sqrt(np.vecdot(moving, moving)) + settings.shape_floor)
        steps = np.maximum(self.clocks[:, 1:] - self.clocks[:, :-1], settings.shortest_step_s)
        self.delay = np.log(
            steps[0] / steps[1]
        )  # how much longer each step took than it usually does
        self.lateness = np.maximum(self.delay, 0)
        self._window = _box(min(settings.movement_samples, len(self.delay)))

    def by_movement(self, values: Array, mode: Literal["valid", "same"] = "valid") -> Array:
        """The mean over each run of samples that is as long as one movement."""
        return np.correlate(values, self._window, mode)

    def best(self, by_movement: Array) -> float:
        """The mean of the lowest values."""
        by_movement.sort()
        count = max(int(self.settings.best_share * len(by_movement)), 1)
        return math.fsum(by_movement[:count].tolist()) / count


def _distance(match: Match) -> float:
    """The cost of the path, for each sample of the model."""
    _, costs, rows, columns = match.aligned
    return total(costs[rows, columns]) / len(match.model)


def _shape(match: Match, weights: Array) -> float:
    """A geometric mean rewards a close match, and forgives a single slip."""
    return math.exp(weights.dot(match.log_misses) / total(weights))


def _opening(match: Match) -> float:
    samples = len(match.model)
    return _shape(match, match.inked * _fading(match.settings.opening_share * samples, samples))


def _landings(match: Match) -> float:
    inked, span = match.inked, match.settings.landing_samples
    landed = inked.copy()
    landed[1:] = np.maximum(inked[1:] - inked[:-1], 0)
    return _shape(match, inked * np.convolve(landed, _fading(span, 5 * span))[: len(inked)])


def _best_shape(match: Match) -> float:
    """One less the correlation, which ignores a movement's being larger or smaller as a whole."""
    own, usual = match.samples[:, motion.MOVEMENT], match.model[:, motion.MOVEMENT]
    both, first, second = (
        match.by_movement(np.vecdot(*pair)) for pair in ((own, usual), (own, own), (usual, usual))
    )
    return max(match.best(1 - both / np.sqrt(first * second + 1e-12)), 0)


def _speed_detail(match: Match) -> float:
    speed, window = match.residual[:, motion.LOG_SPEED], np.hanning(match.settings.trend_samples)
    return _mean_size(speed - smooth(speed, window / window.sum()))


def _unevenness(match: Match, span: int) -> float:
    """The shape of the path: how unevenly time is stretched, over `span` samples."""
    span = min(span, len(match.model) // 2)
    spans = np.maximum(match.clocks[:, span:] - match.clocks[:, :-span], 0) + 0.01 * span
    stretch = np.log(spans[0] / spans[1])
    return _mean_size(stretch - total(stretch) / len(stretch))


def _best_timing(match: Match) -> float:
    """How unevenly time is stretched within a movement, whatever its pace."""
    detail = match.delay - match.by_movement(match.delay, "same")
    return match.best(match.by_movement(np.abs(detail)))


def _slowness(match: Match, weights: Array) -> float:
    """Slower tells of a forger far more than faster does."""
    return float(weights[1:].dot(match.lateness))


def _hesitation(match: Match) -> float:
    in_air = 1 + match.settings.bridge_weight - match.inked
    return _slowness(match, in_air) / total(in_air) + match.settings.slowness_floor


def _best_pressure(match: Match) -> float:
    gaps = match.gaps[:, motion.PRESSURE] + match.gaps[:, motion.PRESSURE_CHANGE]
    return match.best(match.by_movement(gaps))


# Stored templates hold a spread for each of these in this order, so a new one goes last.
MEASURES: dict[str, Callable[[Match], float]] = {
    "distance": _distance,
    "shape": lambda match: _shape(match, match.inked),
    "speed": lambda match: match.on_ink[motion.LOG_SPEED],
    "speed_detail": _speed_detail,
    "effort": lambda match: match.on_ink[motion.EFFORT],
    "timing": lambda match: _unevenness(match, match.settings.timing_span),
    "rhythm": lambda match: _unevenness(match, match.settings.rhythm_span),
    "pressure": lambda match: _mean_size(match.residual[:, motion.PRESSURE]),
    "pressure_change": lambda match: match.on_ink[motion.PRESSURE_CHANGE],
    "best_pressure": _best_pressure,
    "best_shape": _best_shape,
    "best_timing": _best_timing,
    "slowness": lambda match: _slowness(match, match.weights) + match.settings.slowness_floor,
    "hesitation": _hesitation,
    "opening": _opening,
    "landings": _landings,
}
PRESSURE_MEASURES = ("pressure", "pressure_change", "best_pressure")


@cache
def _box(samples: int) -> Array:
    return np.full(samples, 1 / samples, np.float32)


@cache
def _fading(span: float, samples: int) -> Array:
    return np.asarray(np.exp(np.arange(samples, dtype=np.float32) / -span))


def _mean_size(values: Array) -> float:
    return total(np.abs(values)) / len(values)
