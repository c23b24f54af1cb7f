from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge import UnusableSignature
from firmware_bridge.capture import PenSettings, discovery
from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel import sysfs
from firmware_bridge.kernel.decoders import decoder_for
from firmware_bridge.kernel.events import Axis, Capabilities
from firmware_bridge.pen import surface
from firmware_bridge.simulation import Timing, through_evdev
from firmware_bridge.simulation.events import PEN
from tests.pens.support import assert_same_shape, scribble

SCREEN = Capabilities(
    "Screen",
    dict.fromkeys([ev.ABS_MT_POSITION_X, ev.ABS_MT_POSITION_Y], Axis(0, 1000, 10))
    | {ev.ABS_MT_SLOT: Axis(0, 4), ev.ABS_MT_TRACKING_ID: Axis(0, 65535)},
    keys=set(),
    direct=True,
)
DOWN = "BTN_TOOL_PEN=1 BTN_TOUCH=1 ABS_X=200 ABS_Y=250 ABS_PRESSURE=1000"


def ink(*frames, device=PEN, **settings):
    """Each frame is a string of NAME=VALUE, 20 ms after the last."""
    events = []
    for number, frame in enumerate(frames):
        for name, value in (change.split("=") for change in frame.split()):
            kind = ev.EV_KEY if name.startswith("BTN") else ev.EV_ABS
            events.append((number * 0.02, kind, getattr(ev, name), int(value)))
        events.append((number * 0.02, ev.EV_SYN, ev.SYN_REPORT, 0))
    return all_ink(device.tablet, decoder_for(device).decode(events), PenSettings(**settings))


def finger(slot, identity=None, x=None):
    changes = {"SLOT": slot, "TRACKING_ID": identity, "POSITION_X": x, "POSITION_Y": x}
    return " ".join(
        f"ABS_MT_{name}={value}" for name, value in changes.items() if value is not None
    )


def test_a_signature_survives_jitter_and_clumps():
    written = scribble(strokes=3)
    captured = through_evdev(written, Timing(133, jitter_s=0.004, clump_s=0.016))
    assert_same_shape(captured, written)
    assert captured.duration_s == pytest.approx(written.duration_s, abs=0.02)
    along = np.interp(captured.t, written.t, written.x)
    assert np.std(captured.x - along) < 0.3


def test_unchanged_axes_are_carried_forward():
    signature = ink(DOWN, "ABS_X=400", "ABS_Y=500 ABS_PRESSURE=2047 ABS_TILT_Y=3000")
    assert (signature.x, signature.y) == (pytest.approx([1, 2, 2]), pytest.approx([124, 124, 123]))
    assert signature.pressure == pytest.approx([1000 / 2047, 1000 / 2047, 1])
    assert signature.tilt[-1] == pytest.approx([0, -30], abs=0.01)


def test_dead_channels_are_left_out():
    signature = ink(DOWN, "ABS_X=400")
    assert signature.pressure is None and signature.tilt is None


def test_the_eraser_wins_over_the_pen():
    assert len(ink(DOWN, "BTN_TOOL_RUBBER=1 ABS_X=400", "ABS_X=600")) == 1


def test_leaving_ends_a_stroke_whose_tip_is_stuck():
    signature = ink(DOWN, "ABS_X=400", "BTN_TOOL_PEN=0 ABS_X=0 ABS_Y=0")
    assert signature.x == pytest.approx([1, 2])


def test_a_pen_that_never_names_its_tool_writes():
    assert len(ink("BTN_TOOL_PEN=0 ABS_X=1 ABS_Y=1", "BTN_TOUCH=1", "ABS_X=9")) == 2


