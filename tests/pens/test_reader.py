"""The real reader and pyserial, on a pty with a simulated pad at its other end."""

import asyncio
import os
import random
import termios
from contextlib import contextmanager

import numpy as np
import pytest

from firmware_bridge import UnusableSignature
from firmware_bridge.capture import (
    CaptureCancelled,
    CaptureTimeout,
    DeviceError,
    PenReader,
    PenSettings,
    capture_signature,
)
from firmware_bridge.pen import Sample
from firmware_bridge.simulation import SimulatedPad, Timing
from firmware_bridge.simulation.firmware import FIRMWARE
from tests.pens.support import PATIENCE_S, assert_same_shape, scribble, wait_until

WRITTEN = scribble()


@contextmanager
def connected(protocol="line", baud=None, options="", on_status=None):
    with SimulatedPad(protocol, baud) as pad:
        device = f"{pad.device},pause_s=600{options}"
        with PenReader(PenSettings().with_device(device), on_status) as reader:
            wait_until(lambda: reader.status.ready and pad.streaming)
            yield pad, reader


def signed(pad, reader, spoil=lambda number, packet: [packet]):
    """Sends WRITTEN a packet at a time; `spoil` says in which pieces."""
    ink = []
    capture = reader.capture(ink.extend)
    for number, (_, packet) in enumerate(pad.firmware.packets(WRITTEN, Timing(100))):
        for piece in spoil(number, packet):
            pad.send(piece, then_wait_s=0.01 * len(piece) / len(packet))
    wait_until(lambda: len(ink) >= len(WRITTEN) - 3)
    capture.done()
    return capture.future.result(PATIENCE_S)


def start_a_stroke(pad, reader):
    ink = []
    capture = reader.capture(ink.extend)
    pad.send(pad.firmware.packet(Sample(0, 0.5, 0.5, True, 0.5)))
    wait_until(lambda: ink)
    assert capture.has_ink
    return capture


@pytest.mark.parametrize("protocol", FIRMWARE)
def test_split_packets_noise_and_a_hang_up(protocol):
    def spoil(number, packet):
        if number == 15:
            return [packet[:3]]
        return [b"\x05" * (number == 60) + packet[:2], packet[2:]]

    with connected(protocol) as (pad, reader):
        assert_same_shape(signed(pad, reader, spoil), WRITTEN)

        capture = start_a_stroke(pad, reader)
        pad.unplug()
        with pytest.raises(UnusableSignature, match="disconnected"):
            capture.future.result(PATIENCE_S)
        assert reader.status.state == "unplugged"

        pad.plug()
        wait_until(lambda: reader.status.ready and pad.streaming)
        assert_same_shape(signed(pad, reader), WRITTEN)


@pytest.mark.parametrize("protocol", FIRMWARE)
def test_a_flood_of_noise_voids_the_capture_and_repeats_the_handshake(protocol):
    statuses = []
    with connected(protocol, on_status=statuses.append) as (pad, reader):
        capture = start_a_stroke(pad, reader)
        pad.send(random.Random(1).randbytes(3900))
        with pytest.raises(UnusableSignature):
            capture.future.result(PATIENCE_S)
        wait_until(lambda: len(statuses) > 2 and statuses[-1].ready)
        assert statuses[1].state == "faulty" and "serial console" in statuses[1].message


@pytest.mark.parametrize("protocol", FIRMWARE)
def test_a_wrong_baud_rate_is_reported(protocol):
    statuses = []
    pad = SimulatedPad(protocol, 4800)
    with pad, PenReader(PenSettings(device=pad.device), statuses.append):
        wait_until(lambda: statuses)
        pad.sign(scribble(4), paced=False)  # A Topaz has no handshake to fail.
        wait_until(lambda: any(status.state == "faulty" for status in statuses))
    assert "baud" in next(status.message for status in statuses if not status.ready)


def test_isdv4_finds_its_rate_and_stops_the_pen_before_asking():
    with connected("isdv4", baud=38400) as (pad, reader):
        assert pad.heard.endswith(b"0**1")
        assert (reader.status.tablet.width, reader.status.tablet.height) == (200, 125)


def test_an_isdv4_reply_that_parses_but_is_nonsense_is_refused():
    with SimulatedPad("isdv4") as pad:
        pad.firmware.replies = {b"*": bytes.fromhex("c0 00 1e 7f 00 00 00 00 00 00 00")}
        with pytest.raises(DeviceError, match="no isdv4 pad answers"):
            capture_signature(PenSettings(device=pad.device, baud=19200))


def without_taking_control(path, flags):
    return os.open(path, flags | os.O_NOCTTY)


def test_a_penpartner_that_ends_no_reply_is_set_up_its_own_way():
    with SimulatedPad("wacom4") as pad:
        pad.firmware.replies = {b"~#": b"~#CT-0405-R00 V1.3-6", b"~C\r": b"~C5040,3780\r"}
        with PenReader(PenSettings(device=pad.device)) as reader:
            wait_until(lambda: reader.status.ready and pad.streaming)
            assert reader.status.tablet.width == pytest.approx(128.016)
            with open(pad.device.partition(":")[2], "rb", opener=without_taking_control) as port:
                assert termios.tcgetattr(port)[2] & termios.CRTSCTS
        assert pad.heard.endswith(b"\r$\r#" * 3 + b"SP\r~#~C\rPH1\rST\r")


