"""Align a signature with the average of the references, and measure what still differs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from edge.arrays import Array, Arrays
from edge.features import motion
from edge.features.trace import Trace, slope, smooth
from edge.scoring.scorer import (
    SPREAD_POWER,
    SPREAD_REFERENCES,
    Evidence,
    Files,
    mean_of_others,
    mismatch,
)
from edge.scoring.warping import STRIDE, Warper

CLOCK, INKED = -2, -1  # columns that ride along after the motion channels
MEASURES = ("distance", "shape", "speed", "speed_detail", "effort", "timing", "rhythm")
PRESSURE_MEASURES = ("pressure", "pressure_change")

# The spread of pressure is mostly the sensor's noise. Left in, it would favour a clean sensor.
_POWERS = np.repeat([SPREAD_POWER, 0.75], [len(MEASURES), len(PRESSURE_MEASURES)])
_TREND = np.hanning(17) / np.hanning(17).sum()  # a third of a second


class AlignmentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    samples: Array  # (n, columns)
    slopes: Array
    has_pressure: bool


class AlignmentScorer:
    def __init__(self, settings: AlignmentSettings, files: Files) -> None:
        self._warper = Warper(files["warping.onnx"])

    def describe(self, trace: Trace) -> Series:
        columns = [motion.motion_channels(trace), trace.clock[:, None], trace.inked[:, None]]
        samples = np.concatenate(columns, axis=1, dtype=np.float32)
        return Series(samples, slope(samples), trace.pressure is not None)

    def enroll(self, references: Sequence[Series]) -> Arrays:
        by_length = sorted(references, key=lambda reference: len(reference.samples))
        average = by_length[len(references) // 2].samples[::STRIDE]
        for _ in range(2):
            aligned = [self._warper.align(average, r.samples, r.slopes).samples for r in references]
            average = np.mean(aligned, axis=0)

        # How far each reference falls from the others shows how steady the writer is.
        others = mean_of_others(np.array(aligned[:SPREAD_REFERENCES]))
        spread = np.mean(list(map(self._measure, others, references)), axis=0)
        has_pressure = all(reference.has_pressure for reference in references)
        return {"average": average, "spread": spread, "has_pressure": np.array(has_pressure)}

    def compare(self, template: Arrays, probe: Series) -> Evidence:
        measured = self._measure(template["average"], probe)
        mismatches = mismatch(measured, template["spread"], _POWERS)
        names = MEASURES + PRESSURE_MEASURES * bool(template["has_pressure"] and probe.has_pressure)
        evidence = dict(zip(names, mismatches.tolist(), strict=False))
        # The fine detail of speed foretells best how much a writer changes between sittings.
        evidence["steadiness"] = -float(template["spread"][MEASURES.index("speed_detail")])
        return evidence

    def _measure(self, model: Array, series: Series) -> Array:
        """The logarithms of MEASURES and PRESSURE_MEASURES."""
        samples, cost = self._warper.align(model, series.samples, series.slopes)
        residual = samples - model
        moving = residual[:, : motion.MOTION]
        weights = model[:, INKED].clip(0.02, 1)
        weights /= weights.sum()
        on_ink = weights @ np.abs(residual)
        speed = residual[:, motion.LOG_SPEED]
        measures = [
            cost,
            # A geometric mean rewards a close match, and forgives a single slip.
            np.exp(weights @ np.log(np.sqrt(np.vecdot(moving, moving)) + 0.2)),
            on_ink[motion.LOG_SPEED],
            _mean_size(speed - smooth(speed, _TREND)),
            on_ink[motion.EFFORT],
            _unevenness(samples[:, CLOCK], model[:, CLOCK], span=2),
            _unevenness(samples[:, CLOCK], model[:, CLOCK], span=8),
            _mean_size(residual[:, motion.PRESSURE]),
            on_ink[motion.PRESSURE_CHANGE],
        ]
        return np.log(np.array(measures, np.float64) + 0.005)


def _unevenness(clock: Array, usual: Array, span: int) -> float:
    """The shape of the warping path: how unevenly time is stretched, over `span` samples."""
    span = min(span, len(clock) // 2)
    taken, expected = (np.maximum(t[span:] - t[:-span], 0) + 0.01 * span for t in (clock, usual))
    stretch = np.log(taken / expected)
    return _mean_size(stretch - stretch.sum() / len(stretch))


def _mean_size(values: Array) -> float:
    return float(np.abs(values).sum()) / len(values)
