"""The text formats of the research corpora: SVC2004, SUSIG and SigComp."""

import re

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.channels import tilt_from_angles, unit_pressure
from firmware_bridge.clock import fixed_rate_times
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import (
    ink_rows,
    is_number,
    numbers,
    starts_where,
)
from firmware_bridge.files.timing import checked_rate
from firmware_bridge.signature import Floats, Signature

CORPUS_RATE_HZ = 100.0
SIGCOMP_RATE_HZ = 200.0
# All three corpora count pressure in ten bits, except SUSIG's visual part, which reaches a quarter
# of that. No file says which part it is from, and a scale guessed for each file would not compare.
FULL_PRESSURE = 1023
# SUSIG's recorder counted microseconds in 32 bits.
SUSIG_WRAP_MS = 2**32 / 1000

HEADER_CHARACTERS = 2000
# A line with only the count, then a row of 4 or 7 numbers.
SVC_START = re.compile(r"^[ \t]*(\d{1,9})[ \t]*\n\s*(?=(?:[-+.\d]+[ \t]+){3}[-+.\d])", re.MULTILINE)
SUSIG_START = re.compile(r"^[ \t]*DataSize:[ \t]*(\d{1,9})", re.MULTILINE | re.IGNORECASE)


def read_svc(text: str) -> Signature:
    table = _counted_table(text, SVC_START, widths=(4, 7))
    x, y, t_ms, button = table.T[:4]
    starts = starts_where(button[1:] % 2 == 0)
    t = _corpus_times(np.diff(t_ms), starts)
    if table.shape[1] == 4:
        return Signature(t, x, y, starts, device="SVC2004")
    azimuth, altitude, pressure = table.T[4:]
    tilt = tilt_from_angles(azimuth / 10, altitude / 10)
    return Signature(
        t, x, y, starts, "device", unit_pressure(pressure, FULL_PRESSURE), tilt, device="SVC2004"
    )


def read_susig(text: str) -> Signature:
    x, y, t_ms, pressure, ends = _counted_table(text, SUSIG_START, widths=(5,)).T
    starts = starts_where(ends[:-1] == 1)
    steps_ms = np.diff(t_ms)
    steps_ms -= SUSIG_WRAP_MS * np.round(steps_ms / SUSIG_WRAP_MS)
    return Signature(
        _corpus_times(steps_ms, starts),
        x,
        -y,
        starts,
        "device",
        unit_pressure(pressure, FULL_PRESSURE),
        device="SUSIG",
    )


def read_hwr(text: str, rate_hz: float | None) -> Signature:
    """SigComp 2009 (a `name count` line, five columns) and 2011 (no header, three columns)."""
    rows, lines = _rows(text, first_line=1)
    count = None
    if rows and len(rows[0]) == 2 and is_number(rows[0][1]):
        count = float(rows[0][1])
        rows, lines = rows[1:], lines[1:]
    table = _table(rows, lines, widths=(3, 5))
    # Rows with a pressure below -1 are markers, and take no time.
    points = table[table[:, 2] >= -1]
    if count is not None and len(table) < count:
        raise _miscounted(count, len(table))
    ink, starts = ink_rows(points[:, 2] > 0)
    x, y, pressure = points[ink].T[:3]
    t = (ink - ink[0]) / checked_rate(SIGCOMP_RATE_HZ if rate_hz is None else rate_hz)
    device = "SigComp2009" if table.shape[1] == 5 else "SigComp2011"
    return Signature(
        t, x, y, starts, "device", unit_pressure(pressure, FULL_PRESSURE), device=device
    )


def _corpus_times(steps_ms: Floats, starts: NDArray[np.intp]) -> Floats:
    return fixed_rate_times(steps_ms / 1000, starts, CORPUS_RATE_HZ)


def _counted_table(text: str, start: re.Pattern[str], widths: tuple[int, ...]) -> Floats:
    header = start.search(text)
    if header is None:
        raise UnusableSignature("the line that counts the points is missing")
    first_line = text.count("\n", 0, header.end()) + 1
    table = _table(*_rows(text[header.end() :], first_line), widths)
    if len(table) != int(header[1]):
        raise _miscounted(int(header[1]), len(table))
    return table


def _miscounted(promised: float, found: int) -> UnusableSignature:
    return UnusableSignature(
        f"the header promises {promised:.0f} points but {found} follow; the file is cut or altered"
    )


def _rows(text: str, first_line: int) -> tuple[list[list[str]], list[int]]:
    split = [line.split() for line in text.split("\n")]
    return [row for row in split if row], [n for n, row in enumerate(split, first_line) if row]


def _table(rows: list[list[str]], lines: list[int], widths: tuple[int, ...]) -> Floats:
    found = len(rows[0]) if rows else 0
    return numbers(rows, lines, min(widths, key=lambda width: abs(width - found)))
