"""How hard a writer presses and how they hold the pen.

Neither shows in the ink, so a forger cannot study them. Each tablet model reports them in its own
way, so they are compared only with references that the probe's own model took.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from edge.arrays import Array, Arrays, total
from edge.features.trajectory import Trajectory
from edge.scoring.scorer import PENALTY, Evidence, Files, Positive, Scorer, ScorerSettings, Share

FORCE, TILT = "force", "tilt"
Cost = Annotated[float, Meta(ge=0)]


class GripSettings(ScorerSettings, frozen=True):
    force_quantile: Share = 0.9  # steadier than the mean, which depends on the number of landings
    # Differences of about these sizes are usual between one writer's sittings.
    force_floor: Positive = 0.1  # of the logarithm
    tilt_floor_degrees: Positive = 3.0
    least_references: Annotated[int, Meta(ge=1)] = 2  # from one model
    # Leaving this evidence out must not be a way in. A probe from another model, or an unknown one,
    # loses about what the evidence would cost a good forger. One from the references' own model
    # that lacks a channel has no innocent reason to, and loses more than any forger's grip would.
    other_tablet_penalty: Cost = 0.5
    missing_channel_penalty: Cost = 4.0

    def scorer(self, files: Files) -> "GripScorer":
        return GripScorer(self)


class Grip(NamedTuple):
    """A value is NaN where its channel is absent."""

    device: str | None
    log_force: float
    tilt_x: float
    tilt_y: float


class GripScorer(Scorer[Grip]):
    evidence_by_reason: ClassVar = {
        "presses harder or softer than usual": (FORCE,),
        "holds the pen at another angle": (TILT,),
    }

    def __init__(self, settings: GripSettings) -> None:
        self._settings = settings

    def describe(self, trajectory: Trajectory) -> Grip:
        ink, log_force, tilt = trajectory.ink, math.nan, (math.nan, math.nan)
        if ink.device and ink.pressure is not None and trajectory.pressure is not None:
            rising = np.sort(ink.pressure[trajectory.samples])
            force = rising[int(self._settings.force_quantile * (len(rising) - 1))]
            log_force = math.log(force + 1e-6)
        if ink.device and ink.tilt is not None:
            angles = ink.tilt[trajectory.samples]
            sums = [total(axis) for axis in angles.T]
            if any(sums):  # a pen that cannot sense tilt reports 0 throughout
                tilt = sums[0] / len(angles), sums[1] / len(angles)
        return Grip(ink.device, log_force, *tilt)

    def enroll(self, references: Sequence[Grip], weights: Array) -> Arrays:
        """For each tablet model by name, the usual values of its references."""
        usual = {}
        for device in dict.fromkeys(each.device for each in references if each.device):
            taken = np.array([each.device == device for each in references])
            columns = np.array([each[1:] for each in references])[taken].T
            means = np.array([self._mean(column, weights[taken]) for column in columns])
            if np.isfinite(means).any():
                usual[device] = means
        return usual

    def compare(self, template: Arrays, probe: Grip) -> Evidence:
        settings = self._settings
        if probe.device is None or probe.device not in template:
            return {PENALTY: settings.other_tablet_penalty} if template else {}
        log_force, tilt_x, tilt_y = template[probe.device].tolist()
        turn = math.hypot(probe.tilt_x - tilt_x, probe.tilt_y - tilt_y)
        evidence = {}
        for name, usual, gap, floor in (
            (FORCE, log_force, abs(probe.log_force - log_force), settings.force_floor),
            (TILT, tilt_x, turn, settings.tilt_floor_degrees),
        ):
            if not math.isnan(gap):
                evidence[name] = math.log(gap + floor)
            elif not math.isnan(usual):
                evidence[PENALTY] = evidence.get(PENALTY, 0) + settings.missing_channel_penalty
        return evidence

    def _mean(self, values: Array, weights: Array) -> float:
        known = np.isfinite(values)
        if known.sum() < self._settings.least_references:
            return math.nan
        return float(np.average(values[known], weights=weights[known]))
