"""Align a signature with the average of the references, and measure what still differs."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from edge.arrays import Array, Arrays
from edge.features import motion
from edge.features.trajectory import Trajectory, slope
from edge.scoring.dtw import Aligned, Aligner
from edge.scoring.graph import Graph
from edge.scoring.measures import CLOCK, INKED, MEASURES, PRESSURE_MEASURES, Match, MeasureSettings
from edge.scoring.scorer import (
    EXTRA_FIRST,
    EXTRA_LAST,
    SPREAD_POWER,
    SPREAD_REFERENCES,
    Evidence,
    Files,
    Positive,
    Scorer,
    ScorerSettings,
    Share,
    mean_of_others,
)

STEADINESS = "steadiness"
_PRESSURE_COLUMNS = slice(motion.PRESSURE, motion.PRESSURE_CHANGE + 1)


class AlignmentSettings(ScorerSettings, frozen=True):
    graph: str = "dtw.onnx"
    softening: Positive = motion.SOFTENING
    stride: Annotated[int, Meta(ge=1, le=4)] = 2  # four times as fast as 1, and nearly as accurate
    max_slide: Positive = 1.5  # samples, when the path is refined
    slide_damping: Positive = 0.1  # keeps a resting pen from sliding
    averaging_passes: Annotated[int, Meta(ge=1, le=10)] = 2
    measures: tuple[str, ...] = (
        *("shape", "best_shape", "effort", "timing", "best_timing", "slowness", "hesitation"),
        *("pressure_change", "best_pressure"),
    )
    measuring: MeasureSettings = MeasureSettings()
    spread_references: Annotated[int, Meta(ge=2)] = SPREAD_REFERENCES
    spread_power: Share = SPREAD_POWER
    # The spread of pressure is mostly the sensor's noise. Left in, it would favour a clean sensor.
    pressure_spread_power: Share = 0.75
    # Otherwise one later reference without pressure would switch that evidence off for good.
    pressure_from_some: bool = True
    # Strokes at either end are extra if the path squeezes out this share of them.
    squeezed_share: Share = 0.55
    max_extra_share: Annotated[float, Meta(ge=0, le=0.4)] = 0.3  # of the signature, at each end

    def __post_init__(self) -> None:
        if unknown := set(self.measures) - MEASURES.keys():
            raise ValueError(f"there is no measure {min(unknown)}")

    def scorer(self, files: Files) -> "AlignmentScorer":
        return AlignmentScorer(self, files)


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    samples: Array  # (n, columns)
    slopes: Array
    has_pressure: bool
    lifts: list[tuple[int, int]]  # the samples at which each bridge starts and stops


class AlignmentScorer(Scorer[Series]):
    evidence_by_reason: ClassVar = {
        "different shape": ("distance", "shape", "best_shape"),
        "speeds up and slows down in other places": ("speed", "speed_detail", "effort"),
        "different rhythm": ("timing", "rhythm", "best_timing"),
        "slower than usual": ("slowness",),
        "longer pauses than usual": ("hesitation",),
        "different pressure": PRESSURE_MEASURES,
    }

    def __init__(self, settings: AlignmentSettings, files: Files) -> None:
        self._settings = settings
        graph = Graph(files[settings.graph])
        self._aligner = Aligner(graph, settings.stride, settings.max_slide, settings.slide_damping)
        self._without_pressure = [n for n in settings.measures if n not in PRESSURE_MEASURES]
        self._powers = dict.fromkeys(MEASURES, settings.spread_power)
        self._powers |= dict.fromkeys(PRESSURE_MEASURES, settings.pressure_spread_power)

    def describe(self, trajectory: Trajectory) -> Series:
        channels = trajectory.once(motion.motion_channels, self._settings.softening)
        samples = np.empty((len(channels), channels.shape[1] + 2), np.float32)
        samples[:, :CLOCK], samples[:, CLOCK] = channels, trajectory.clock
        samples[:, INKED] = trajectory.inked
        return Series(samples, slope(samples), trajectory.pressure is not None, trajectory.lifts)

    def enroll(self, references: Sequence[Series], weights: Array) -> Arrays:
        settings = self._settings
        by_length = sorted(references, key=lambda reference: len(reference.samples))
        average = by_length[len(references) // 2].samples[:: settings.stride]
        for _ in range(settings.averaging_passes):
            aligned = np.array([self._align(average, each).samples for each in references])
            average = np.tensordot(weights, aligned, 1)

        pressed = np.array([reference.has_pressure for reference in references])
        has_pressure = pressed.all()
        if settings.pressure_from_some and pressed[: settings.spread_references].all():
            has_pressure = np.True_
            # The others added only zeros.
            average[:, _PRESSURE_COLUMNS] /= weights[pressed].sum()

        # How far each reference falls from the others shows how steady the writer is.
        others = mean_of_others(aligned[: settings.spread_references])
        distances = [
            self._measure(model, self._align(model, reference), MEASURES)
            for model, reference in zip(others, references, strict=False)
        ]
        spread = np.mean(distances, axis=0)
        return {"average": average, "spread": spread, "has_pressure": np.array(has_pressure)}

    def compare(self, template: Arrays, probe: Series) -> Evidence:
        pressed = probe.has_pressure and template["has_pressure"]
        names = self._settings.measures if pressed else self._without_pressure
        spread = dict(zip(MEASURES, template["spread"].tolist(), strict=False))
        aligned = self._align(template["average"], probe)
        distances = self._measure(template["average"], aligned, names)
        evidence = {
            name: distance - self._powers[name] * spread[name]
            for name, distance in zip(names, distances, strict=True)
        }
        # The fine detail of speed foretells best how much a writer changes between sittings.
        evidence[STEADINESS] = -spread["speed_detail"]
        if probe.lifts:
            evidence |= self._extra_strokes(aligned.nearest, probe)
        return evidence

    def pairs(self, template: Arrays, probe: Series) -> tuple[Array, Array]:
        """The probe's samples and the template's, a row for each step of the path between them."""
        model = template["average"]
        refined, _, rows, columns, _ = self._align(model, probe)
        columns = columns * self._settings.stride
        # Where the probe has ink that the template lacks, several of its samples meet one row.
        alone = np.bincount(rows)[rows] == 1
        signed = np.where(alone[:, None], refined[rows], probe.samples[columns])
        signed[:, CLOCK] = probe.samples[columns, CLOCK]
        return signed, model[rows]

    def _align(self, model: Array, series: Series) -> Aligned:
        return self._aligner.align(model, series.samples, series.slopes)

    def _measure(self, model: Array, aligned: Aligned, names: Iterable[str]) -> list[float]:
        """The logarithm of each named measure."""
        match = Match(model, aligned, self._settings.measuring)
        return [math.log(MEASURES[name](match) + match.settings.floor) for name in names]

    def _extra_strokes(self, nearest: Array, probe: Series) -> Evidence:
        last = len(probe.samples) - 1
        backwards = (last - nearest[::-1]).tolist()
        return {
            EXTRA_FIRST: self._squeezed(nearest.tolist(), [stop for _, stop in probe.lifts], last),
            EXTRA_LAST: self._squeezed(backwards, [last - at for at, _ in probe.lifts[::-1]], last),
        }

    def _squeezed(self, nearest: list[int], landings: list[int], samples: int) -> int:
        """Count the opening strokes for which the path finds too few of the model's samples.

        A false start repeats the real one, and the path may squeeze either. So each candidate is
        judged over twice its length, against the pace of the rest of the path.
        """
        count, most = 0, 0.0
        for strokes, length in enumerate(landings, start=1):
            if length > self._settings.max_extra_share * samples:
                break
            met = bisect_left(nearest, 2 * length)
            pace = (samples - 2 * length) / max(len(nearest) - met, 1)
            surplus = 2 * length - met * pace - self._settings.squeezed_share * length
            if surplus > most:
                count, most = strokes, surplus
        return count
