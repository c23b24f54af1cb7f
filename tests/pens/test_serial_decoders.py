"""The packets here were worked out from the protocols' tables, and not by the simulators."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge import UnusableSignature
from firmware_bridge.capture import PenSettings
from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.pen import DeviceError, Interruption, Sample
from firmware_bridge.simulation import Timing, through_serial
from firmware_bridge.simulation.firmware import FIRMWARE
from firmware_bridge.wire.isdv4 import Isdv4Decoder
from firmware_bridge.wire.line import LineDecoder
from firmware_bridge.wire.topaz import SevenBitDecoder, TopazDecoder
from firmware_bridge.wire.wacom4 import Wacom4Decoder, model_of
from tests.pens.support import assert_same_shape, scribble


def decoded(decoder, packets):
    data = bytes.fromhex(packets) if isinstance(packets, str) else packets
    return [r[1:5] if isinstance(r, Sample) else r for r in decoder.decode(data, 0)]


def test_isdv4_packet():
    # x 12345 = 24*512 + 14*4 + 1; y 6790 = 13*512 + 33*4 + 2; pressure 700 = 5*128 + 60.
    pen = (12345 / 26312, 6790 / 16520, True, 700 / 1023)
    assert decoded(Isdv4Decoder(26312, 16520, 1023), "a1 18 0e 0d 21 3c 35 00 00") == [pen]


def test_isdv4_tells_the_eraser_from_the_second_button():
    flags = ["a4", "a5", "80", "a0", "a5"]
    samples = decoded(Isdv4Decoder(9999, 9999, 255), "".join(f + "01" * 8 for f in flags))
    assert [tip for _, _, tip, _ in samples] == [False, False, False, False, True]


@pytest.mark.parametrize("other", ["91" + "05" * 4, "91" + "05" * 6, "93" + "05" * 12, "05 05"])
def test_isdv4_skips_touch_packets_and_padding(other):
    samples = decoded(Isdv4Decoder(9999, 9999, 255), ("a1 01 00 01 00 10 00 00 00" + other) * 99)
    assert samples == [(512 / 9999, 512 / 9999, True, 16 / 255)] * 99


@pytest.mark.parametrize(
    ("name", "rom", "packet", "pressure"),
    [
        ("UD-1212", (1, 4), "e9 1c 20 08 0d 0d 40", 0),
        ("UD-1212", (1, 4), "e9 1c 20 08 0d 0d 00", 128 / 255),
        ("UD-1212", (1, 4), "e9 1c 20 0c 0d 0d 3f", 1),
        ("UD-1212", (1, 2), "e9 1c 20 0c 0d 0d 41", 1 / 127),
        ("PL-550", (2, 0), "ed 1c 20 08 0d 0d 41", 5 / 511),
        ("ET-0405", (1, 0), "e9 1c 20 2c 0d 0d 41", 6 / 511),  # Button 4 is not its eraser.
    ],
)
def test_wacom4_packet(name, rom, packet, pressure):
    # x 20000 = 16384 + 28*128 + 32; y 1677 = 13*128 + 13, where 13 is a carriage return.
    decoder = Wacom4Decoder(name, model_of(name, rom), (30480, 30480))
    assert decoded(decoder, packet) == [(20000 / 30480, 1677 / 30480, True, pressure)]


@pytest.mark.parametrize(
    "packet", ["e8 00 00 28 00 00 00", "c8 00 00 08 00 00 00", "a8 00 00 08 00 00 00"]
)
def test_wacom4_eraser_puck_and_absent_pen_leave_no_ink(packet):
    decoder = Wacom4Decoder("UD", model_of("UD", (1, 4)), (100, 100))
    assert decoded(decoder, packet) == [(0, 0, False, 0)]


def test_topaz_packet():
    # Low byte first: x 2250 = 74 + 17*128; y 700 = 60 + 5*128.
    at = (2250 / 4095, 700 / 4095)
    packets = "c1 4a 11 3c 05  c5 4a 71 3c 05  d0 4a 11 3c 05"
    assert decoded(TopazDecoder(), packets) == [(*at, True, 0), (*at, True, 0), (*at, False, 0)]


def test_topaz_identity_reply_pressure_and_invalid_packets_are_no_positions():
    others = "c9 10 01 22 03  cd 01 02 03 04  dd 00 00 7f 03  c1 7f 1f 7f 1f"
    assert decoded(TopazDecoder(), others * 50) == []
    lifted = decoded(TopazDecoder(), "c1 4a 11 3c 05  c0 7f 1f 7f 1f")[1]
    assert lifted == (2250 / 4095, 700 / 4095, False, 0)


def test_topaz_packet_in_seven_bits():
    # Six bits a byte: x 2250 = 10 + 35*64; y 700 = 60 + 10*64. Then pressure, and hover.
    at = (2250 / 4095, 700 / 4095)
    packets = "35 4a 63 7c 4a  3d 40 40 7f 43  34 4a 63 7c 4a"
    assert decoded(SevenBitDecoder(), packets) == [(*at, True, 0), (*at, False, 0)]


@pytest.mark.parametrize(
    ("size", "diameter_mm"),
    [("", 24.8), ("width_mm=110,height_mm=35", 24.8), ("width_mm=378,height_mm=378", 36.9)],
)
def test_a_circle_on_a_topaz_stays_round(size, diameter_mm):
    turn = np.linspace(0, 2 * np.pi, 101)
    counts = np.round([1400 + 200 * np.cos(turn), 650 + 200 * np.sin(turn)]).astype(int).T
    decoder = TopazDecoder()
    packets = [bytes([0xC1, x % 128, x // 128, y % 128, y // 128]) for x, y in counts]
    reports = [r for n, packet in enumerate(packets) for r in decoder.decode(packet, n / 100)]
    circle = all_ink(decoder.tablet, reports, PenSettings().with_device(size))
    assert (np.ptp(circle.x), np.ptp(circle.y)) == pytest.approx([diameter_mm] * 2, abs=0.05)


def test_line_protocol():
    # Spaces come in pairs and cancel, as do repeated digits: 31^32^33^34^35 = 31.
    lines = b"# hello\n1 2 3 4 5*31\r\n1 2 3 4 6*31\n9 2 3 4 5*39\n"
    sample = (0.3, 0.2, True, 0.1)
    assert decoded(LineDecoder(10, 20, 50, 0, 0), lines) == [sample, Interruption.LOST, sample]


def test_line_protocol_counters_wrap():
    lines = b"255 4294967295 0 0 0*0F\n0 7999 0 0 0*0E\n"
    assert [sample.t for sample in LineDecoder(9, 9, 9, 0, 0).decode(lines, 0)] == [0, 0.008]


@pytest.mark.parametrize("protocol", FIRMWARE)
def test_a_signature_survives_jitter_and_clumps(protocol):
    written = scribble()
    captured = through_serial(written, protocol, Timing(200, jitter_s=0.004, clump_s=0.016))
    assert_same_shape(captured, written)
    assert captured.duration_s == pytest.approx(written.duration_s, abs=0.015)


@pytest.mark.parametrize("protocol", FIRMWARE)
@given(size=st.integers(1, 40))
def test_how_bytes_are_split_makes_no_difference(protocol, size):
    firmware = FIRMWARE[protocol]()
    data = b"".join(packet for _, packet in firmware.packets(scribble(1, 0.05), Timing(100)))
    decoder = firmware.decoder()
    pieces = [s for at in range(0, len(data), size) for s in decoded(decoder, data[at : at + size])]
    assert pieces == decoded(firmware.decoder(), data) and len(pieces) >= 14


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("protocol", FIRMWARE)
@given(noise=st.lists(st.binary(max_size=100), max_size=8))
def test_any_bytes_are_survived_and_sync_returns(protocol, noise):
    firmware = FIRMWARE[protocol]()
    decoder, reports = firmware.decoder(), []
    with suppress(DeviceError, UnusableSignature):
        for t, chunk in enumerate(noise):
            reports += decoder.decode(chunk, t / 100)
            good = b"".join(firmware.packet(Sample(t, 0.5, 0.5, True, 1)) for _ in range(2))
            reports += decoder.decode(good, t / 100)
            assert reports[-1].tip and 0.2 < reports[-1].y <= 0.5
        all_ink(decoder.tablet, reports)
