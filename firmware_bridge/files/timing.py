"""Sample times for a file, from its own stamps or from a rate."""

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.clock import sample_period, steady_times
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.lifts import InkedRows
from firmware_bridge.signature import Floats

RATES_HZ = (5.0, 5000.0)
# Stands in for lifts that a file leaves out; about the median in the development corpora.
USUAL_LIFT_S = 0.12
# Pens take about this long over a sample. The range is too narrow to fit two units of time.
STEP_S = (0.002, 0.1)


def in_seconds(clock: Floats) -> Floats:
    """Seconds from the first sample, on a clock whose unit is told by the size of its steps."""
    elapsed: Floats = clock - clock[0]
    steps = np.diff(np.unique(elapsed))
    for per_second in (1e3, 1e6, 1e9):
        if len(steps) and STEP_S[0] <= np.median(steps) / per_second <= STEP_S[1]:
            return elapsed / per_second
    return elapsed


def checked_rate(rate_hz: float | None) -> float:
    if rate_hz is None:
        raise UnusableSignature("the ink has no timing; give its sampling rate with --rate")
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise UnusableSignature(f"the rate must lie between {RATES_HZ[0]:g} and {RATES_HZ[1]:g} Hz")
    return rate_hz


def timed(
    ink: InkedRows, stamps_s: Floats | None, x: Floats, y: Floats, rate_hz: float | None
) -> Floats:
    """Times for the ink of a table. Where it has no stamps, its hover rows time the lifts."""
    if stamps_s is not None and len(x) > 1 and not np.ptp(stamps_s):
        stamps_s = None
    # A lone row marks a lift, and says nothing of its length.
    if stamps_s is None and (np.diff(ink.rows) > 2).any():
        stamps_s = np.arange(len(x)) / checked_rate(rate_hz)
    stamps_s = None if stamps_s is None else stamps_s[ink.rows]
    return sample_times(stamps_s, x[ink.rows], y[ink.rows], ink.stroke_starts, rate_hz)


def sample_times(
    stamps_s: Floats | None, x: Floats, y: Floats, starts: NDArray[np.intp], rate_hz: float | None
) -> Floats:
    """Stamps that never change count as none."""
    if stamps_s is None or (len(x) > 1 and not np.ptp(stamps_s)):
        return end_to_end(np.arange(len(x)) / checked_rate(rate_hz), starts)
    period = sample_period(stamps_s, starts)
    if period and not RATES_HZ[0] <= 1 / period <= RATES_HZ[1]:
        raise UnusableSignature(
            f"the samples are {period:.3g} s apart, which is no pen's rate;"
            " check the unit of time, which a column's name can state, as t_s and t_ms do"
        )
    return steady_times(stamps_s, np.column_stack([x, y]), starts)


def end_to_end(times_s: Floats, starts: NDArray[np.intp]) -> Floats:
    """Strokes whose times hold only within each, with a usual lift between them."""
    steps = np.diff(times_s, prepend=times_s[0])
    steps[starts[1:]] = USUAL_LIFT_S
    return np.cumsum(steps)
