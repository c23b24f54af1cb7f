"""The reports here follow the protocols' tables, and not the simulators. Two are a real Topaz's."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge import UnusableSignature
from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.pen import DeviceError, Interruption
from firmware_bridge.simulation import Timing
from firmware_bridge.simulation.firmware import HID_FIRMWARE
from firmware_bridge.wire import stu, topaz
from tests.pens.support import assert_same_shape, scribble


def stu_540():
    return stu.StuDecoder("056a:00a8", [10800, 6480, 1023], 2540)


def decoded(decoder, *reports, now=0.0):
    return [found for report in reports for found in decoder.decode(bytes.fromhex(report), now)]


@pytest.mark.parametrize("report", ["01 9155 1518 0654", "30 9155 1518 0654 ffff"])
def test_an_stu_report_without_a_clock(report):
    assert decoded(stu_540(), report, now=7) == [(7, 0.5, 0.25, True, 341 / 1023, 0, 0)]


def test_an_stus_side_switches_hover_and_absence_leave_no_ink():
    samples = decoded(stu_540(), "01 e000 1518 0654", "01 1200 0000 0000", "03 0000 0000 0000")
    assert [sample[1:4] for sample in samples] == [(0.5, 0.25, False)] * 2


def test_an_stus_clock_is_followed_across_its_wrap_but_not_across_a_long_silence():
    decoder = stu_540()
    early = decoded(decoder, "34 9100 0001 0001 fffd ffff", "34 8000 0002 0002 0002 0000", now=100)
    late = decoded(decoder, "34 9100 0003 0003 0007 1234", now=300)
    assert [sample.t for sample in early + late] == pytest.approx([100, 100.005, 300.005])


@pytest.mark.parametrize(("sequence", "lost"), [("0005", False), ("0006", True)])
def test_a_gap_in_an_stus_sequence_is_a_loss(sequence, lost):
    reports = decoded(
        stu_540(), "34 9100 0001 0001 0000 0001", f"34 9100 0002 0002 0019 {sequence}"
    )
    assert (Interruption.LOST in reports) == lost


class OldStu:
    usb_id = "056a:00a1"

    def __init__(self, capability):
        self.get_feature = lambda *_: bytes.fromhex(capability)


def test_an_old_stu_states_no_size_and_a_blank_one_is_refused():
    tablet = stu.handshake(OldStu("09 2800 1e00 01ff 0280 01e0")).tablet
    assert (tablet.width, tablet.height, tablet.unit) == (10240, 7680, "device")
    assert stu.handshake(OldStu("09")) is None


@pytest.mark.parametrize(
    "reports",
    [
        ["05 c1 62 07 0b 04 08 4c", "05 80 44 08 77 04 08 4c"],
        ["23 c1 62 07 ff ff ff ff", "00 c1 01 01 01 01 01 01", "27 0b 04 80 44 08 77 04"],
    ],
    ids=["as captured", "spanning reports"],
)
def test_topaz_reports(reports):
    at = (994 / 4095, 523 / 4095)
    assert [s[1:4] for s in decoded(topaz.HidDecoder(), *reports)] == [(*at, True), (*at, False)]


@pytest.mark.parametrize("pad", HID_FIRMWARE)
def test_a_signature_survives_jitter_and_clumps(pad):
    written = scribble()
    captured = HID_FIRMWARE[pad]().captured(written, Timing(200, jitter_s=0.004, clump_s=0.016))
    assert_same_shape(captured, written)
    assert captured.duration_s == pytest.approx(written.duration_s, abs=0.015)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pad", ["stu", "topaz-hid"])
@given(st.lists(st.tuples(st.sampled_from(b"\x01\x05\x30\x34"), st.binary(max_size=12))))
def test_any_reports_give_a_signature_or_a_refusal(pad, reports):
    decoder = HID_FIRMWARE[pad]().decoder()
    with suppress(DeviceError, UnusableSignature):
        data = [bytes([first, *rest]) for first, rest in reports]
        found = [r for t, report in enumerate(data) for r in decoder.decode(report, t / 100)]
        assert len(all_ink(decoder.tablet, found)) > 0
