"""A site's corrections to a device: its size, which way up it lies, and what counts as contact."""

import math
from collections.abc import Iterable
from dataclasses import replace

from firmware_bridge.capture.placement import Orientation, Placement, Stroke
from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.pen import Interruption, Report, Sample, Tablet

# Shares of full pressure. The gap between them keeps a light stroke from flickering.
PRESS = 0.05
RELEASE = 0.01
# What a ruler may get wrong in the ratio of a surface's sides.
SHAPE_TOLERANCE = 0.03


def is_pressed(pressure: float, was_pressed: bool) -> bool:
    return pressure > (RELEASE if was_pressed else PRESS)


def _size_would_distort(tablet: Tablet, settings: PenSettings) -> bool:
    """Tell whether the settings give another shape to a surface whose shape is certain."""
    if not (tablet.shape_is_certain and settings.width_mm and settings.height_mm):
        return False
    shape = settings.width_mm / settings.height_mm
    return not math.isclose(shape, tablet.width / tablet.height, rel_tol=SHAPE_TOLERANCE)


class Mounting:
    """Rewrites a device's reports as the signer sees them, with `tip` meaning ink.

    A placement counts only for the tablet that it names, and then replaces the `rotation` setting.
    """

    def __init__(
        self, tablet: Tablet, settings: PenSettings, placement: Placement | None = None
    ) -> None:
        self.unmounted = tablet
        if settings.width_mm and settings.height_mm and not _size_would_distort(tablet, settings):
            tablet = replace(tablet, width=settings.width_mm, height=settings.height_mm, unit="mm")
        self._orientation = Orientation.turned(settings.rotation)
        if placement and placement.tablet == tablet.name:
            self._orientation = placement.orientation
            tablet = replace(tablet, placed=True)
        if self._orientation.swap:
            tablet = replace(tablet, width=tablet.height, height=tablet.width)
        self.tablet = replace(tablet, model=settings.model or tablet.model)
        self.pen_down = False
        self._pressed = False
        self._needs_pressure = not tablet.has_tip or (
            tablet.has_pressure and settings.contact != "button"
        )
        self._needs_tip = not self._needs_pressure or (
            tablet.has_tip and settings.contact == "both"
        )
        self._stroke: Stroke | None = None
        self.finished_strokes: list[Stroke] = []  # By the last call of `apply`.

    def apply(self, reports: Iterable[Report]) -> list[Report]:
        self.finished_strokes = []
        return [self._corrected(report) for report in reports]

    def _corrected(self, report: Report) -> Report:
        if isinstance(report, Interruption):
            self._stroke = None
            return report
        t, x, y, tip, pressure, tilt_x, tilt_y = report
        self._pressed = is_pressed(pressure, self._pressed)
        down = (tip or not self._needs_tip) and (self._pressed or not self._needs_pressure)
        if down and not self.pen_down:
            self._stroke = Stroke((x, y), (x, y))
        elif self._stroke and down:
            self._stroke = Stroke(self._stroke.landed, (x, y))
        elif self._stroke:
            self.finished_strokes.append(self._stroke)
            self._stroke = None
        self.pen_down = down
        upright = self._orientation.upright
        return Sample(t, *upright(x, y), down, pressure, *upright(tilt_x, tilt_y, span=0))
