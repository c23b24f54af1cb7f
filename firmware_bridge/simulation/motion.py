"""What a tablet would report of a signature, and when a host would hear it."""

from dataclasses import dataclass

import numpy as np

from firmware_bridge.pen import Sample
from firmware_bridge.signature import Floats, Signature

SURFACE_MM = (200.0, 125.0)
# A signature of unknown size, or one too large, is scaled to this share of the surface.
FILL = 0.5
HOVER_S = 0.05


@dataclass(frozen=True)
class Timing:
    """`jitter_s` is the longest random delay; reports are then held until a `clump_s` boundary."""

    rate_hz: float = 200.0
    jitter_s: float = 0.0
    clump_s: float = 0.0
    seed: int = 0

    def arrivals(self, times: Floats) -> Floats:
        random = np.random.default_rng(self.seed)
        late = np.maximum.accumulate(times + random.uniform(0, self.jitter_s, len(times)))
        if not self.clump_s:
            return late
        phase = random.uniform(0, self.clump_s)
        return np.ceil((late - phase) / self.clump_s) * self.clump_s + phase


def pen_samples(signature: Signature, rate_hz: float) -> list[Sample]:
    """The signature in the middle of the surface, with hover before, between and after strokes."""
    source_t = signature.t - signature.t[0] + HOVER_S
    t = np.arange(0, source_t[-1] + HOVER_S, 1 / rate_hz)
    tip = np.zeros(len(t), dtype=bool)
    for stroke in signature.strokes:
        first, last = np.round(source_t[stroke][[0, -1]] * rate_hz).astype(int)
        tip[first : last + 1] = True

    def resampled(values: Floats) -> Floats:
        return np.asarray(np.interp(t, source_t, values))

    position = np.column_stack([signature.x, -signature.y])
    position = (position - (position.min(axis=0) + position.max(axis=0)) / 2) / SURFACE_MM
    extent = 2 * np.abs(position).max()
    if extent > (1 if signature.unit == "mm" else 0):
        position *= FILL / extent
    pressure = np.full(len(t), 0.5) if signature.pressure is None else resampled(signature.pressure)
    tilt = np.zeros_like(position) if signature.tilt is None else signature.tilt * (1, -1)
    columns = [t, *map(resampled, position.T + 0.5), tip, pressure * tip, *map(resampled, tilt.T)]
    return [Sample(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
