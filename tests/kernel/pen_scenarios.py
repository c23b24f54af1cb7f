"""The real reader on real event nodes, made through uinput. test_kernel.py runs this as root."""

import json
import os
import select
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import evdev
import numpy as np
import pytest
from evdev import ecodes as e

from edge.commands import main
from firmware_bridge import UnusableSignature
from firmware_bridge.capture import DeviceError, PenReader, PenSettings, discovery
from firmware_bridge.simulation import Timing, evdev_events
from firmware_bridge.simulation.events import PEN
from tests.pens.support import PATIENCE_S, assert_same_shape, scribble, wait_until

NOBODY = 65534
PATIENT = PenSettings(pause_s=600, max_duration_s=600, timeout_s=600)


def axis(code, maximum, resolution=0, minimum=0):
    return code, evdev.AbsInfo(0, minimum, maximum, 0, 0, resolution)


PEN_NODE = {
    e.EV_KEY: list(PEN.keys),
    e.EV_ABS: [axis(code, a.maximum, a.resolution, a.minimum) for code, a in PEN.axes.items()],
}
BUTTON_PAD = {e.EV_KEY: [e.BTN_0, e.BTN_STYLUS], e.EV_ABS: [axis(e.ABS_X, 1), axis(e.ABS_Y, 1)]}
KEYBOARD = {e.EV_KEY: [e.KEY_A], e.EV_ABS: [axis(e.ABS_VOLUME, 500)]}
FINGERS = {
    e.EV_KEY: [e.BTN_TOUCH],
    e.EV_ABS: [
        *(axis(code, 4000, 20) for code in (e.ABS_X, e.ABS_MT_POSITION_X)),
        *(axis(code, 4000, 40) for code in (e.ABS_Y, e.ABS_MT_POSITION_Y)),
        axis(e.ABS_MT_SLOT, 4),
        axis(e.ABS_MT_TRACKING_ID, 65535),
    ],
}


@pytest.fixture
def plug():
    plugged = []

    def plug(name="Test Pen", events=PEN_NODE, direct=False):
        properties = [e.INPUT_PROP_DIRECT if direct else e.INPUT_PROP_POINTER]
        device = evdev.UInput(events, name, vendor=0x1234, product=0x5678, input_props=properties)
        plugged.append(device)
        return device

    yield plug
    for device in plugged:
        with suppress(OSError):
            device.close()


def frame(device, **values):
    for name, value in values.items():
        device.write(e.EV_KEY if name.startswith("BTN") else e.EV_ABS, getattr(e, name), value)
    device.syn()


def draw(device, frames, **first):
    """A line to the right, of a millimetre a frame, with the pen left down."""
    frame(device, BTN_TOOL_PEN=1, BTN_TOUCH=1, ABS_X=2000, ABS_PRESSURE=900, **first)
    for step in range(1, frames):
        time.sleep(0.01)
        frame(device, ABS_X=2000 + 200 * step)


def lift(device):
    frame(device, BTN_TOUCH=0, ABS_PRESSURE=0)


def assert_captures_a_signature(reader, pen):
    written, ink = scribble(), []
    capture = reader.capture(ink.extend)
    events = evdev_events(written, Timing(rate_hz=100))
    for (t, *event), (then, *_) in zip(events, [*events[1:], events[-1]], strict=True):
        pen.write(*event)
        if then > t:
            time.sleep(then - t)
    wait_until(lambda: len(ink) == len(written))
    capture.done()
    captured = capture.future.result(PATIENCE_S)
    assert_same_shape(captured, written)
    assert captured.pressure == pytest.approx(written.pressure, abs=0.001)
    assert captured.surface == (200, 125)
    assert captured.device == "Test Pen (1234:5678)"


