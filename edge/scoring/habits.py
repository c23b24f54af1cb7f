"""Global features: habits of the whole signature, which need no alignment."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from edge.arrays import Array, Arrays
from edge.features.motion import SOFTENING
from edge.features.trajectory import Trajectory, slope
from edge.scoring.scorer import Evidence, Files, Positive, Scorer, ScorerSettings


class HabitSettings(ScorerSettings, frozen=True):
    # The other habits tell nothing that the alignment's measures of time do not tell better.
    habits: tuple[str, ...] = ("agility", "sharpness")
    softening: Positive = SOFTENING
    air_floor_s: Positive = 0.3  # added to the time in the air, so that one short lift is little
    floor: Positive = 1e-3  # keeps each logarithm finite

    def __post_init__(self) -> None:
        if unknown := set(self.habits) - HABITS.keys():
            raise ValueError(f"there is no habit {min(unknown)}")

    @property
    def evidence(self) -> tuple[str, ...]:
        """A forger errs one way far more than the other, so each way is evidence of its own."""
        return tuple(f"{way}_{habit}" for way in ("more", "less") for habit in self.habits)

    def scorer(self, files: Files) -> "HabitScorer":
        return HabitScorer(self)


def _air_time(path: Trajectory, settings: HabitSettings) -> float:
    return max(float(path.clock[-1]) - path.ink_samples / path.rate_hz, 0) + settings.air_floor_s


def _agility(path: Trajectory, settings: HabitSettings) -> float:
    return path.mean_on_ink(path.effort) + settings.floor


def _sharpness(path: Trajectory, settings: HabitSettings) -> float:
    return path.mean_on_ink(np.abs(slope(path.acceleration))) / _agility(path, settings)


def _speed_range(path: Trajectory, settings: HabitSettings) -> float:
    return math.sqrt(path.mean_on_ink((path.speed - 1) ** 2))


def _turning(path: Trajectory, settings: HabitSettings) -> float:
    sideways = np.abs((path.acceleration * path.velocity.conj()).imag)
    return float(sideways @ (path.speed + settings.softening) ** -2)


HABITS: dict[str, Callable[[Trajectory, HabitSettings], float]] = {
    "ink_time": lambda path, settings: path.ink_samples,
    "air_time": _air_time,
    "agility": _agility,
    "sharpness": _sharpness,
    "speed_range": _speed_range,
    "turning": _turning,
}


class HabitScorer(Scorer[list[float]]):
    evidence_by_reason: ClassVar = {
        "different shape": ("more_turning", "less_turning"),
        "slower than usual in places": ("more_ink_time", "less_agility"),
        "faster than usual in places": ("less_ink_time", "more_agility"),
        "longer pauses than usual": ("more_air_time",),
        "shorter pauses than usual": ("less_air_time",),
        "shakier than usual": ("more_sharpness", "more_speed_range"),
        "more evenly drawn than usual": ("less_sharpness", "less_speed_range"),
    }

    def __init__(self, settings: HabitSettings) -> None:
        self._settings = settings
        self._names = settings.evidence

    def describe(self, trajectory: Trajectory) -> list[float]:
        """The logarithm of each habit."""
        settings = self._settings
        values = (HABITS[name](trajectory, settings) for name in settings.habits)
        return [math.log(value + settings.floor) for value in values]

    def enroll(self, references: Sequence[list[float]], weights: Array) -> Arrays:
        return {"usual": weights @ references}

    def compare(self, template: Arrays, probe: list[float]) -> Evidence:
        usual = template["usual"].tolist()
        changes = [own - mean for own, mean in zip(probe, usual, strict=True)]
        beyond = [max(way * change, 0.0) for way in (1, -1) for change in changes]
        return dict(zip(self._names, beyond, strict=True))
