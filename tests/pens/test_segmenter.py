import math
from contextlib import nullcontext
from dataclasses import replace

import pytest

from firmware_bridge import PenproofError, UnusableSignature
from firmware_bridge.capture import Capture, PenSettings
from firmware_bridge.capture.diagnosis import diagnose
from firmware_bridge.capture.mounting import Mounting
from firmware_bridge.capture.segmenter import Segmenter, all_ink
from firmware_bridge.pen import Interruption, Sample, Tablet

TABLET = Tablet("Pad", 100, 100, "mm")
DISPLAY = replace(TABLET, shared=True)


def stroke(start_s, samples=10, x=0.1, step=0.005, lift=True):
    """At 125 Hz, to the right."""
    return [
        Sample(start_s + n * 0.008, x + n * step, 0.5, tip=n < samples)
        for n in range(samples + lift)
    ]


def segmenter_fed(*strokes, tablet=TABLET, **options):
    segmenter = Segmenter(tablet, PenSettings(), **options)
    for sample in (sample for each in strokes for sample in each):
        assert sample.t < segmenter.deadline, "cut off"
        segmenter.feed([sample], sample.t)
    return segmenter


def strokes_at_the_end(segmenter):
    return len(segmenter.finish(segmenter.deadline).stroke_starts)


def test_a_signer_who_stops_to_dot_an_i_is_not_cut_off():
    segmenter = segmenter_fed(stroke(0), stroke(1.9, samples=1))
    assert segmenter.deadline == pytest.approx(1.908 + 2)
    assert strokes_at_the_end(segmenter) == 2


def test_hover_neither_starts_nor_prolongs_a_signature():
    hover = [Sample(1 + n / 100, n / 100, 0.5) for n in range(50)]
    assert segmenter_fed(hover).deadline == math.inf
    assert segmenter_fed(stroke(0), hover).deadline == pytest.approx(2.08)


def test_a_still_pen_is_not_a_lift_but_a_stuck_one_ends_the_signature():
    segmenter = segmenter_fed(stroke(0, lift=False), stroke(3, x=0.15, lift=False))
    assert segmenter.deadline == pytest.approx(3.072 + 5)
    assert strokes_at_the_end(segmenter) == 1


def test_a_jump_in_a_silence_is_a_lift_that_was_not_reported():
    assert strokes_at_the_end(segmenter_fed(stroke(0, lift=False), stroke(0.5, x=0.6))) == 2


@pytest.mark.parametrize(("lands_at", "strokes"), [(0.088, 1), (0.12, 2)])
def test_only_a_very_short_lift_is_bridged(lands_at, strokes):
    assert strokes_at_the_end(segmenter_fed(stroke(0), stroke(lands_at, x=0.155))) == strokes


def test_a_corrupted_point_is_dropped():
    samples = stroke(0)
    samples[5] = samples[5]._replace(y=0.9)
    signature = all_ink(TABLET, samples)
    assert (len(signature), len(signature.stroke_starts), set(signature.y)) == (9, 1, {50})


def test_endless_scribbling_is_void():
    segmenter = segmenter_fed(*(stroke(second) for second in range(60)))
    with pytest.raises(UnusableSignature, match="more than 60 s"):
        segmenter.finish(segmenter.deadline)


def test_lost_events_void_the_capture():
    with pytest.raises(UnusableSignature, match="lost"):
        segmenter_fed(stroke(0)).feed([Interruption.LOST], 1)


def test_clear_forgets_the_ink_and_the_rest_of_the_stroke():
    segmenter = segmenter_fed(stroke(0, lift=False))
    segmenter.clear()
    assert segmenter.feed(stroke(0.08), 0.1) == []
    assert segmenter.deadline == math.inf
    ink = segmenter.feed(stroke(1, samples=2), 1)
    assert [point.starts_stroke for point in ink] == [True, False]
    assert len(segmenter.finish(3)) == 2


def test_the_tap_that_started_a_capture_is_ignored_but_a_missed_line_voids_it():
    assert strokes_at_the_end(segmenter_fed(stroke(0, step=0), stroke(1), pen_down=True)) == 1
    with pytest.raises(UnusableSignature, match="began before"):
        strokes_at_the_end(segmenter_fed(stroke(0), stroke(1), pen_down=True))


