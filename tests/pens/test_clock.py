import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge import UnusableSignature
from firmware_bridge.clock import fixed_rate_times, steady_times
from firmware_bridge.simulation import Timing


def steadied(stamps, true=None):
    """For one looping stroke, which was sampled at the `true` times."""
    t = stamps if true is None else true
    return steady_times(stamps, np.column_stack([np.cos(20 * t), np.sin(20 * t)]), np.array([0]))


@pytest.mark.parametrize("rate_hz", [100, 133, 200, 250])
@pytest.mark.parametrize(("jitter_s", "clump_s"), [(0.004, 0), (0, 0.016), (0.004, 0.016)])
def test_jitter_and_clumps_leave_velocity_alone(rate_hz, jitter_s, clump_s):
    true = np.arange(400) / rate_hz
    true[250:] += 0.3  # The pen stands still and sends nothing.
    steps = np.diff(steadied(Timing(rate_hz, jitter_s, clump_s).arrivals(true), true))
    assert steps[249] == pytest.approx(0.3 + 1 / rate_hz, abs=0.01)
    error = np.delete(steps, 249) * rate_hz - 1
    assert np.sqrt(np.mean(error**2)) < 0.02


def test_a_200_hz_pen_polled_every_4_ms_comes_out_even():
    true, polled = np.arange(300) * 0.005, np.ceil(np.arange(300) * 5 / 4) * 0.004
    assert np.diff(steadied(polled, true)) == pytest.approx(0.005, rel=0.01)


def test_a_stalled_host_is_not_a_pause():
    true = np.arange(400) / 133
    stalled = np.where((true > 1) & (true < 1.15), 1.15, true)
    assert steadied(stalled, true) == pytest.approx(true, abs=0.001)


def test_frames_that_a_slow_pen_left_out_keep_their_time():
    kept = np.ones(400, dtype=bool)
    kept[100:220] = np.random.default_rng(0).random(120) < 0.4
    true = np.flatnonzero(kept) * 0.008
    assert steadied(true) == pytest.approx(true, abs=1e-9)


def test_uneven_times_that_are_true_are_kept():
    true = np.cumsum(np.random.default_rng(0).uniform(0.004, 0.016, 300))
    assert steadied(true) == pytest.approx(true - true[0], abs=1e-9)


def test_ink_thinned_by_distance_keeps_its_slow_parts():
    frames = np.repeat([1, 2, 1, 3, 1, 2], [3, 8, 3, 5, 3, 8])
    true = np.cumsum([0, *frames]) / 60
    evenly_spaced = np.arange(len(true)) / 100
    assert steadied(true, evenly_spaced) == pytest.approx(true)


def test_a_known_rate_mends_repeats_and_back_steps_but_keeps_lifts_and_pauses():
    steps_ms = np.array([16, 0, -8, 21, 203, 5, 91, -3])
    times = fixed_rate_times(steps_ms / 1000, np.array([0, 5, 8]), 100)
    assert np.diff(times) * 1000 == pytest.approx([10, 10, 10, 10, 200, 10, 90, 10])


def test_samples_out_of_order_are_refused():
    with pytest.raises(UnusableSignature, match="backwards at sample 3"):
        steadied(np.array([0, 1, 0.5]))


@given(st.lists(st.sampled_from([0, 0.001, 0.008, 0.016, 0.2, 900]), min_size=1, max_size=200))
def test_times_start_at_zero_and_never_fall(steps):
    times = steadied(np.cumsum(steps))
    assert times[0] == 0 and len(times) == len(steps) and (np.diff(times) >= 0).all()
