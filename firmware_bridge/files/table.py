"""Penproof's own CSV: a header of channel names, which carry the units, then a row a sample."""

import csv
import re
from collections.abc import Iterator

import numpy as np

from firmware_bridge.channels import unit_pressure
from firmware_bridge.files.columns import ink_rows, numbers, starts_where
from firmware_bridge.files.timing import checked_rate, sample_times
from firmware_bridge.signature import Floats, Signature

SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 100
SECONDS_PER = {"t_s": 1.0, "t": 1.0, "t_ms": 0.001}
CHANNELS = {*SECONDS_PER, "x", "y", "x_mm", "y_mm", "stroke", "pressure", "tilt_x", "tilt_y"}


def write_csv(signature: Signature) -> str:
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
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows), ""])


def has_header(text: str) -> bool:
    return next(_headers(text), None) is not None


def read_csv(text: str, rate_hz: float | None) -> Signature:
    columns = _columns(text)
    in_mm = "x_mm" in columns
    x, y = (columns["x_mm"], columns["y_mm"]) if in_mm else (columns["x"], columns["y"])
    ink, starts = np.arange(len(x)), np.array([0])
    if "stroke" in columns:
        starts = starts_where(np.diff(columns["stroke"]) != 0)
    elif "pressure" in columns and columns["pressure"].any():
        ink, starts = ink_rows(columns["pressure"] > 0)
    time = next((name for name in SECONDS_PER if name in columns), None)
    stamps = (columns[time][ink] - columns[time][0]) * SECONDS_PER[time] if time else None
    if stamps is None and len(ink) < len(x):
        stamps = ink / checked_rate(rate_hz)  # The hover rows time the lifts.
    t = sample_times(stamps, starts, len(ink), rate_hz)
    pressure = unit_pressure(columns["pressure"][ink]) if "pressure" in columns else None
    tilt = None
    if "tilt_x" in columns and "tilt_y" in columns:
        tilt = np.column_stack([columns["tilt_x"], columns["tilt_y"]])[ink]
    return Signature(t, x[ink], y[ink], starts, "mm" if in_mm else "device", pressure, tilt)


def _headers(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each line near the top that names x and y, with its separator and its channel names."""
    for number, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for separator in SEPARATORS:
            names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in line.split(separator)]
            if {"x", "y"} <= set(names) or {"x_mm", "y_mm"} <= set(names):
                yield number, separator, names


def _columns(text: str) -> dict[str, Floats]:
    header_line, separator, names = next(_headers(text))
    wanted = {name: names.index(name) for name in names if name in CHANNELS}
    rows, lines = [], []
    body = csv.reader(text.split("\n")[header_line:], delimiter=separator, skipinitialspace=True)
    for line, cells in enumerate(body, header_line + 1):
        if "".join(cells).strip():
            rows.append([cells[i].replace(",", ".") for i in wanted.values() if i < len(cells)])
            lines.append(line)
    return dict(zip(wanted, numbers(rows, lines, len(wanted)).T, strict=True))
