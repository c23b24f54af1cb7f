"""Global features: habits of the whole signature, which need no alignment."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from edge.arrays import Array, Arrays
from edge.features.motion import SOFTENING
from edge.features.trace import Trace, slope
from edge.scoring.scorer import Evidence, Files

HABITS = ("ink_time", "air_time", "agility", "sharpness", "speed_range", "turning")
# Slower tells of a forger far more than faster does, so each direction is evidence of its own.
MEASURES = tuple(f"{way}_{habit}" for way in ("more", "less") for habit in HABITS)


class HabitSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class HabitScorer:
    def __init__(self, settings: HabitSettings, files: Files) -> None:
        pass

    def describe(self, trace: Trace) -> Array:
        """The logarithms of HABITS."""
        velocity, acceleration = trace.velocity, trace.acceleration
        speed = np.abs(velocity)
        ink_samples = trace.inked.sum()
        weights = trace.inked / ink_samples
        agility = weights @ np.abs(acceleration) + 1e-3
        habits = [
            ink_samples,
            max(trace.clock[-1] - ink_samples / trace.rate_hz, 0) + 0.3,
            agility,
            weights @ np.abs(slope(acceleration)) / agility,
            np.sqrt(weights @ (speed - 1) ** 2),
            np.abs((acceleration * velocity.conj()).imag) @ (speed + SOFTENING) ** -2,
        ]
        return np.asarray(np.log(np.add(habits, 1e-3)))

    def enroll(self, references: Sequence[Array]) -> Arrays:
        return {"usual": np.mean(references, axis=0)}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        change = probe - template["usual"]
        beyond = np.maximum([change, -change], 0)
        return dict(zip(MEASURES, beyond.ravel().tolist(), strict=True))
