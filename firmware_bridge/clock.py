"""When the pen was at each sample, as opposed to when the host heard of it.

Digitisers sample on a steady clock, but their reports are stamped after USB polling, a serial
bridge's batching and the host's scheduling. Velocity taken from such stamps is mostly noise.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.signature import Floats

# Longer than any delay by a host's timer: the pen really stood still.
PAUSE_S = 0.045
# More than any jitter: the samples are out of order.
LONGEST_BACK_STEP_S = 0.1
# Samples closer together than this were delivered at once.
BURST_S = 0.0001
# Files round their times to about this.
EXACT_S = 3e-6
# In samples. A late report is caught up within the first; the second spans a clump.
CATCH_UP = 64
CLUMP = 8
# Samples over which the rate is measured, and over which the clock may drift.
WINDOW = 32
# Stamps are believed over an even clock when they leave this share of its roughness, or less.
CLEARLY = 0.95


def fixed_rate_times(steps_s: Floats, stroke_starts: NDArray[np.intp], rate_hz: float) -> Floats:
    """Times from 0 on the ticks of a known rate. Only lifts and pauses take several ticks."""
    measured = (steps_s > PAUSE_S) | ~_within_strokes(stroke_starts, len(steps_s) + 1)
    ticks = np.where(measured, np.maximum(np.round(steps_s * rate_hz), 1), 1)
    return _from_zero(ticks) / rate_hz


def steady_times(stamps_s: Floats, points: Floats, stroke_starts: NDArray[np.intp]) -> Floats:
    """Times from 0 for (n, 2) points from a source of unknown rate, without the host's jitter."""
    stamps = np.maximum.accumulate(stamps_s - stamps_s[0])
    if (behind := stamps - (stamps_s - stamps_s[0]) > LONGEST_BACK_STEP_S).any():
        raise UnusableSignature(f"time runs backwards at sample {behind.argmax() + 1}")
    period = sample_period(stamps, stroke_starts)
    if not period:
        return stamps
    in_stroke = _within_strokes(stroke_starts, len(stamps))
    evened = _evened(stamps, period, in_stroke)
    if evened is stamps or np.diff(stamps).min() <= BURST_S:
        return evened
    # Some sources thin their samples and stamp them truly. Evening those out moves them further
    # than jitter without a burst could have, or makes a smooth hand look rough.
    as_stamped, as_evened = (_roughness(t, points, in_stroke) for t in (stamps, evened))
    harmed = np.ptp(evened - stamps) > PAUSE_S or as_stamped < CLEARLY * as_evened
    return stamps if harmed else evened


def _evened(stamps: Floats, period: float, in_stroke: NDArray[np.bool_]) -> Floats:
    """Each stamp lags an even clock by some amount.

    Delivery only ever adds to that lag and soon gives it back, whereas a silence (a still or
    lifted pen) adds to it for good. So the lag's lower envelope, smoothed between silences, is
    the pen's own.
    """
    ticks = np.arange(len(stamps)) * period
    lag = stamps - ticks
    floor = sliding_window_view(np.pad(lag, (0, CATCH_UP - 1), "edge"), CATCH_UP).min(axis=1)
    ceiling = sliding_window_view(np.pad(lag, (CLUMP - 1, 0), "edge"), CLUMP).max(axis=1)
    silence = ~in_stroke | (floor[1:] - ceiling[:-1] > period / 2)
    if _is_steady(np.diff(stamps), silence, period):
        return stamps
    times = ticks + _smoothed(floor, silence)
    return _from_zero(np.maximum(np.diff(times), period / 2))


def _roughness(t: Floats, points: Floats, in_stroke: NDArray[np.bool_]) -> float:
    """How far points lie from where a steady motion between their neighbours would put them."""
    share = (t[1:-1] - t[:-2]) / (t[2:] - t[:-2])
    expected = points[:-2] + share[:, None] * (points[2:] - points[:-2])
    return float(np.hypot(*(points[1:-1] - expected).T)[in_stroke[1:] & in_stroke[:-1]].sum())


def _within_strokes(stroke_starts: NDArray[np.intp], samples: int) -> NDArray[np.bool_]:
    """For each step from one sample to the next, whether the pen stayed down."""
    within = np.ones(samples - 1, dtype=bool)
    within[stroke_starts[1:] - 1] = False
    return within


def sample_period(stamps_s: Floats, stroke_starts: NDArray[np.intp] | None = None) -> float:
    """The device's own interval between samples, or 0 where the stamps do not tell."""
    steps = _ordinary_steps(np.diff(stamps_s).clip(0), stroke_starts)
    if not steps.any():
        return 0.0
    if np.ptp(steps) < EXACT_S:
        return float(steps.mean())
    means = sliding_window_view(steps, min(WINDOW, len(steps))).mean(axis=1)
    low, middle, high = np.quantile(means, [0.25, 0.5, 0.75])
    moving = steps[steps > 0]
    shortest = moving[moving <= 1.4 * np.quantile(moving, 0.1)].mean()
    # A host makes steps uneven but leaves their mean constant. It shows in steps shorter than the
    # rest, or, where USB polls a 5 ms pen every 4 ms, in longer ones that come like clockwork.
    jittered = np.quantile(steps, 0.02) <= 0.8 * np.median(steps) and high - low <= 0.15 * middle
    polled = len(steps) > 2 * WINDOW and middle > 1.08 * shortest and high - low <= 0.05 * middle
    if jittered or polled:
        return float(means[means <= 1.15 * middle].mean())
    # Otherwise the long steps are samples that the source left out.
    return float(min(high, shortest))


def _ordinary_steps(steps: Floats, stroke_starts: NDArray[np.intp] | None) -> Floats:
    """Leaves out lifts, and each pause or stall with the burst of samples that it held back."""
    if stroke_starts is not None:
        steps = steps[_within_strokes(stroke_starts, len(steps) + 1)]
    if not len(steps) or steps.max() <= PAUSE_S:
        return steps
    stalled = steps > max(PAUSE_S, 3 * np.median(steps))
    burst_began = np.maximum.accumulate(np.arange(len(steps)) * (steps > BURST_S))
    return steps[~stalled[burst_began]]


def _from_zero(steps: ArrayLike) -> Floats:
    return np.concatenate([[0.0], np.cumsum(steps)])


def _is_steady(steps: Floats, silence: NDArray[np.bool_], period: float) -> bool:
    wobble = np.abs(np.diff(steps))[~silence[1:] & ~silence[:-1]]
    return bool(steps.min() > 0 and (wobble < 0.02 * period).all())


def _smoothed(values: Floats, breaks: NDArray[np.bool_]) -> Floats:
    """A moving average, taken twice, that reaches across none of the steps in `breaks`."""
    index = np.arange(len(values))
    run = _from_zero(breaks)
    first = np.maximum(index - WINDOW // 2, np.searchsorted(run, run, "left"))
    after = np.minimum(index + WINDOW // 2 + 1, np.searchsorted(run, run, "right"))
    for _ in range(2):
        sums = _from_zero(values)
        values = (sums[after] - sums[first]) / (after - first)
    return values