@pytest.mark.parametrize(
    ("contact", "x"), [("button", [1, 2]), ("pressure", [2, 3, 4]), ("both", [2])]
)
def test_contact_rules(contact, x):
    frames = [
        "BTN_TOUCH=1 ABS_X=200 ABS_Y=0 ABS_PRESSURE=60",
        "ABS_X=400 ABS_PRESSURE=500",
        "BTN_TOUCH=0 ABS_X=600",
        "ABS_X=800 ABS_PRESSURE=60",
        "ABS_X=1000 ABS_PRESSURE=10",
    ]
    assert ink(*frames, contact=contact).x == pytest.approx(x)


@pytest.mark.parametrize(
    ("rotation", "travel", "size"),
    [
        (0, (2, 0), (200, 125)),
        (90, (0, -2), (125, 200)),
        (180, (-2, 0), (200, 125)),
        (270, (0, 2), (125, 200)),
    ],
)
def test_rotation_turns_ink_and_tilt_alike(rotation, travel, size):
    signature = ink(DOWN, "ABS_X=600 ABS_TILT_X=200", rotation=rotation)
    assert np.diff([signature.x, signature.y]).ravel() == pytest.approx(travel)
    assert signature.tilt[-1] == pytest.approx(travel, abs=0.01)
    assert signature.surface == size


def test_an_implausible_size_keeps_its_proportions_and_can_be_configured():
    assert surface(32767, 32767, 235, 323) == pytest.approx((139.43, 101.45, "mm"), abs=0.01)
    assert surface(1279, 767, 0, 0) == (1279, 767, "device")
    assert surface(10160, 15240, 1270, 2540) == (10160, 7620, "device")  # Lines per inch.
    sizeless = replace(PEN, axes={ev.ABS_X: Axis(100, 1100), ev.ABS_Y: Axis(0, 1000)})
    signature = ink(DOWN, device=sizeless, width_mm=150, height_mm=100)
    assert (signature.unit, signature.x[0], signature.y[0]) == ("mm", 15, 75)


def test_fingers_never_merge():
    frames = [finger(0, 0, 100), finger(1, 1, 900), finger(0, x=110), finger(0, -1)]
    signature = ink(*frames, finger(1, x=800), finger(0, 2), device=SCREEN)
    assert signature.x == pytest.approx([10, 10, 11, 11])
    assert signature.stroke_starts.tolist() == [0, 3]


def test_a_contact_that_turns_out_to_be_a_palm_leaves_no_ink():
    frames = [finger(0, 0, 900), "ABS_MT_TOOL_TYPE=2", finger(1, 1, 100), finger(1, x=120)]
    assert ink(*frames, device=SCREEN).x == pytest.approx([10, 12])


def test_a_known_unsupported_pad_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sysfs, "SYSFS", tmp_path)
    assert discovery.absence("auto", []).state == "unplugged"
    usb = tmp_path / "bus/usb/devices/3-1"
    usb.mkdir(parents=True)
    (usb / "idVendor").write_text("056a\n")
    (usb / "idProduct").write_text("00a9\n")
    refusal = discovery.absence("auto", [])
    assert refusal.state == "unsupported" and "Wacom STU-541 (USB 056a:00a9)" in str(refusal)


CODES = [value for name, value in vars(ev).items() if name.startswith(("ABS_", "BTN_", "SYN_"))]
VALUES = st.integers(-2, 3) | st.integers(-(2**31), 2**31)
EVENTS = st.tuples(st.floats(0, 0.3), st.sampled_from([0, 1, 3, 3]), st.sampled_from(CODES), VALUES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("device", [PEN, SCREEN], ids=["pen", "screen"])
@given(frames=st.lists(st.lists(EVENTS, max_size=4), max_size=30))
def test_any_events_give_a_signature_or_a_refusal(device, frames):
    landing = [(3, code, 0) for code in device.axes] + [(1, ev.BTN_TOUCH, 1), (0, 0, 0)]
    t, events = 0, [(0, *change) for change in landing]
    for frame in frames:
        for step, *change in [*frame, (0, 0, 0, 0)]:
            events.append((t := t + step, *change))
    with suppress(UnusableSignature):
        assert len(all_ink(device.tablet, decoder_for(device).decode(events))) > 0
