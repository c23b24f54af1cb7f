"""The pen's path on an even clock: what every scorer starts from."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array
from firmware_bridge import Signature, UnusableSignature

MIN_SAMPLES = 8
MIN_INK_S = 0.1
MAX_INK_S = 120.0
MIN_SIZE_MM = 1.0
# Far below any real movement. It keeps rounding noise from giving a resting pen a direction.
STILL = 1e-6


class TrajectorySettings(Struct, frozen=True, forbid_unknown_fields=True):
    rate_hz: Annotated[int, Meta(ge=25, le=200)] = 100
    low_pass_hz: Annotated[float, Meta(ge=1)] = 20.0
    max_lift_s: Annotated[float, Meta(ge=0.01, le=1)] = 0.15
    upright: bool = False  # shear the slant away, since it changes from day to day
    min_lift_s: Annotated[float, Meta(ge=0.001, le=0.01)] = 0.01
    # A longer silence is a pen at rest. It is shortened, so that one pause cannot swamp the rest.
    max_rest_s: Annotated[float, Meta(ge=0.05, le=1)] = 0.2
    # Slower ink is sampled more sparsely, since alignment costs the square of the length.
    max_samples: Annotated[int, Meta(ge=100, le=4000)] = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """A smoothed path of n samples, with each pen lift bridged by a straight line.

    Attributes:
        position: (n,) x + iy, centred and scaled to a root-mean-square radius of 1.
        pressure: (n,) in units of the signature's mean, or None without a live pressure channel.
        inked: (n,) 1 on ink and 0 on a bridge.
        clock: (n,) seconds since the first touch, with lifts at their real length.
        ink: the signature that it was made from.
    """

    position: Array
    pressure: Array | None
    inked: Array
    clock: Array
    rate_hz: float
    ink: Signature

    @cached_property
    def velocity(self) -> Array:
        """(n,) complex, in units of the mean speed on ink."""
        velocity = slope(self.position) + STILL
        return np.asarray(velocity * (self.inked.sum() / (np.abs(velocity) @ self.inked)))

    @cached_property
    def acceleration(self) -> Array:
        return slope(self.velocity)


def trajectory_of(signature: Signature, settings: TrajectorySettings) -> Trajectory:
    """Resample, smooth and centre a signature, or refuse one that cannot be scored."""
    landings = signature.stroke_starts[1:]
    steps = np.minimum(signature.t[1:] - signature.t[:-1], settings.max_rest_s)
    steps[landings - 1] = np.clip(steps[landings - 1], settings.min_lift_s, settings.max_lift_s)
    _check(signature, ink_s=steps.sum() - steps[landings - 1].sum(), total_s=steps.sum())
    times = np.concatenate([[0], steps.cumsum()])
    rate_hz = min(settings.rate_hz, settings.max_samples / times[-1])
    grid = np.arange(int(times[-1] * rate_hz + 1e-6) + 1) / rate_hz

    kernel = _low_pass_kernel(settings.low_pass_hz / settings.rate_hz)
    position = smooth(np.interp(grid, times, signature.x + 1j * signature.y), kernel)
    in_air = np.searchsorted(np.column_stack([times[landings - 1], times[landings]]).ravel(), grid)
    inked = 1.0 - in_air % 2
    if settings.upright:
        position -= _slant(slope(position) * inked) * position.imag
    position -= position.mean()
    radius = np.sqrt(np.vdot(position, position).real / len(grid))
    if radius < 1e-9:
        raise UnusableSignature("the signature is a single dot")

    pressure = None
    if signature.pressure is not None and np.ptp(signature.pressure) > 0:
        pressure = np.interp(grid, times, signature.pressure / signature.pressure.mean())
        pressure = smooth(pressure, kernel)
    clock = np.interp(grid, times, signature.t - signature.t[0])
    return Trajectory(position / radius, pressure, inked, clock, rate_hz, signature)


def _slant(velocity: Array) -> float:
    """How far the pen moves right as it moves up. It stays bounded for a flat line."""
    across, up = velocity.real, velocity.imag
    return float(across @ up / (up @ up + 0.01 * across @ across + 1e-30))


def _check(signature: Signature, ink_s: float, total_s: float) -> None:
    size = max(np.ptp(signature.x), np.ptp(signature.y))
    if size <= (MIN_SIZE_MM if signature.unit == "mm" else 0):
        raise UnusableSignature("the signature is a single dot")
    if len(signature) < MIN_SAMPLES or ink_s < MIN_INK_S:
        raise UnusableSignature(
            f"the signature is too short: {len(signature)} samples and {ink_s:.2f} s of ink, "
            f"where {MIN_SAMPLES} and {MIN_INK_S} s are the least"
        )
    if total_s > MAX_INK_S:
        raise UnusableSignature(
            f"too much ink: {total_s:.0f} s, and the limit for a signature is {MAX_INK_S:.0f} s"
        )


@cache
def _low_pass_kernel(cycles_per_sample: float) -> Array:
    """A Hann-windowed sinc."""
    reach = round(1 / cycles_per_sample)
    taps = np.arange(-reach, reach + 1)
    kernel = np.sinc(2 * min(cycles_per_sample, 0.5) * taps) * np.hanning(2 * reach + 3)[1:-1]
    return np.asarray(kernel / kernel.sum())


def smooth(values: Array, kernel: Array) -> Array:
    reach = len(kernel) // 2
    held = values.take(np.arange(-reach, len(values) + reach), mode="clip")
    return np.convolve(held, kernel, mode="valid")


def slope(values: Array) -> Array:
    """Change per sample along axis 0, by central differences, with the ends held."""
    held = np.concatenate([values[:1], values, values[-1:]])
    return np.asarray(0.5 * (held[2:] - held[:-2]))
