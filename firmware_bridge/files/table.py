"""Penproof's own CSV: a header of channel names, which carry the units, then a row a sample."""

import csv
import io
from collections.abc import Set
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.channels import unit_pressure
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import ink_rows, starts_where
from firmware_bridge.files.sheets import Header, as_text, find_header, read_columns, read_label
from firmware_bridge.files.timing import checked_rate, sample_times
from firmware_bridge.signature import Floats, Signature

SECONDS_PER = {"t_s": 1.0, "time_s": 1.0, "t_ms": 0.001, "time_ms": 0.001}
UNITLESS_TIMES = ("t", "time", "timestamp")
# No pen takes this many seconds over a sample, and every pen takes about this many milliseconds.
STEP_MS = (2, 100)
DEVICE_COLUMN = "device_model"
POSITIONS = (("x_mm", "y_mm"), ("x", "y"))
CHANNELS = {
    *SECONDS_PER,
    *UNITLESS_TIMES,
    *(name for pair in POSITIONS for name in pair),
    *("stroke", "pen_down", "pressure", "tilt_x", "tilt_y"),
}


def write_csv(signature: Signature) -> bytes:
    unit = "_mm" if signature.unit == "mm" else ""
    columns = {
        "t_s": signature.t,
        f"x{unit}": signature.x,
        f"y{unit}": signature.y,
        "stroke": np.searchsorted(signature.stroke_starts, np.arange(len(signature)), "right"),
    }
    if signature.pressure is not None:
        columns["pressure"] = signature.pressure
    if signature.tilt is not None:
        columns["tilt_x"], columns["tilt_y"] = signature.tilt.T
    rows = zip(*(np.round(column, 6).tolist() for column in columns.values()), strict=True)
    lines = [list(columns), *map(list, rows)]
    if signature.device is not None:
        for line, cell in zip_longest(lines, [DEVICE_COLUMN, as_text(signature.device)]):
            line.append(cell)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode()


def csv_header(text: str) -> Header | None:
    return find_header(text, lambda names: _position_names(names) is not None)


def read_csv(text: str, header: Header, rate_hz: float | None) -> Signature:
    columns = read_columns(text, header, CHANNELS)
    position = _position_names(columns.keys())
    if position is None:
        raise UnusableSignature("the x or y column is empty")
    x, y = (columns[name] for name in position)
    ink, starts = ink_rows(_touching(columns, len(x)))
    if "stroke" in columns:
        starts = np.union1d(starts, starts_where(np.diff(columns["stroke"][ink]) != 0))
    stamps = _seconds(columns)
    if stamps is None and len(ink) < len(x):
        stamps = np.arange(len(x)) / checked_rate(rate_hz)  # The hover rows time the lifts.
    t = sample_times(None if stamps is None else stamps[ink], x[ink], y[ink], starts, rate_hz)
    pressure = unit_pressure(columns["pressure"][ink]) if "pressure" in columns else None
    tilt = None
    if "tilt_x" in columns and "tilt_y" in columns:
        tilt = np.column_stack([columns["tilt_x"], columns["tilt_y"]])[ink]
    return Signature(
        t,
        x[ink],
        y[ink],
        starts,
        "mm" if "x_mm" in position else "device",
        pressure,
        tilt,
        device=read_label(text, header, DEVICE_COLUMN),
    )


def _position_names(names: Set[str]) -> tuple[str, str] | None:
    return next((pair for pair in POSITIONS if set(pair) <= names), None)


def _touching(columns: dict[str, Floats], rows: int) -> NDArray[np.bool_]:
    if "pen_down" in columns:
        return columns["pen_down"] > 0
    if "stroke" not in columns and "pressure" in columns and columns["pressure"].any():
        return columns["pressure"] > 0
    return np.ones(rows, dtype=bool)


def _seconds(columns: dict[str, Floats]) -> Floats | None:
    name = next((name for name in (*SECONDS_PER, *UNITLESS_TIMES) if name in columns), None)
    if name is None:
        return None
    elapsed: Floats = columns[name] - columns[name][0]
    if name in SECONDS_PER:
        return elapsed * SECONDS_PER[name]
    steps = np.diff(np.unique(elapsed))
    in_ms = len(steps) and STEP_MS[0] <= np.median(steps) <= STEP_MS[1]
    return elapsed / 1000 if in_ms else elapsed