def test_the_pen_is_found_among_decoys(plug, capsys):
    plug("A Keyboard", KEYBOARD)
    plug("A Pad", BUTTON_PAD)
    plug("A Touchpad", FINGERS)
    plug("A Touch Screen", FINGERS, direct=True)
    with PenReader(PATIENT) as reader:
        with pytest.raises(DeviceError, match="no pen tablet is plugged in"):
            reader.require_device()
        plug()
        wait_until(lambda: reader.status.ready)
        assert reader.status.tablet.name == "Test Pen"
    for device, name in [("touch", "A Touch Screen"), ("usb:1234:5678", "Test Pen")]:
        with PenReader(PATIENT.with_device(device)) as reader:
            assert reader.require_device().name == name
    assert main(["devices", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["devices"]
    kinds = {"A Touch Screen": "touch", "A Touchpad": "pointer", "Test Pen": "pen"}
    assert {d["name"]: d["kind"] for d in listed if d["name"].startswith(("A ", "Test"))} == kinds


def test_a_whole_signature(plug):
    pen = plug()
    with PenReader(PATIENT) as reader:
        reader.require_device()
        assert_captures_a_signature(reader, pen)


def test_state_is_seeded_and_the_clock_is_monotonic(plug):
    pen, reports = plug(), []
    frame(pen, BTN_TOOL_PEN=1, ABS_Y=25 * 250)
    with PenReader(PATIENT.with_device(",pause_s=0.5"), on_reports=reports.extend) as reader:
        reader.require_device()
        capture, before = reader.capture(), time.monotonic()
        draw(pen, 10)
        lift(pen)
        signature = capture.future.result(PATIENCE_S)
    assert signature.y == pytest.approx(125 - 25)
    assert before <= reports[0].t <= time.monotonic()


def test_a_queue_overflow_voids_the_capture_and_no_more(plug):
    pen, stalled, resume, reports = plug(), threading.Event(), threading.Event(), []
    with PenReader(PATIENT, on_reports=reports.extend) as reader:
        reader.require_device()
        capture = reader.capture(lambda _: (stalled.set(), resume.wait(PATIENCE_S)))
        draw(pen, 1)
        assert stalled.wait(PATIENCE_S)
        lift(pen)  # Lost with the rest, so only asking the kernel can tell that the pen is up.
        for step in range(1500):
            frame(pen, ABS_X=3000 + step)
        resume.set()
        with pytest.raises(UnusableSignature, match="events were lost"):
            capture.future.result(PATIENCE_S)
        assert (reports[-1].tip, reports[-1].x) == (False, 4499 / 40000)
        assert_captures_a_signature(reader, pen)


def test_unplugging_and_replugging_in_mid_stroke(plug, monkeypatch):
    pen, ink, searches = plug(), [], []
    choose = discovery.choose
    monkeypatch.setattr(discovery, "choose", lambda *a: searches.append(1) or choose(*a))
    with PenReader(PATIENT.with_device(pen.device.path)) as reader:
        reader.require_device()
        capture = reader.capture(ink.extend)
        draw(pen, 5)
        wait_until(lambda: ink)
        unplugged_at = time.monotonic()
        pen.close()
        with pytest.raises(UnusableSignature, match="disconnected"):
            capture.future.result(PATIENCE_S)
        assert reader.status.state == "unplugged"
        plug("Another Pen")  # It takes the event number that the first pen had.
        time.sleep(1)
        assert not reader.status.ready
        assert len(searches) <= 7 + (time.monotonic() - unplugged_at) / 2

        pen = plug()
        wait_until(lambda: reader.status.ready)
        assert reader.status.tablet.name == "Test Pen"
        assert_captures_a_signature(reader, pen)


def test_a_pen_already_writing_when_found_gives_no_half_signature(plug):
    pen = plug()
    draw(pen, 1)
    with PenReader(PATIENT.with_device(",pause_s=0.5")) as reader:
        reader.require_device()
        capture = reader.capture()
        draw(pen, 10)
        lift(pen)
        with pytest.raises(UnusableSignature, match="began before"):
            capture.future.result(PATIENCE_S)


def test_a_pen_is_kept_from_the_desktop_whatever_its_driver_says_of_a_screen(plug):
    for direct, options, shared in ((False, "", False), (True, "", False), (True, "grab=0", True)):
        pen, reports = plug(direct=direct), []
        settings = PATIENT.with_device(options)
        desktop = evdev.InputDevice(pen.device.path)
        with closing(pen), closing(desktop), PenReader(settings, None, reports.extend) as reader:
            reader.require_device()
            draw(pen, 2)
            wait_until(reports.copy)
            assert (
                bool(select.select([desktop], [], [], 0)[0])
                == shared
                == reader.status.tablet.shared
            )


def test_a_grabbed_pen_is_reported_busy(plug):
    pen = plug(direct=True)
    pen.device.grab()
    with PenReader(PATIENT) as reader:
        with pytest.raises(DeviceError, match="holds Test Pen"):
            reader.require_device()
        pen.device.ungrab()
        wait_until(lambda: reader.status.ready)


def test_a_finger_signs_while_another_rests(plug):
    screen, ink = plug("Screen", FINGERS, direct=True), []
    # The slot and its y are set before the reader starts, and never sent again.
    frame(screen, ABS_MT_SLOT=2, ABS_MT_TRACKING_ID=7, ABS_MT_POSITION_X=9, ABS_MT_POSITION_Y=1000)
    frame(screen, ABS_MT_TRACKING_ID=-1)
    with PenReader(PATIENT.with_device("touch")) as reader:
        assert reader.require_device().shared
        capture = reader.capture(ink.extend)
        frame(screen, ABS_MT_TRACKING_ID=0, ABS_MT_POSITION_X=200)
        frame(screen, ABS_MT_SLOT=0, ABS_MT_TRACKING_ID=1, ABS_MT_POSITION_X=3000)
        for step in range(1, 11):
            time.sleep(0.01)
            frame(screen, ABS_MT_SLOT=2, ABS_MT_POSITION_X=200 + 40 * step)
        wait_until(lambda: len(ink) == 12)
        capture.done()
        signature = capture.future.result(PATIENCE_S)
    assert (len(signature.stroke_starts), np.ptp(signature.x)) == (1, pytest.approx(20))
    assert signature.y == pytest.approx(75)


def test_not_permitted_is_told_from_unplugged(plug):
    plug("A Keyboard", KEYBOARD)
    plug("A Touchpad", FINGERS)
    assert refusal_as_nobody().state == "unplugged"
    plug()
    refusal = refusal_as_nobody()
    assert refusal.state == "not-permitted"
    assert "Test Pen" in str(refusal) and "udev rules" in str(refusal)


def refusal_as_nobody():
    # What these import may not be readable by everybody.
    discovery.scan()
    Path().group()
    os.seteuid(NOBODY)
    try:
        with pytest.raises(DeviceError) as refusal:
            discovery.Finder(PATIENT).connect()
    finally:
        os.seteuid(0)
    return refusal.value
