"""Align a signature with the average of the references, and measure what still differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from edge.arrays import Array, Arrays
from edge.features import motion
from edge.features.trajectory import Trajectory, slope, smooth
from edge.scoring.dtw import Aligner
from edge.scoring.graph import Graph
from edge.scoring.scorer import (
    SPREAD_POWER,
    SPREAD_REFERENCES,
    Evidence,
    Files,
    Positive,
    Scorer,
    ScorerSettings,
    Share,
    mean_of_others,
    mismatch,
)

CLOCK, INKED = -2, -1  # columns that ride along after the motion channels
MEASURES = ("distance", "shape", "speed", "speed_detail", "effort", "timing", "rhythm")
PRESSURE_MEASURES = ("pressure", "pressure_change")

Span = Annotated[int, Meta(ge=1, le=100)]  # samples of the references' average


class AlignmentSettings(ScorerSettings, frozen=True):
    graph: str = "dtw.onnx"
    softening: Positive = motion.SOFTENING
    stride: Annotated[int, Meta(ge=1, le=4)] = 2  # four times as fast as 1, and as accurate
    max_slide: Positive = 1.5  # samples, when the path is refined
    slide_damping: Positive = 0.1  # keeps a resting pen from sliding
    averaging_passes: Annotated[int, Meta(ge=1, le=10)] = 2
    bridge_weight: Positive = 0.02  # of a lift, which is a made-up line, where ink has 1
    shape_floor: Positive = 0.2  # a closer match at one sample earns little more
    measure_floor: Positive = 0.005  # keeps each logarithm finite
    trend_samples: Span = 17  # a third of a second; what changes faster is the speed's detail
    timing_span: Span = 2
    rhythm_span: Span = 8
    spread_references: Annotated[int, Meta(ge=2)] = SPREAD_REFERENCES
    spread_power: Share = SPREAD_POWER
    # The spread of pressure is mostly the sensor's noise. Left in, it would favour a clean sensor.
    pressure_spread_power: Share = 0.75

    def scorer(self, files: Files) -> "AlignmentScorer":
        return AlignmentScorer(self, files)


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    samples: Array  # (n, columns)
    slopes: Array
    has_pressure: bool


class AlignmentScorer(Scorer[Series]):
    evidence_by_reason: ClassVar = {
        "different shape": ("distance", "shape"),
        "speeds up and slows down in other places": ("speed", "speed_detail", "effort"),
        "different rhythm": ("timing", "rhythm"),
        "different pressure": PRESSURE_MEASURES,
    }

    def __init__(self, settings: AlignmentSettings, files: Files) -> None:
        self._settings = settings
        self._aligner = Aligner(
            Graph(files[settings.graph]),
            settings.stride,
            settings.max_slide,
            settings.slide_damping,
        )
        self._powers = np.repeat(
            [settings.spread_power, settings.pressure_spread_power],
            [len(MEASURES), len(PRESSURE_MEASURES)],
        )
        window = np.hanning(settings.trend_samples)
        self._trend = window / window.sum()

    def describe(self, trajectory: Trajectory) -> Series:
        channels = motion.motion_channels(trajectory, self._settings.softening)
        columns = [channels, trajectory.clock[:, None], trajectory.inked[:, None]]
        samples = np.concatenate(columns, axis=1, dtype=np.float32)
        return Series(samples, slope(samples), trajectory.pressure is not None)

    def enroll(self, references: Sequence[Series]) -> Arrays:
        by_length = sorted(references, key=lambda reference: len(reference.samples))
        average = by_length[len(references) // 2].samples[:: self._settings.stride]
        for _ in range(self._settings.averaging_passes):
            aligned = [
                self._aligner.align(average, r.samples, r.slopes).samples for r in references
            ]
            average = np.mean(aligned, axis=0)

        # How far each reference falls from the others shows how steady the writer is.
        others = mean_of_others(np.array(aligned[: self._settings.spread_references]))
        spread = np.mean(list(map(self._measure, others, references)), axis=0)
        has_pressure = all(reference.has_pressure for reference in references)
        return {"average": average, "spread": spread, "has_pressure": np.array(has_pressure)}

    def compare(self, template: Arrays, probe: Series) -> Evidence:
        measured = self._measure(template["average"], probe)
        mismatches = mismatch(measured, template["spread"], self._powers)
        names = MEASURES + PRESSURE_MEASURES * bool(template["has_pressure"] and probe.has_pressure)
        evidence = dict(zip(names, mismatches.tolist(), strict=False))
        # The fine detail of speed foretells best how much a writer changes between sittings.
        evidence["steadiness"] = -float(template["spread"][MEASURES.index("speed_detail")])
        return evidence

    def pairs(self, template: Arrays, probe: Series) -> tuple[Array, Array]:
        """The probe's samples and the template's, a row for each step of the path between them."""
        model = template["average"]
        refined, _, rows, columns = self._aligner.align(model, probe.samples, probe.slopes)
        # Where the probe has ink that the template lacks, several of its samples meet one row.
        alone = np.bincount(rows)[rows] == 1
        signed = np.where(alone[:, None], refined[rows], probe.samples[columns])
        signed[:, CLOCK] = probe.samples[columns, CLOCK]
        return signed, model[rows]

    def _measure(self, model: Array, series: Series) -> Array:
        """The logarithms of MEASURES and PRESSURE_MEASURES."""
        settings = self._settings
        samples, cost, _, _ = self._aligner.align(model, series.samples, series.slopes)
        residual = samples - model
        moving = residual[:, : motion.MOTION]
        weights = model[:, INKED].clip(settings.bridge_weight, 1)
        weights /= weights.sum()
        on_ink = weights @ np.abs(residual)
        speed = residual[:, motion.LOG_SPEED]
        measures = [
            cost,
            # A geometric mean rewards a close match, and forgives a single slip.
            np.exp(weights @ np.log(np.sqrt(np.vecdot(moving, moving)) + settings.shape_floor)),
            on_ink[motion.LOG_SPEED],
            _mean_size(speed - smooth(speed, self._trend)),
            on_ink[motion.EFFORT],
            _unevenness(samples[:, CLOCK], model[:, CLOCK], settings.timing_span),
            _unevenness(samples[:, CLOCK], model[:, CLOCK], settings.rhythm_span),
            _mean_size(residual[:, motion.PRESSURE]),
            on_ink[motion.PRESSURE_CHANGE],
        ]
        return np.log(np.array(measures, np.float64) + settings.measure_floor)


def _unevenness(clock: Array, usual: Array, span: int) -> float:
    """The shape of the path: how unevenly time is stretched, over `span` samples."""
    span = min(span, len(clock) // 2)
    taken, expected = (np.maximum(t[span:] - t[:-span], 0) + 0.01 * span for t in (clock, usual))
    stretch = np.log(taken / expected)
    return _mean_size(stretch - stretch.sum() / len(stretch))


def _mean_size(values: Array) -> float:
    return float(np.abs(values).sum()) / len(values)
