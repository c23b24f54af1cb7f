"""A finished capture's samples, hover included, become a Signature."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.channels import unit_pressure
from firmware_bridge.clock import steady_times
from firmware_bridge.pen import Sample, Tablet
from firmware_bridge.signature import Floats, Signature

# No hand lifts and lands this fast; some pens say so when a barrel button is pressed.
FALSE_LIFT_S = 0.025
# A pen that moves this far in a silence this long was lifted, whatever it reported.
JUMP_MM = 10.0
SILENCE_S = 0.25
# Serial packets have no checksum. A lone point this far off the line is a corrupted one.
SPIKE_MM = 4.0


def assemble(samples: Sequence[Sample], tablet: Tablet) -> Signature:
    """`samples` must start with one that touches."""
    table = np.array(samples, dtype=np.float64)
    stamps, position, tip = table[:, 0], table[:, 1:3], table[:, 3] > 0
    rough_mm = position * tablet.rough_size_mm
    # Hover and corrupted samples are ticks of the device's clock too, so they go only afterwards.
    t = steady_times(stamps, rough_mm, np.flatnonzero(tip & ~np.concatenate([[False], tip[:-1]])))
    sound = ~_spikes(rough_mm)
    ink = np.flatnonzero(tip & sound)
    lifted = np.diff(np.cumsum(~tip & sound)[ink]) > 0
    gap, jumped = np.diff(t[ink]), _distances(rough_mm[ink], 1) > JUMP_MM
    new_stroke = np.where(lifted, jumped | (gap > FALSE_LIFT_S), jumped & (gap > SILENCE_S))
    pressure, tilt = table[ink, 4], table[ink, 5:7] * (1, -1)
    return Signature(
        t=t[ink],
        x=position[ink, 0] * tablet.width,
        y=(1 - position[ink, 1]) * tablet.height,
        stroke_starts=np.flatnonzero(np.concatenate([[True], new_stroke])),
        unit=tablet.unit,
        pressure=unit_pressure(pressure, 1) if tablet.has_pressure else None,
        # Some devices declare tilt and never send it.
        tilt=tilt if np.ptp(tilt, axis=0).any() else None,
        surface=(tablet.width, tablet.height),
        device=tablet.model,
    )


def _spikes(points: Floats) -> NDArray[np.bool_]:
    step = _distances(points, 1)
    detour = np.minimum(step[:-1], step[1:])
    spikes = np.zeros(len(points), dtype=bool)
    spikes[1:-1] = (detour > SPIKE_MM) & (_distances(points, 2) < detour / 2)
    return spikes


def _distances(points: Floats, apart: int) -> Floats:
    distances: Floats = np.hypot(*(points[apart:] - points[:-apart]).T)
    return distances
