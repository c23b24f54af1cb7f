"""ISO/IEC 19794-7 records, built here byte by byte from the standard's layout."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from firmware_bridge import UnusableSignature, parse_signature
from firmware_bridge.files.iso import write_iso
from tests.files.support import assert_holds
from tests.pens.support import scribble


def record(mask, descriptions, row_format, rows, extended=b""):
    header = b"SDI\0 10\0" + bytes.fromhex(mask + descriptions) + bytes([0, bool(extended)])
    body = b"".join(struct.pack(row_format, x + 32768, y + 32768, *rest) for x, y, *rest in rows)
    return header + len(rows).to_bytes(3) + body + extended


# As real records are: X and Y at 11,812 counts a metre, a constant 200 Hz, and force up to 512.
ROWS = [(0, 0, 128), (1181, -1181, 256), (5, 5, 0), (6, 6, 0), (2362, 0, 512)]
REAL = record("c0c0", "80eb89 80eb89 84bc80 6000000200", ">3H", ROWS)


@pytest.mark.parametrize("tail", [b"", b"\0"])
def test_a_record_like_the_real_ones(tail):
    ink = parse_signature(REAL + tail)
    mm = 1181 / 11.812
    assert_holds(ink, x=[0, mm, 2 * mm], y=[0, -mm, 0], t=[0, 0.005, 0.02], stroke_starts=[0, 2])
    assert_holds(ink, pressure=[0.25, 0.5, 1])
    assert (ink.unit, ink.device) == ("mm", None)


@pytest.mark.parametrize("extended", [b"", b"\0\x09some data"])
@pytest.mark.parametrize("switch", ["B", "H"])
def test_a_tip_switch_of_either_width_and_a_clock_that_runs_over(switch, extended):
    rows = [(1, 1, 65520, 0), (2, 2, 65530, 1), (3, 3, 194, 0), (4, 4, 204, 1)]
    # X has a mean and a deviation, and T counts milliseconds.
    ink = parse_signature(record("c120", "1880020001 00 80cfa0 00", f">3H{switch}", rows, extended))
    assert_holds(ink, x=[1, 2, 3, 4], t=[0, 0.01, 0.21, 0.22], stroke_starts=[0, 2])
    assert ink.unit == "device"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"SDI\x00020\0" + REAL[8:], "is ISO/IEC 19794-7:2014"),
        (b"SDI\x00030\0" + REAL[8:], "is ISO/IEC 19794-7:2021"),
        (b"SCD\x00020\0" + REAL[8:], "compression format"),
        (b"\x5f\x2e\x04\x80\x81\x82\x83", "compact format"),
        (b"<SignatureSignTimeSeries/>", "XML encoding"),
        (REAL[:14], "cut short"),
        (REAL[:-1], "promises 5 samples"),
        (REAL + bytes(6), "promises 5 samples"),
        (record("c000", "0000", ">2H", [(1, 1), (2, 2)]), "--rate"),
    ],
)
def test_other_editions_and_damaged_records_are_named(data, cause):
    with pytest.raises(UnusableSignature, match=cause):
        parse_signature(data)


@pytest.mark.parametrize("has_pressure", [True, False])
@pytest.mark.parametrize(("size", "lift_s"), [(1, 0.15), (100, 40)])
def test_a_written_record_reads_back(has_pressure, size, lift_s):
    ink = scribble(strokes=3, lift_s=lift_s)
    x = np.arange(len(ink)) / 2 * size
    pressure = ink.pressure if has_pressure else None
    ink = replace(ink, x=x, y=-x / 2, pressure=pressure, tilt=np.column_stack([x, -x]) / size)
    again = parse_signature(write_iso(ink))
    assert_holds(again, t=ink.t, x=ink.x, stroke_starts=ink.stroke_starts, tilt=ink.tilt)
    assert again.y == pytest.approx(ink.y - ink.y.min(), abs=0.011)
    assert (
        again.pressure is None
        if pressure is None
        else np.allclose(again.pressure, pressure, atol=1e-4)
    )