def test_strokes_that_begin_outside_the_area_are_not_ink():
    leaving, button = stroke(0, x=0.48), stroke(1, x=0.8)
    assert len(segmenter_fed(leaving, button, area=(0, 0, 0.5, 1)).finish(3)) == 10


@pytest.mark.parametrize(
    ("tablet", "done_at", "strokes"), [(DISPLAY, 1.1, 1), (DISPLAY, 2, 2), (TABLET, 1.1, 2)]
)
def test_on_a_screen_the_tap_on_done_is_not_a_dot(tablet, done_at, strokes):
    segmenter = segmenter_fed(stroke(0), stroke(1, x=0.9, step=0), tablet=tablet)
    segmenter.done(done_at)
    assert segmenter.deadline == pytest.approx(max(done_at, 1.11))
    assert strokes_at_the_end(segmenter) == strokes


@pytest.mark.parametrize(
    ("tablet", "first", "samples"),
    [
        (DISPLAY, stroke(0.2, step=0), 10),
        (DISPLAY, stroke(0.2), 20),  # A line is ink from its first sample.
        (DISPLAY, stroke(0.8, step=0), 20),
        (TABLET, stroke(0.2, step=0), 20),
    ],
)
def test_on_a_screen_the_second_half_of_a_double_tap_is_no_ink(tablet, first, samples):
    segmenter = segmenter_fed(first, stroke(1.5), tablet=tablet, started_at=0)
    assert len(segmenter.finish(segmenter.deadline)) == samples


def test_a_pen_that_lands_on_a_button_holds_off_the_judgement():
    segmenter = segmenter_fed(stroke(0), stroke(1.9, x=0.8), tablet=DISPLAY, area=(0, 0, 0.5, 1))
    assert segmenter.deadline == pytest.approx(3.9)


@pytest.mark.parametrize(("configured", "ends_at"), [(None, 63.08), (1, 59.08)])
def test_a_signer_who_begins_at_the_last_moment_gets_the_whole_pause(configured, ends_at):
    capture = Capture(PenSettings(pause_s=configured), None, 60, 5, None, nullcontext)
    capture.attach(Mounting(TABLET, PenSettings()))
    started = capture.deadline - 60
    for sample in stroke(58):
        capture.advance([sample], started + sample.t)
    capture.advance([], started + ends_at - 0.01)
    assert not capture.future.done()
    capture.advance([], started + ends_at + 0.01)
    assert len(capture.future.result(0)) == 10


def test_a_device_string_overrides_settings():
    base = PenSettings(device="touch", pause_s=3)
    chosen = base.with_device("name:Wacom Co.,Ltd. Pen, rotation=90,grab=false,area=0:0:1:0.8")
    assert chosen == PenSettings(
        device="name:Wacom Co.,Ltd. Pen", pause_s=3, rotation=90, grab=False, area=(0, 0, 1, 0.8)
    )
    assert base.with_device("") == base
    assert base.with_device("rotation=180") == PenSettings(device="touch", pause_s=3, rotation=180)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wacom:/dev/ttyS0", "not one of auto"),
        ("auto,rotation=45", "rotation"),
        ("auto,speed=1", "unknown field `speed`"),
        ("auto,width_mm=100", "together"),
        ("auto,area=1:0:0:1", "area must be"),
        ("auto,pause_s=nan", "pause_s"),
    ],
)
def test_a_bad_device_string_is_explained(text, cause):
    with pytest.raises(PenproofError, match=cause):
        PenSettings().with_device(text)


@pytest.mark.parametrize(
    ("tips", "pressed", "contact", "fix"),
    [
        (range(50), range(2, 48), "button", None),
        (range(90), range(50), "button", "set contact=both"),
        (range(10), range(50), "button", "set contact=pressure"),
        (range(90), range(50), "both", None),
        (range(50), (), "both", "set contact=button"),
    ],
)
def test_diagnosis_names_the_contact_rule(tips, pressed, contact, fix):
    samples = [
        Sample(n / 125, n / 100, 0.5, n in tips, (n in pressed) * (0.3 + n / 200))
        for n in range(100)
    ]
    found = diagnose(TABLET, PenSettings(contact=contact), samples)
    assert (found.rate_hz, found.x_range) == (125, (0, 0.99))
    assert [problem.endswith(fix) for problem in found.problems] == ([True] if fix else [])
