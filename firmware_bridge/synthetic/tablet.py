"""What a made-up tablet does to perfect ink."""

from dataclasses import replace

import numpy as np

from firmware_bridge.signature import Signature


class SyntheticTablet:
    """A tablet with its own grid, noise and pressure curve. Some sense no pressure or tilt."""

    def __init__(self, seed: int) -> None:
        self._model = f"Made-up tablet {seed}"
        self._rng = rng = np.random.default_rng([seed, 1])
        self._grid_mm = np.exp(rng.uniform(np.log(0.01), np.log(0.25)))
        self._senses_pressure = rng.random() < 0.65
        self._pressure_curve = rng.lognormal(0, 0.3)
        self._pressure_noise = np.exp(rng.uniform(np.log(0.005), np.log(0.15)))

    def record(self, ink: Signature) -> Signature:
        pressure = None
        if self._senses_pressure and ink.pressure is not None:
            noise = self._rng.lognormal(0, self._pressure_noise, len(ink))
            pressure = np.minimum(ink.pressure**self._pressure_curve * noise, 1)
        tilt = None if pressure is None else ink.tilt
        x, y = np.round(np.array([ink.x, ink.y]) / self._grid_mm) * self._grid_mm
        return replace(ink, x=x, y=y, pressure=pressure, tilt=tilt, device=self._model)
