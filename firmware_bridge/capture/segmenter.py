"""Where a signature begins and ends in a stream of reports, whatever their source.

It reads no clock: `now` is passed in, and `deadline` says when to call `finish`.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from firmware_bridge.capture.mounting import Mounting
from firmware_bridge.capture.settings import Area, PenSettings
from firmware_bridge.capture.strokes import assemble
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.pen import Interruption, Report, Sample, Tablet
from firmware_bridge.signature import Signature

MAX_SAMPLES = 250_000
# 3 of the development corpora's 1,800 genuine signatures hold a longer lift.
USUAL_PAUSE_S = 2.0
# A tip that stays down this long without moving is stuck, or resting after the last stroke.
STUCK_S = 5.0
TAP_MM = 3.0
# The time that a tap on Done may take to come back from the page.
CLICK_S = 0.5
# A tap this soon after the start is the second half of a double tap on the button that began it.
DOUBLE_TAP_S = 0.7
# If Done follows the last ink this closely, more may be on its way through a serial bridge.
IN_FLIGHT_S = 0.03


class InkPoint(NamedTuple):
    """Live ink: x and y run from 0 to 1 across the surface from its top left."""

    x: float
    y: float
    pressure: float | None
    starts_stroke: bool


class Segmenter:
    """Collects one signature from mounted reports.

    `area` and `pause_s` may be changed while it does. `started_at` is when the signer was asked.
    """

    def __init__(
        self,
        tablet: Tablet,
        settings: PenSettings,
        area: Area | None = None,
        pen_down: bool = False,
        started_at: float = -math.inf,
    ) -> None:
        self.area = area
        self.pause_s = settings.pause_s or USUAL_PAUSE_S
        self._tablet = tablet
        self._settings = settings
        self._pen_down = pen_down
        self._started_at = started_at
        self.clear()
        self._joined_mid_stroke = pen_down

    def clear(self) -> None:
        """Forget the ink so far, and the rest of any stroke under way."""
        self._samples: list[Sample] = []
        self._stroke_start = 0
        self._inking = False
        self._held_back: list[Sample] = []
        self._joined_mid_stroke = False
        self._joined_at: Sample | None = None
        self._missed_start = False
        self._first_ink_at = self._last_ink_at = self._done_at = math.inf

    @property
    def has_ink(self) -> bool:
        return bool(self._samples) or self._missed_start

    @property
    def deadline(self) -> float:
        """When the signature is over unless more ink comes; infinite before there is any."""
        pause = self.pause_s
        return min(
            self._last_ink_at + (max(pause, STUCK_S) if self._inking else pause),
            self._first_ink_at + self._settings.max_duration_s,
            max(self._done_at, min(self._done_at, self._last_ink_at) + IN_FLIGHT_S),
        )

    def feed(self, reports: Iterable[Report], now: float) -> list[InkPoint]:
        """Take reports that arrived at `now`, and return those that are ink."""
        ink = []
        for report in reports:
            if isinstance(report, Sample):
                for sample in self._without_double_tap(report, now):
                    ink += self._take(sample, now)
            elif report is Interruption.LOST:
                raise UnusableSignature("some of the pen's events were lost; sign again")
            elif self._held_back:
                self._held_back, self._pen_down = [], True
            elif self._inking:
                self._drop_last_stroke()
        if len(self._samples) > MAX_SAMPLES:
            raise UnusableSignature(f"the pen sent more than {MAX_SAMPLES:,} samples")
        return ink

    def done(self, now: float) -> None:
        """The signer pressed Done."""
        self._done_at = min(self._done_at, now)

    def finish(self, now: float) -> Signature:
        if self._missed_start:
            raise UnusableSignature("signing began before the pad was ready; sign again")
        if now >= self._first_ink_at + self._settings.max_duration_s:
            limit = self._settings.max_duration_s
            raise UnusableSignature(f"signing took more than {limit:g} s; sign again")
        if self._samples and self._pen_pressed_done():
            self._drop_last_stroke()
        if not self._samples:
            raise UnusableSignature("there is no ink: nothing was signed")
        return assemble(self._samples, self._tablet)

    def _without_double_tap(self, sample: Sample, now: float) -> list[Sample]:
        """Holds back a very early stroke until it proves to be a line, and drops it otherwise."""
        if not self._held_back:
            early = self._tablet.presses_buttons and now < self._started_at + DOUBLE_TAP_S
            if not (early and sample.tip and not self._pen_down and not self._samples):
                return [sample]
        self._held_back.append(sample)
        if sample.tip and self._is_tap([self._held_back[0], sample]):
            return []
        stroke, self._held_back = self._held_back, []
        return stroke if sample.tip else []

    def _take(self, sample: Sample, now: float) -> list[InkPoint]:
        landed = sample.tip and not self._pen_down
        self._pen_down = sample.tip
        if self._joined_mid_stroke:
            self._follow_joined_stroke(sample, now)
        if landed and self._in_area(sample):
            self._inking = True
            self._stroke_start = len(self._samples)
            self._first_ink_at = min(self._first_ink_at, now)
        if not self._inking:
            if self._samples:
                self._samples.append(sample._replace(tip=False))
                if landed and self._tablet.presses_buttons:
                    self._last_ink_at = now  # It may be on Clear, which must get there first.
            return []
        if landed or sample[1:4] != self._samples[-1][1:4]:
            self._last_ink_at = now
        self._samples.append(sample)
        self._inking = sample.tip
        pressure = sample.pressure if self._tablet.has_pressure else None
        return [InkPoint(sample.x, sample.y, pressure, landed)] if sample.tip else []

    def _follow_joined_stroke(self, sample: Sample, now: float) -> None:
        """A tap under way at the start pressed a button. A line means that ink was missed."""
        self._joined_mid_stroke = sample.tip
        self._joined_at = self._joined_at or sample
        if sample.tip and not self._is_tap([self._joined_at, sample]):
            self._missed_start = True
            self._first_ink_at = min(self._first_ink_at, now)
            self._last_ink_at = now

    def _in_area(self, sample: Sample) -> bool:
        area = self.area or self._settings.area
        if area is None:
            return True
        left, top, right, bottom = area
        return left <= sample.x <= right and top <= sample.y <= bottom

    def _pen_pressed_done(self) -> bool:
        """On a screen with no signing area, the tap on the button looks like a last dot."""
        recent = self._done_at - self._last_ink_at < CLICK_S
        stroke = [sample for sample in self._samples[self._stroke_start :] if sample.tip]
        anywhere = not (self._settings.area or self.area)
        return self._tablet.presses_buttons and anywhere and recent and self._is_tap(stroke)

    def _is_tap(self, stroke: list[Sample]) -> bool:
        width, height = self._tablet.rough_size_mm
        return all(
            math.hypot((sample.x - stroke[0].x) * width, (sample.y - stroke[0].y) * height) < TAP_MM
            for sample in stroke
        )

    def _drop_last_stroke(self) -> None:
        del self._samples[self._stroke_start :]
        self._inking = False
        if not self.has_ink:
            self._first_ink_at = self._last_ink_at = math.inf


def all_ink(
    tablet: Tablet, reports: Iterable[Report], settings: PenSettings | None = None
) -> Signature:
    """A device's reports as one signature, however long its pauses."""
    settings = settings or PenSettings()
    mounting = Mounting(tablet, settings)
    segmenter = Segmenter(mounting.tablet, settings)
    segmenter.feed(mounting.apply(reports), now=0.0)
    return segmenter.finish(now=0.0)
