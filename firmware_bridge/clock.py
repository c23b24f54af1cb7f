"""When the pen was at each sample, as opposed to when the host heard of it.

Digitisers sample on a steady clock, but their reports are stamped after USB polling, a serial
bridge's batching and the host's scheduling. Velocity taken from such stamps is mostly noise.
"""

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.signature import Floats

# Longer than any delay by a host's timer: the pen really stood still.
PAUSE_S = 0.045


def fixed_rate_times(steps_s: Floats, stroke_starts: NDArray[np.intp], rate_hz: float) -> Floats:
    """Times from 0 on the ticks of a known rate. Only lifts and pauses take several ticks."""
    measured = steps_s > PAUSE_S
    measured[stroke_starts[1:] - 1] = True
    ticks = np.where(measured, np.maximum(np.round(steps_s * rate_hz), 1), 1)
    return np.concatenate([[0], np.cumsum(ticks)]) / rate_hz


def steady_times(stamps_s: Floats, stroke_starts: NDArray[np.intp]) -> Floats:
    """Times from 0 for a source of unknown rate, without the host's jitter."""
    return np.maximum.accumulate(stamps_s - stamps_s[0])