def test_a_protocol_v_tablet_is_refused_by_name():
    with SimulatedPad("wacom4") as pad:
        pad.firmware.replies = {b"~#": b"~#GD-0608-R00,V1.2-7\r"}
        with pytest.raises(DeviceError, match="GD-0608-R00 is an Intuos, which speaks protocol V"):
            capture_signature(PenSettings(device=pad.device))


@pytest.mark.parametrize(
    ("options", "odd", "data_bits"),
    [("", True, 8), (",data_bits=7", True, 7), (",parity=none", False, 8)],
)
def test_a_topaz_port_has_odd_parity_unless_told(options, odd, data_bits, monkeypatch):
    asked, set_attributes = [], termios.tcsetattr  # A pty forgets what it is asked.
    monkeypatch.setattr(
        termios, "tcsetattr", lambda *a: asked.append(a[2][2]) or set_attributes(*a)
    )
    with connected("topaz", options=options):
        parity = termios.PARENB | termios.PARODD
        assert asked[-1] & parity == parity * odd
        assert asked[-1] & termios.CSIZE == getattr(termios, f"CS{data_bits}")


def test_a_serial_pad_names_its_model_only_if_it_or_the_settings_can():
    for protocol, options, model in [
        ("wacom4", "", "Wacom UD-0608-R00"),
        ("line", "", None),
        ("line", ",model=Branch pad 2", "Branch pad 2"),
    ]:
        with connected(protocol, options=options) as (pad, reader):
            capture = start_a_stroke(pad, reader)
            capture.done()
            assert capture.future.result(PATIENCE_S).device == model


def test_a_newer_line_protocol_is_refused_by_name():
    with SimulatedPad("line") as pad:
        pad.firmware.replies = {b"?\n": b"PENPROOF 2 anything\n"}
        with pytest.raises(DeviceError, match="line protocol 2"):
            capture_signature(PenSettings(device=pad.device))


def test_a_configured_rate_is_used():
    with connected("topaz", baud=115200, options=",baud=115200") as (pad, reader):
        assert_same_shape(signed(pad, reader), WRITTEN)


def test_a_missing_wrong_or_busy_port_is_told_apart(tmp_path):
    (tmp_path / "file").touch()
    with connected() as (pad, _):
        paths = {"unplugged": tmp_path / "gone", "unsupported": tmp_path / "file", "busy": pad.path}
        for state, path in paths.items():
            with pytest.raises(DeviceError) as refusal:
                capture_signature(PenSettings(device=f"line:{path}"))
            assert refusal.value.state == state


def test_the_reader_still_hears_after_many_cancels_and_time_outs():
    async def abandoned(capture):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(capture.future), 0.001)

    with connected() as (pad, reader):
        for _ in range(50):
            with pytest.raises(CaptureTimeout):
                reader.capture(timeout_s=0.001).result()
            (capture := reader.capture()).cancel()
            with pytest.raises(CaptureCancelled):
                capture.result()
            asyncio.run(abandoned(reader.capture()))
        assert_same_shape(signed(pad, reader), WRITTEN)
        waiting = reader.capture()
        assert reader.alive and not waiting.has_ink
    assert not reader.alive
    for capture in (waiting, reader.capture()):
        with pytest.raises(CaptureCancelled):
            capture.result()


def test_clear_done_and_live_ink():
    with connected() as (pad, reader):
        (capture := reader.capture()).done()
        with pytest.raises(UnusableSignature, match="no ink"):
            capture.result()
        ink = []
        capture = reader.capture(ink.extend)
        pad.sign(scribble(1), paced=False, timing=Timing(100))
        wait_until(lambda: len(ink) == 30)
        capture.clear()
        ink.clear()
        pad.sign(WRITTEN, paced=False, timing=Timing(100))
        wait_until(lambda: len(ink) == 60)
        capture.done()
        signature = capture.result()
    assert signature.t == pytest.approx(WRITTEN.t, abs=1e-5)
    assert np.flatnonzero([point.starts_stroke for point in ink]).tolist() == [0, 30]
    assert [125 * (1 - point.y) for point in ink] == pytest.approx(signature.y)


def test_a_capture_waits_for_an_absent_pad_or_times_out():
    with connected() as (pad, reader):
        pad.unplug()
        wait_until(lambda: not reader.status.ready)
        with pytest.raises(CaptureTimeout):
            reader.capture(timeout_s=0.01).result()
        ink = []
        reader.capture(ink.extend)
        pad.plug()
        wait_until(lambda: reader.status.ready)
        pad.sign(WRITTEN, paced=False)
        wait_until(lambda: ink)


def test_a_failing_callback_ends_only_its_own_capture():
    with connected() as (pad, reader):
        failing = reader.capture(lambda _: 1 / 0)
        assert_same_shape(signed(pad, reader), WRITTEN)
        with pytest.raises(ZeroDivisionError):
            failing.result()
