"""A table with a column for each channel and a row for each sample becomes a signature."""

from collections.abc import Mapping, Sequence

import numpy as np

from firmware_bridge.channels import unit_pressure
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files import lifts
from firmware_bridge.files.headings import key
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.timing import in_seconds, timed
from firmware_bridge.signature import Floats, Signature

# Keyed as in `headings.NAMES`.
Columns = Mapping[str, Floats]

SECONDS_PER = {"t_s": 1.0, "t_ms": 1e-3, "t_us": 1e-6, "t_ns": 1e-9}
FLAGS = ("pen_down", "pen_up", "status", "starts", "ends")
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def table_signature(
    columns: Columns, hints: Hints, mm_per_unit: float | None = None, device: str | None = None
) -> Signature:
    """Return the table's ink, with y as the table has it. Raises UnusableSignature."""
    if "x" not in columns or "y" not in columns:
        raise UnusableSignature("the x or y column is empty")
    x, y = (columns[name] * (mm_per_unit or 1) for name in "xy")
    stamps = _seconds(columns)
    ink = _ink(columns, stamps, hints)
    pressure = tilt = None
    if "pressure" in columns:
        pressure = unit_pressure(columns["pressure"][ink.rows])
        if pressure is not None and columns["pressure"].max() > 1:
            device = None  # The scale is a guess for each file, so no two files compare.
    if "tilt_x" in columns and "tilt_y" in columns:
        tilt = np.column_stack([columns["tilt_x"], columns["tilt_y"]])[ink.rows]
    return Signature(
        t=timed(ink, stamps, x, y, hints.rate_hz),
        x=x[ink.rows],
        y=y[ink.rows],
        stroke_starts=ink.stroke_starts,
        unit="mm" if mm_per_unit else "device",
        pressure=pressure,
        tilt=tilt,
        device=device,
    )


def flag_from_words(channel: str, words: Sequence[str]) -> dict[str, Floats]:
    """The column of a flag spelt as true and false, or as events such as down, move and up."""
    keys = {word: key(word) for word in set(words)}
    if set(keys.values()) <= _TRUTHS.keys():
        return {channel: np.array([_TRUTHS[keys[word]] for word in words], dtype=np.float64)}
    landing = {w for w, k in keys.items() if k.endswith(("down", "start", "began", "begin"))}
    leaving = {w for w, k in keys.items() if k.endswith(("up", "end", "ended", "cancel"))}
    if not landing:
        return {}
    touching, flag = False, []
    for word in words:
        touching = word in landing or (touching and word not in leaving)
        flag.append(touching)
    return {"pen_down": np.array(flag, dtype=np.float64)}


def _seconds(columns: Columns) -> Floats | None:
    for name, seconds in SECONDS_PER.items():
        if name in columns:
            elapsed: Floats = columns[name] - columns[name][0]
            return elapsed * seconds
    return in_seconds(columns["t"]) if "t" in columns else None


def _ink(columns: Columns, stamps: Floats | None, hints: Hints) -> lifts.InkedRows:
    stroke, rows = columns.get("stroke"), len(columns["x"])
    if stroke is not None and _is_flag(stroke):
        columns, stroke = {"status": stroke, **columns}, None
    marks = [] if stroke is None else [np.cumsum(np.diff(stroke, prepend=stroke[0]) != 0)]
    if "starts" in columns:
        marks.append(np.cumsum(columns["starts"] != 0))
    if "ends" in columns:
        marks.append(np.cumsum(np.append(False, columns["ends"][:-1] != 0)))
    ink = _flagged(columns, stamps, hints, has_strokes=bool(marks)) or lifts.pressed_ink(
        None if marks else columns.get("pressure"), rows
    )
    if not marks:
        return lifts.with_lifts_at_gaps(ink, stamps, columns["x"], columns["y"])
    marked = lifts.starts_where(np.diff(np.sum(marks, axis=0)[ink.rows]) > 0)
    return lifts.InkedRows(ink.rows, np.union1d(ink.stroke_starts, marked))


def _is_flag(stroke: Floats) -> bool:
    """Some programs call the pen's status `stroke`. It goes back and forth between 0 and 1."""
    return bool(np.isin(stroke, (0, 1)).all() and np.count_nonzero(np.diff(stroke)) > 1)


def _flagged(
    columns: Columns, stamps: Floats | None, hints: Hints, has_strokes: bool
) -> lifts.InkedRows | None:
    if "pen_down" in columns:
        return lifts.flagged_ink(columns["pen_down"] <= 0, hints.zero_flag or "hover")
    if "pen_up" in columns:
        return lifts.flagged_ink(columns["pen_up"] > 0, "hover")
    # A status that never changes says nothing: it may be a barrel button that nobody pressed.
    if "status" not in columns or not np.ptp(columns["status"]):
        return None
    zero, pressure = columns["status"] <= 0, columns.get("pressure")
    if pressure is not None and np.count_nonzero(pressure[zero]) > np.count_nonzero(
        pressure[~zero]
    ):
        return None  # Nor does one whose zeros hold most of the ink.
    meaning = hints.zero_flag or lifts.meaning_of_zero(zero, stamps, pressure)
    return lifts.flagged_ink(zero, meaning)
