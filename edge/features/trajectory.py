"""The pen's path on an even clock: what every scorer starts from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array, total
from edge.features.marks import MarkSettings, without_detours, without_marks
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
    # A sample often falls exactly where a lift begins, and rounding must not decide its side.
    slack_s: Annotated[float, Meta(ge=0, le=1e-3)] = 1e-6
    marks: MarkSettings | None = None  # which dots and underlines are left out


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """A smoothed path of n samples, with each pen lift bridged by a straight line.

    Attributes:
        position: (n,) x + iy, centred and scaled to a root-mean-square radius of 1.
        pressure: (n,) in units of the signature's mean, or None without a live pressure channel.
        inked: (n,) 1 on ink and 0 on a bridge.
        clock: (n,) seconds since the first touch, with lifts at their real length.
        ink: the signature that it was made from.
        ink_clock: the time by `clock` of each of the signature's samples.
        strokes: those of the signature's strokes that it follows.
        samples: the same, as an index into the signature's arrays.
        lifts: where each bridge between those strokes starts and stops, among the n samples.
    """

    position: Array
    pressure: Array | None
    inked: Array
    clock: Array
    rate_hz: float
    ink: Signature
    ink_clock: Array
    strokes: list[slice]
    samples: slice | Array
    lifts: list[tuple[int, int]]
    _computed: dict[object, Array] = field(default_factory=dict, init=False)

    @cached_property
    def ink_samples(self) -> int:
        return len(self.inked) - sum(stop - start for start, stop in self.lifts)

    @cached_property
    def velocity(self) -> Array:
        """(n,) complex, in units of the mean speed on ink."""
        velocity = slope(self.position) + STILL
        return velocity * (1 / self.mean_on_ink(np.abs(velocity)))

    @cached_property
    def acceleration(self) -> Array:
        return slope(self.velocity)

    @cached_property
    def speed(self) -> Array:
        return np.abs(self.velocity)

    @cached_property
    def effort(self) -> Array:
        """The size of the acceleration."""
        return np.abs(self.acceleration)

    def mean_on_ink(self, values: Array) -> float:
        return float(values.dot(self.inked)) / self.ink_samples

    def once(self, features: Callable[["Trajectory", float], Array], setting: float) -> Array:
        """Compute `features(self, setting)`, or recall it if another scorer has."""
        if (features, setting) not in self._computed:
            self._computed[features, setting] = features(self, setting)
        return self._computed[features, setting]


def trajectory_of(
    signature: Signature, settings: TrajectorySettings, strokes: list[slice] | None = None
) -> Trajectory:
    """Resample, smooth and centre a signature, or only some `strokes` of it.

    Raises `UnusableSignature` for ink that cannot be scored.
    """
    points = signature.x + 1j * signature.y
    if strokes is None:
        strokes = signature.strokes
        if settings.marks:
            strokes = without_marks(points, strokes, settings.marks)
    samples = _samples_of(strokes)
    ink_times = signature.t
    if settings.marks:
        ink_times = without_detours(ink_times, strokes, settings.marks)
    t, points = ink_times[samples], points[samples]
    ink_clock = ink_times - t[0]
    steps = np.minimum(t[1:] - t[:-1], settings.max_rest_s)
    landings = [*accumulate(each.stop - each.start for each in strokes[:-1])]
    air_s = 0.0
    for landing in landings:
        bridge_s = min(max(steps.item(landing - 1), settings.min_lift_s), settings.max_lift_s)
        steps[landing - 1] = bridge_s
        air_s += bridge_s
    times = np.zeros(len(t))
    np.add.accumulate(steps, out=times[1:])
    total_s = times.item(-1)
    _check(points, signature.unit, total_s - air_s, total_s)
    rate_hz = min(settings.rate_hz, settings.max_samples / total_s)
    grid = np.arange(int(total_s * rate_hz + 1e-6) + 1) / rate_hz

    kernel = _low_pass_kernel(settings.low_pass_hz / settings.rate_hz)
    position = smooth(np.interp(grid, times, points), kernel)
    ends = [[times.item(at) + settings.slack_s for at in (each - 1, each)] for each in landings]
    in_air = grid.searchsorted(ends, "right").tolist() if ends else []
    inked = np.ones(len(grid))
    for start, stop in in_air:
        inked[start:stop] = 0
    if settings.upright:
        position -= _slant(slope(position) * inked) * position.imag
    position -= np.add.reduce(position) / len(grid)
    radius = math.sqrt(np.vdot(position, position).real / len(grid))
    if radius < 1e-9:
        raise UnusableSignature("the signature is a single dot")

    pressure = None if signature.pressure is None else signature.pressure[samples]
    if pressure is not None and np.count_nonzero(pressure - pressure[0]):
        pressure = smooth(np.interp(grid, times, pressure), kernel * (len(t) / total(pressure)))
    else:
        pressure = None
    clock = np.interp(grid, times, ink_clock[samples])
    return Trajectory(
        position * (1 / radius),
        pressure,
        inked,
        clock,
        rate_hz,
        signature,
        ink_clock,
        strokes,
        samples,
        in_air,
    )


def _samples_of(strokes: list[slice]) -> slice | Array:
    if all(first.stop == second.start for first, second in pairwise(strokes)):
        return slice(strokes[0].start, strokes[-1].stop)
    return np.concatenate([np.arange(each.start, each.stop) for each in strokes])


def _slant(velocity: Array) -> float:
    """How far the pen moves right as it moves up. It stays bounded for a flat line."""
    pairs = velocity.view(np.float64).reshape(-1, 2)
    (across, both), (_, up) = pairs.T.dot(pairs).tolist()
    return float(both / (up + 0.01 * across + 1e-30))


def _check(points: Array, unit: str, ink_s: float, total_s: float) -> None:
    least = MIN_SIZE_MM if unit == "mm" else 0
    # Ends that lie well apart settle it at once.
    if (
        abs(points[-1] - points[0]) <= 2 * least
        and max(np.ptp(points.real), np.ptp(points.imag)) <= least
    ):
        raise UnusableSignature("the signature is a single dot")
    if len(points) < MIN_SAMPLES or ink_s < MIN_INK_S:
        raise UnusableSignature(
            f"the signature is too short: {len(points)} samples and {ink_s:.2f} s of ink, "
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
    """Filter (n,) values with a symmetric kernel, with the ends held."""
    reach = len(kernel) // 2
    held = values.take(np.arange(-reach, len(values) + reach), mode="clip")
    return np.correlate(held, kernel)


def slope(values: Array) -> Array:
    """Change per sample along axis 0, by central differences, with the ends held."""
    held = np.concatenate([values[:1], values, values[-1:]])
    return (held[2:] - held[:-2]) * 0.5  # type: ignore[no-any-return]
