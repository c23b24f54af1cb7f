"""A site's corrections to a device: its size, which way up it lies, and what counts as contact."""

from collections.abc import Iterable
from dataclasses import replace

from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.pen import Report, Sample, Tablet

# Shares of full pressure. The gap between them keeps a light stroke from flickering.
PRESS = 0.05
RELEASE = 0.01


def is_pressed(pressure: float, was_pressed: bool) -> bool:
    return pressure > (RELEASE if was_pressed else PRESS)


class Mounting:
    """Rewrites a device's reports as the signer sees them, with `tip` meaning ink."""

    def __init__(self, tablet: Tablet, settings: PenSettings) -> None:
        if settings.width_mm and settings.height_mm:
            tablet = replace(tablet, width=settings.width_mm, height=settings.height_mm, unit="mm")
        tablet = replace(tablet, model=settings.model or tablet.model)
        self._quarter_turns = settings.rotation // 90
        if self._quarter_turns % 2:
            tablet = replace(tablet, width=tablet.height, height=tablet.width)
        self.tablet = tablet
        self.pen_down = False
        self._pressed = False
        self._needs_pressure = not tablet.has_tip or (
            tablet.has_pressure and settings.contact != "button"
        )
        self._needs_tip = not self._needs_pressure or (
            tablet.has_tip and settings.contact == "both"
        )

    def apply(self, reports: Iterable[Report]) -> list[Report]:
        return [self._corrected(r) if isinstance(r, Sample) else r for r in reports]

    def _corrected(self, sample: Sample) -> Sample:
        t, x, y, tip, pressure, tilt_x, tilt_y = sample
        for _ in range(self._quarter_turns):
            x, y, tilt_x, tilt_y = 1 - y, x, -tilt_y, tilt_x
        self._pressed = is_pressed(pressure, self._pressed)
        self.pen_down = (tip or not self._needs_tip) and (self._pressed or not self._needs_pressure)
        return Sample(t, x, y, self.pen_down, pressure, tilt_x, tilt_y)
