from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.capture import PenSettings
from firmware_bridge.capture.mounting import Mounting
from firmware_bridge.capture.placement import CROSSES, BadTaps, fit_placement
from firmware_bridge.pen import Interruption, Sample, Tablet
from tests.pens.support import digitiser

DISPLAY = Tablet("Display", 200, 100, "mm")
BORDER = st.floats(-0.05, 0.3)


def placed(sensed):
    return fit_placement("Display", [sensed(*cross) for cross in CROSSES])


@given(st.builds(digitiser, st.integers(0, 3), st.booleans(), BORDER, BORDER, BORDER, BORDER))
def test_ink_lands_under_the_pen_however_the_display_lies(sensed):
    placement = placed(sensed)
    mounting = Mounting(DISPLAY, PenSettings(rotation=90), placement)
    corners = (0.1, 0.2), (0.7, 0.95)
    first, second = mounting.apply([Sample(0, *sensed(*corner), True) for corner in corners])
    assert placement.to_window(first.x, first.y) == pytest.approx(corners[0])
    assert first.x < second.x and first.y < second.y  # The signature is upright too.
    area = placement.area_on_surface((*corners[0], *corners[1]))
    assert area == pytest.approx((first.x, first.y, second.x, second.y))


@pytest.mark.parametrize("turns", range(4))
def test_taps_find_what_the_rotation_setting_would_say(turns):
    sample = [Sample(0, 0.1, 0.3, True, 0.5, 10, 20)]
    by_taps = Mounting(DISPLAY, PenSettings(), placed(digitiser(turns)))
    by_setting = Mounting(DISPLAY, PenSettings(rotation=90 * turns))
    assert by_taps.apply(sample) == by_setting.apply(sample)
    assert by_taps.tablet.width == by_setting.tablet.width == (100 if turns % 2 else 200)


def test_a_placement_counts_only_for_its_own_tablet():
    other = Mounting(Tablet("Other", 200, 100, "mm"), PenSettings(), placed(digitiser(1)))
    assert (other.tablet.presses_buttons, other.tablet.width) == (False, 200)


def share_that_fits(spread):
    random, fits = np.random.default_rng(0), 0
    for _ in range(500):
        try:
            fit_placement("Display", (CROSSES + random.normal(0, spread, (5, 2))).tolist())
            fits += 1
        except BadTaps:
            pass
    return fits / 500


def test_a_hand_that_sees_the_crosses_fits_and_one_that_guesses_hardly_ever_does():
    assert share_that_fits(0.005) == 1
    assert share_that_fits(0.08) < 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "taps",
    [
        [(0.5, 0.5)] * 5,
        [(x, x) for x, _ in CROSSES],
        [(x / 10, y / 10) for x, y in CROSSES],
        [*CROSSES[1:], CROSSES[0]],
        [*product((0.1, 0.9), repeat=2), (0.5, 0.5)],
    ],
)
def test_taps_that_are_not_on_the_crosses_are_refused(taps):
    with pytest.raises(BadTaps):
        fit_placement("Pad", taps)


def test_a_stroke_is_reported_by_its_ends_unless_it_was_a_palm():
    mounting = Mounting(DISPLAY, PenSettings(rotation=180))
    down, moved, up = Sample(0, 0.1, 0.2, True), Sample(0, 0.3, 0.4, True), Sample(0, 0.9, 0.9)
    mounting.apply([down, moved, up, down, Interruption.PALM, up])
    assert mounting.finished_strokes == [((0.1, 0.2), (0.3, 0.4))]
