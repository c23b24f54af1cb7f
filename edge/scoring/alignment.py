"""Align a signature with the average of the references, and measure what still differs."""

import math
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
    # How often the path is refined. A second time steadies the timing, and a third adds nothing.
    slides: Annotated[int, Meta(ge=1, le=4)] = 2
    max_slide: Positive = 1.5  # samples
    slide_damping: Positive = 0.1  # keeps a resting pen from sliding
    averaging_passes: Annotated[int, Meta(ge=1, le=10)] = 2
    measures: tuple[str, ...] = (
        *("shape", "best_shape", "effort", "timing", "best_timing", "slowness", "hesitation"),
        *("opening", "landings", "pressure", "pressure_change", "best_pressure"),
    )
    measuring: MeasureSettings = MeasureSettings()
    spread_references: Annotated[int, Meta(ge=2)] = SPREAD_REFERENCES
    spread_power: Share = SPREAD_POWER
    # The spread of pressure is mostly the sensor's noise. Left in, it would favour a clean sensor.
    pressure_spread_power: Share = 0.75
    # References that agree more closely than this were lucky: the next sitting will not.
    least_spread: Annotated[float, Meta(ge=0)] = 0.175
    # Otherwise one later reference without pressure would switch that evidence off for good.
    pressure_from_some: bool = True
    # Strokes at either end may be extra if they fit this many times worse than the rest, and so
    # may those before a pause this long: a false start fits well, but the writer stops after it.
    extra_misfit: Positive = 1.5
    extra_pause_s: Positive = 0.4
    max_extra_share: Annotated[float, Meta(ge=0, le=0.4)] = 0.35  # of the signature, at each end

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
        "different shape": ("distance", "shape", "best_shape", "opening", "landings"),
        "speeds up and slows down in other places": ("speed", "speed_detail", "effort"),
        "different rhythm": ("timing", "rhythm", "best_timing"),
        "slower than usual in places": ("slowness",),
        "longer pauses than usual": ("hesitation",),
        "different pressure": PRESSURE_MEASURES,
    }

    def __init__(self, settings: AlignmentSettings, files: Files) -> None:
        self._settings = settings
        graph = Graph(files[settings.graph])
        self._aligner = Aligner(
            graph, settings.stride, settings.slides, settings.max_slide, settings.slide_damping
        )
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
        evidence[STEADINESS] = -math.log(
            max(math.exp(spread["speed_detail"]), self._settings.least_spread)
        )
        if probe.lifts:
            evidence |= self._extra_strokes(aligned, probe)
        return evidence

    def pairs(self, template: Arrays, probe: Series) -> tuple[Array, Array]:
        """The probe's samples and the template's, a row for each step of the path between them."""
        model = template["average"]
        refined, _, rows, columns = self._align(model, probe)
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

    def _extra_strokes(self, aligned: Aligned, probe: Series) -> Evidence:
        """Count the strokes at each end that stand apart from the rest most, if any do."""
        settings, (_, costs, rows, columns) = self._settings, aligned
        clock, spent = probe.samples[:, CLOCK], np.add.accumulate(costs[rows, columns])
        reach, inner = settings.max_extra_share * len(clock), columns[1:-1]

        def earlier_over_later(sample: int) -> float:
            """The path's mean cost before one of the probe's samples, over that after it."""
            steps = int(inner.searchsorted(sample // settings.stride)) + 1
            earlier = spent.item(steps - 1)
            return float(earlier / steps * (len(spent) - steps) / (spent.item(-1) - earlier))

        firsts, lasts = [(1.0, 0)], [(1.0, 0)]  # how far apart, and how many strokes
        for before, (start, stop) in enumerate(probe.lifts, start=1):
            if stop <= reach:
                pause = (clock.item(stop) - clock.item(start - 1)) / settings.extra_pause_s
                misfit = earlier_over_later(stop) / settings.extra_misfit
                firsts.append((max(misfit, pause), before))
            elif len(clock) - start < reach:
                misfit = 1 / earlier_over_later(start) / settings.extra_misfit
                lasts.append((misfit, len(probe.lifts) + 1 - before))
        return {EXTRA_FIRST: max(firsts)[1], EXTRA_LAST: max(lasts)[1]}
