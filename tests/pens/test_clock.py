import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge import UnusableSignature
from firmware_bridge.clock import fixed_rate_times, steady_times
from firmware_bridge.simulation import Timing

ONE_STROKE = np.array([0])


@pytest.mark.parametrize("rate_hz", [100, 133, 200, 250])
@pytest.mark.parametrize(("jitter_s", "clump_s"), [(0.004, 0), (0, 0.016), (0.004, 0.016)])
def test_jitter_and_clumps_leave_velocity_alone(rate_hz, jitter_s, clump_s):
    true = np.arange(400) / rate_hz
    true[250:] += 0.3  # The pen stands still and sends nothing.
    steps = np.diff(steady_times(Timing(rate_hz, jitter_s, clump_s).arrivals(true), ONE_STROKE))
    assert steps[249] == pytest.approx(0.3 + 1 / rate_hz, abs=0.01)
    error = np.delete(steps, 249) * rate_hz - 1
    assert np.sqrt(np.mean(error**2)) < 0.02


def test_a_200_hz_pen_polled_every_4_ms_comes_out_even():
    polled = np.ceil(np.arange(300) * 5 / 4) * 0.004
    assert np.diff(steady_times(polled, ONE_STROKE)) == pytest.approx(0.005, rel=0.01)


def test_a_stalled_host_is_not_a_pause():
    true = np.arange(400) / 133
    stalled = np.where((true > 1) & (true < 1.15), 1.15, true)
    assert steady_times(stalled, ONE_STROKE) == pytest.approx(true, abs=0.001)


def test_frames_that_a_slow_pen_left_out_keep_their_time():
    kept = np.ones(400, dtype=bool)
    kept[100:220] = np.random.default_rng(0).random(120) < 0.4
    true = np.flatnonzero(kept) * 0.008
    assert steady_times(true, ONE_STROKE) == pytest.approx(true, abs=1e-9)


def test_a_known_rate_mends_repeats_and_back_steps_but_keeps_lifts_and_pauses():
    steps_ms = np.array([16, 0, -8, 21, 203, 5, 91, -3])
    times = fixed_rate_times(steps_ms / 1000, np.array([0, 5, 8]), 100)
    assert np.diff(times) * 1000 == pytest.approx([10, 10, 10, 10, 200, 10, 90, 10])


def test_samples_out_of_order_are_refused():
    with pytest.raises(UnusableSignature, match="backwards at sample 3"):
        steady_times(np.array([0, 1, 0.5]), ONE_STROKE)


@given(st.lists(st.sampled_from([0, 0.001, 0.008, 0.016, 0.2, 900]), min_size=1, max_size=200))
def test_times_start_at_zero_and_never_fall(steps):
    times = steady_times(np.cumsum(steps), ONE_STROKE)
    assert times[0] == 0 and len(times) == len(steps) and (np.diff(times) >= 0).all()
