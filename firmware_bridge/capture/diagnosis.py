"""What a few seconds of scribbling tell about a device, and which setting would mend it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from firmware_bridge.capture.mounting import Mounting, is_pressed
from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.channels import unit_pressure
from firmware_bridge.clock import sample_period
from firmware_bridge.pen import Interruption, Report, Sample, Tablet

SLOWEST_GOOD_RATE_HZ = 50
# The two signs of contact always differ a little where a stroke begins and ends.
TOLERATED_DISAGREEMENT = 0.25


@dataclass(frozen=True)
class Diagnosis:
    """Ranges are those seen, from 0 to 1. `problems` spoil captures, and `advice` improves them."""

    samples: int = 0
    rate_hz: float | None = None
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    pressure_range: tuple[float, float] | None = None
    touching: bool = False
    contact_by_both: int = 0
    contact_by_button_only: int = 0
    contact_by_pressure_only: int = 0
    problems: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


def diagnose(tablet: Tablet, settings: PenSettings, reports: Sequence[Report]) -> Diagnosis:
    """Judge a device. `tablet` is as mounted, and `reports` are as the device sent them."""
    problems, advice = [], []
    if tablet.unit != "mm":
        advice.append(
            "the device states no plausible size, so ink may be stretched;"
            " measure it and set width_mm and height_mm"
        )
    if settings.width_mm and settings.width_mm not in (tablet.width, tablet.height):
        advice.append("width_mm and height_mm would distort this pad's ink and are ignored")
    if Interruption.LOST in reports:
        problems.append(
            "events were lost; check the cable, and that the computer is not overloaded"
        )
    samples = [report for report in reports if isinstance(report, Sample)]
    if len(samples) < 2:
        advice.append("the pen sent nothing; scribble on the pad while the check runs")
        return Diagnosis(len(samples), problems=problems, advice=advice)

    t, x, y, button, pressure = np.array(samples).T[:5]
    tip = button > 0
    states = accumulate(pressure, lambda was, now: is_pressed(now, was), initial=False)
    pressed = np.array(list(states)[1:])
    both, button_only, pressure_only = (
        int(flags.sum()) for flags in (tip & pressed, tip & ~pressed, ~tip & pressed)
    )
    contacts = both + button_only + pressure_only
    if contacts and tablet.has_pressure and tablet.has_tip:
        dead = unit_pressure(pressure, 1) is None
        problems += _contact_fix(
            settings.contact, dead, button_only / contacts, pressure_only / contacts
        )
        if dead:
            advice.append("the pressure channel is dead; signatures are scored without it")
    period = sample_period(t)
    if contacts and period > 1 / SLOWEST_GOOD_RATE_HZ:
        problems.append(f"under {SLOWEST_GOOD_RATE_HZ} samples a second is too few for handwriting")
    mounting = Mounting(tablet, settings)
    mounting.apply(samples)
    x_range, y_range, pressure_range = (
        (round(float(values.min()), 3), round(float(values.max()), 3))
        for values in (x, y, pressure)
    )
    return Diagnosis(
        samples=len(samples),
        rate_hz=round(1 / period, 1) if period else None,
        x_range=x_range,
        y_range=y_range,
        pressure_range=pressure_range if tablet.has_pressure else None,
        touching=mounting.pen_down,
        contact_by_both=both,
        contact_by_button_only=button_only,
        contact_by_pressure_only=pressure_only,
        problems=problems,
        advice=advice,
    )


def _contact_fix(rule: str, dead: bool, button_only: float, pressure_only: float) -> list[str]:
    """The last two are shares of the samples that show either sign of contact."""
    if rule != "button":
        return ["contact goes by a dead pressure channel; set contact=button"] if dead else []
    if button_only > TOLERATED_DISAGREEMENT and not dead:
        return ["the tip button is often on with no pressure; set contact=both"]
    if pressure_only > TOLERATED_DISAGREEMENT and not dead:
        return [
            "there is often pressure with no tip button; if the pen was on the surface then,"
            " set contact=pressure"
        ]
    return []
