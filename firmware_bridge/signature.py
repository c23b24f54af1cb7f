"""The one form in which ink leaves this package."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UnusableSignature

Floats = NDArray[np.float64]

# Far beyond any tablet, and small enough that squares and sums stay finite.
MAX_MAGNITUDE = 1e12


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """Ink: the samples taken while the pen touched the surface.

    A lift is the time between one stroke's last sample and the next stroke's first.

    Attributes:
        t: (n,) seconds, never decreasing. It tells when the pen was there, so a source removes
            the jitter of its host's clock first.
        x: (n,) position, growing to the right.
        y: (n,) position, growing upwards, in the same unit as x.
        stroke_starts: (strokes,) the index of each stroke's first sample, beginning with 0.
        unit: "mm", or "device" where the size of a step is unknown.
        pressure: (n,) from 0 to 1 of the device's range, or None.
        tilt: (n, 2) degrees that the pen leans towards +x and +y, or None.
        surface: the width and height of the tablet in `unit`, where the source tells them.
        device: the model of tablet that took it, or None where that is unknown. Pressure and tilt
            compare only between signatures that name the same model.
        may_be_upside_down: it came from a file that does not state which way its y grows.
    """

    t: Floats
    x: Floats
    y: Floats
    stroke_starts: NDArray[np.intp]
    unit: Literal["mm", "device"] = "device"
    pressure: Floats | None = None
    tilt: Floats | None = None
    surface: tuple[float, float] | None = None
    device: str | None = None
    may_be_upside_down: bool = False

    def __post_init__(self) -> None:
        samples = np.size(self.t)
        if samples == 0:
            raise UnusableSignature("the signature holds no ink")
        for name in ("t", "x", "y", "pressure", "tilt"):
            if getattr(self, name) is not None:
                self._freeze(name, np.float64, (samples, 2) if name == "tilt" else (samples,))
        self._freeze("stroke_starts", np.intp, (np.size(self.stroke_starts),))
        if (np.diff(self.t) < 0).any():
            raise UnusableSignature("the signature's time runs backwards")
        starts = self.stroke_starts
        if not len(starts) or starts[0] != 0 or (np.diff(starts, append=samples) <= 0).any():
            raise UnusableSignature("stroke starts must rise from 0 and lie within the samples")
        if self.pressure is not None and not 0 <= self.pressure.min() <= self.pressure.max() <= 1:
            raise UnusableSignature("pressure must lie between 0 and 1")

    def _freeze(self, name: str, dtype: type, shape: tuple[int, ...]) -> None:
        values: Floats = np.array(getattr(self, name), dtype=dtype)
        if values.shape != shape:
            raise UnusableSignature(f"{name} has shape {values.shape}, not {shape}")
        if not (np.abs(values) < MAX_MAGNITUDE).all():
            raise UnusableSignature(f"{name} holds a value that is NaN, infinite or too large")
        values.flags.writeable = False
        object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        # Ink is biometric data, so it must not reach a log through a stray repr.
        return f"<Signature: {len(self.stroke_starts)} strokes, {len(self)} samples>"

    def upside_down(self) -> "Signature":
        """Return the same ink with y counted the other way."""
        tilt = None if self.tilt is None else self.tilt * (1, -1)
        return replace(self, y=-self.y, tilt=tilt)

    @property
    def strokes(self) -> list[slice]:
        """Each stroke as a slice of the sample arrays."""
        starts = self.stroke_starts.tolist()
        return [slice(*ends) for ends in zip(starts, [*starts[1:], len(self)], strict=True)]

    @property
    def duration_s(self) -> float:
        """From the first touch to the last, lifts included."""
        return float(self.t[-1] - self.t[0])
