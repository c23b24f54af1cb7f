"""Rows of numbers with no headings: SVC2004 and its imitations, SUSIG and SigComp."""

import re
from contextlib import suppress

import numpy as np

from firmware_bridge.channels import tilt_from_angles, unit_pressure
from firmware_bridge.clock import PAUSE_S, fixed_rate_times
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files import lifts
from firmware_bridge.files.columns import MAX_NUMBER, is_number, numbers, short_lines
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.tables import table_signature
from firmware_bridge.files.timing import checked_rate
from firmware_bridge.signature import Floats, Signature

CORPUS_RATE_HZ = 100.0
# A file in SVC2004's layout whose stamps stray further from that rate came from another tablet.
RATE_TOLERANCE = 0.15
SIGCOMP_RATE_HZ = 200.0
# All three corpora count pressure in ten bits, except SUSIG's visual part, which reaches a quarter
# of that. No file says which part it is from, and a scale guessed for each file would not compare.
FULL_PRESSURE = 1023
# SUSIG's recorder counted microseconds in 32 bits.
SUSIG_WRAP_MS = 2**32 / 1000

HEADER_CHARACTERS = 2000
_NUMBER = r"[-+.\d][-+.,\deE]{0,30}"
# A line with only the count, or none, then a row of at least three numbers.
ROWS_START = re.compile(
    rf"^(?:[ \t]*(\d{{1,9}})[ \t]*\n\s*)?(?=[ \t]*{_NUMBER}(?:[ \t]+{_NUMBER}){{2,}}[ \t]*$)",
    re.MULTILINE,
)
SUSIG_START = re.compile(r"^[ \t]*DataSize:[ \t]*(\d{1,9})", re.MULTILINE | re.IGNORECASE)


def read_rows(text: str, start: re.Match[str], hints: Hints) -> tuple[Signature, str]:
    """Read rows of `x y time status`, with azimuth, altitude and pressure or without.

    Return the ink and the name of its format. Raises UnusableSignature.
    """
    is_counted = start[1] is not None
    table = _table_after(text, start, widths=(4, 7) if is_counted else (3, 4, 7))
    if table.shape[1] == 3:
        table = _untimed(table)
    x, y, clock, status = table.T[:4]
    # The status's lowest bit is the tip, and the others are the barrel's buttons, unless it
    # counts from 1.
    counts_from_one = status.min() == 1 and 2 in status
    columns = {"x": x, "y": y, "t": clock, "status": status if counts_from_one else status % 2}
    if not _is_status(status):
        raise UnusableSignature(
            "the fourth column is not a pen's status; add a header line that names the columns"
        )
    if table.shape[1] == 7:
        azimuth, altitude, columns["pressure"] = table.T[4:]
        tenths = 10 if np.abs(altitude).max() > 90 else 1
        columns["tilt_x"], columns["tilt_y"] = tilt_from_angles(
            azimuth / tenths, altitude / tenths
        ).T
    if is_counted and _is_svc2004(columns, status == 0, hints):
        return _svc2004(columns), "SVC2004"
    # Pen angles and a count line come from tablets' programs, and bare rows from phones'.
    from_tablet = is_counted or "pressure" in columns
    return hints.upright(table_signature(columns, hints), "up" if from_tablet else "down"), "rows"


def _is_status(column: Floats) -> bool:
    """It holds three bits, and does not count up slowly as the numbers of strokes do."""
    counts_up = np.ptp(column) > 1 and len(column) > 8 and np.isin(np.diff(column), (0, 1)).all()
    return bool((column == column.clip(0, 7).round()).all() and not counts_up)


def _untimed(table: Floats) -> Floats:
    """Rows of `x y status`, given a clock that stands still."""
    if not np.isin(table[:, 2], (0, 1)).all():
        raise UnusableSignature(
            "the third column could be time or pressure; add a header line that names the columns,"
            " or end the name of a SigComp file in .hwr"
        )
    return np.insert(table, 2, 0, axis=1)


