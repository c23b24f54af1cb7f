"""Global features: habits of the whole signature, which need no alignment."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from edge.arrays import Array, Arrays
from edge.features.motion import SOFTENING
from edge.features.trajectory import Trajectory, slope
from edge.scoring.scorer import Evidence, Files, Positive, Scorer, ScorerSettings

HABITS = ("ink_time", "air_time", "agility", "sharpness", "speed_range", "turning")
# Slower tells of a forger far more than faster does, so each direction is evidence of its own.
MEASURES = tuple(f"{way}_{habit}" for way in ("more", "less") for habit in HABITS)


class HabitSettings(ScorerSettings, frozen=True):
    softening: Positive = SOFTENING
    air_floor_s: Positive = 0.3  # added to the time in the air, so that one short lift is little

    def scorer(self, files: Files) -> "HabitScorer":
        return HabitScorer(self)


class HabitScorer(Scorer[Array]):
    evidence_by_reason: ClassVar = {
        "different shape": ("more_turning", "less_turning"),
        "slower than usual": ("more_ink_time", "less_agility"),
        "faster than usual": ("less_ink_time", "more_agility"),
        "longer pauses than usual": ("more_air_time",),
        "shorter pauses than usual": ("less_air_time",),
        "shakier than usual": ("more_sharpness", "more_speed_range"),
        "more evenly drawn than usual": ("less_sharpness", "less_speed_range"),
    }

    def __init__(self, settings: HabitSettings) -> None:
        self._settings = settings

    def describe(self, trajectory: Trajectory) -> Array:
        """The logarithms of HABITS."""
        velocity, acceleration = trajectory.velocity, trajectory.acceleration
        speed = np.abs(velocity)
        ink_samples = trajectory.inked.sum()
        weights = trajectory.inked / ink_samples
        agility = weights @ np.abs(acceleration) + 1e-3
        habits = [
            ink_samples,
            max(trajectory.clock[-1] - ink_samples / trajectory.rate_hz, 0)
            + self._settings.air_floor_s,
            agility,
            weights @ np.abs(slope(acceleration)) / agility,
            np.sqrt(weights @ (speed - 1) ** 2),
            np.abs((acceleration * velocity.conj()).imag)
            @ (speed + self._settings.softening) ** -2,
        ]
        return np.asarray(np.log(np.add(habits, 1e-3)))

    def enroll(self, references: Sequence[Array]) -> Arrays:
        return {"usual": np.mean(references, axis=0)}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        change = probe - template["usual"]
        beyond = np.maximum([change, -change], 0)
        return dict(zip(MEASURES, beyond.ravel().tolist(), strict=True))