def _is_svc2004(columns: dict[str, Floats], zero: lifts.Flags, hints: Hints) -> bool:
    """In that corpus every row is ink, 0 starts a stroke, and the rows come at 100 Hz."""
    steps = np.diff(columns["t"]) / 1000
    steps = steps[~zero[1:] & (np.abs(steps) <= PAUSE_S)]
    expected = len(steps) / CORPUS_RATE_HZ
    if abs(steps.sum() - expected) > RATE_TOLERANCE * expected + PAUSE_S / 2:
        return False
    if not zero.any():
        return bool(columns["status"][0] == 0)
    stamps, pressure = columns["t"] / 1000, columns.get("pressure")
    return (hints.zero_flag or lifts.meaning_of_zero(zero, stamps, pressure)) == "start"


def _svc2004(columns: dict[str, Floats]) -> Signature:
    starts = lifts.starts_where(columns["status"][1:] == 0)
    t = fixed_rate_times(np.diff(columns["t"]) / 1000, starts, CORPUS_RATE_HZ)
    pressure = tilt = None
    if "pressure" in columns:
        pressure = unit_pressure(columns["pressure"], FULL_PRESSURE)
        tilt = np.column_stack([columns["tilt_x"], columns["tilt_y"]])
    x, y = columns["x"], columns["y"]
    return Signature(t, x, y, starts, pressure=pressure, tilt=tilt, device="SVC2004")


def read_susig(text: str, start: re.Match[str]) -> Signature:
    x, y, t_ms, counts, ends = _table_after(text, start, widths=(5,)).T
    starts = lifts.starts_where(ends[:-1] == 1)
    steps_ms = np.diff(t_ms)
    steps_ms -= SUSIG_WRAP_MS * np.round(steps_ms / SUSIG_WRAP_MS)
    t = fixed_rate_times(steps_ms / 1000, starts, CORPUS_RATE_HZ)
    pressure = unit_pressure(counts, FULL_PRESSURE)
    return Signature(t, x, -y, starts, pressure=pressure, device="SUSIG")


def read_hwr(text: str, hints: Hints) -> Signature:
    """SigComp 2009 (a `name count` line, five columns) and 2011 (no header, three columns)."""
    first, _, rest = text.lstrip().partition("\n")
    title = first[:HEADER_CHARACTERS].split()
    is_counted = len(title) == 2 and is_number(title[1])
    skipped = len(text) - len(rest) if is_counted else 0
    table = _table(text, skipped, widths=(3, 5))
    if is_counted and len(table) < float(title[1]):
        raise _miscounted(float(title[1]), len(table))
    # Rows with a pressure below -1 are markers, and take no time.
    points = table[table[:, 2] >= -1]
    rows, starts = lifts.ink_between_hover(points[:, 2] > 0)
    x, y, counts = points[rows].T[:3]
    t = (rows - rows[0]) / checked_rate(SIGCOMP_RATE_HZ if hints.rate_hz is None else hints.rate_hz)
    device = "SigComp2009" if table.shape[1] == 5 else "SigComp2011"
    return Signature(t, x, y, starts, pressure=unit_pressure(counts, FULL_PRESSURE), device=device)


def _table_after(text: str, start: re.Match[str], widths: tuple[int, ...]) -> Floats:
    table = _table(text, start.end(), widths)
    # Some programs write the index of the last row in place of the count.
    if start[1] and len(table) - int(start[1]) not in (0, 1):
        raise _miscounted(int(start[1]), len(table))
    return table


def _miscounted(promised: float, found: int) -> UnusableSignature:
    return UnusableSignature(
        f"the header promises {promised:.0f} points but {found} follow; the file is cut or altered"
    )


def _table(text: str, skipped: int, widths: tuple[int, ...]) -> Floats:
    """The numbers after the first `skipped` characters, in the nearest of the allowed widths."""
    first_line = text.count("\n", 0, skipped) + 1
    body = short_lines(text[skipped:], first_line)
    with suppress(ValueError):
        table = np.loadtxt(body, comments=None, ndmin=2) if any(map(str.strip, body)) else None
        if table is not None and table.shape[1] in widths and (np.abs(table) < MAX_NUMBER).all():
            return table
    # Slowly now, to name the line at fault.
    rows, lines, width = [], [], 0
    for number, line in enumerate(body, first_line):
        if row := line.split():
            width = width or min(widths, key=lambda allowed: abs(allowed - len(row)))
            if len(row) != width:
                raise UnusableSignature(f"line {number} has {len(row)} values where {width} belong")
            rows += row
            lines.append(number)
    return numbers(rows, lines).reshape(-1, width)
