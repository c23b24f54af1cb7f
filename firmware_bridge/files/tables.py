"""A table with a column for each channel and a row for each sample becomes a signature."""

from collections.abc import Mapping, Sequence

import numpy as np

from firmware_bridge.channels import unit_pressure
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files import lifts
from firmware_bridge.files.columns import is_number
from firmware_bridge.files.headings import key
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.timing import in_seconds, timed
from firmware_bridge.signature import Floats, Signature

# Keyed as in `headings.NAMES`.
Columns = Mapping[str, Floats]

SECONDS_PER = {"t_s": 1.0, "t_ms": 1e-3, "t_us": 1e-6, "t_ns": 1e-9}
# Columns of these names may hold the pen's status, or somebody's notes.
STATUSES = ("status", "event")
FLAGS = ("pen_down", "pen_up", "starts", "ends", *STATUSES)
# So many rows that make nothing but dots have been misunderstood.
FEWEST_JUDGED_ROWS = 20
_LANDING = ("down", "start", "began", "begin", "contact", "touch", "surface")
_ENDS = ("up", "end", "ended")
_LEAVING = (*_ENDS, "cancel", "hover", "air", "nocontact")
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def table_signature(
    columns: Columns, hints: Hints, mm_per_unit: float | None = None, device: str | None = None
) -> Signature:
    """Return the table's ink, with y as the table has it. Raises UnusableSignature."""
    if "x" not in columns or "y" not in columns:
        raise UnusableSignature("the x or y column is empty")
    x, y = (columns[name] * (mm_per_unit or 1) for name in "xy")
    stamps = _seconds(columns)
    _refuse_unclear_contact(columns)
    ink = lifts.without_markers(
        _ink(columns, stamps, hints), columns["x"], columns["y"], ~_numbered_dots(columns)
    )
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


def read_words(channel: str, cells: Sequence[str]) -> dict[str, Floats] | None:
    """Return the columns that a channel's words give, or None if its cells must be numbers."""
    if channel not in FLAGS:
        return None
    columns = _flag_from_words(channel, cells)
    are_notes = channel in STATUSES and not any(map(is_number, set(cells)))
    return columns if columns or are_notes else None


def _flag_from_words(channel: str, words: Sequence[str]) -> dict[str, Floats]:
    """The columns for a flag spelt as true and false, or as events such as down, move and up."""
    keys = {word: key(word) for word in set(words)}
    if set(keys.values()) <= _TRUTHS.keys():
        return {channel: np.array([_TRUTHS[keys[word]] for word in words], dtype=np.float64)}
    leaving = {word for word, k in keys.items() if k.endswith(_LEAVING)}
    landing = {word for word, k in keys.items() if k.endswith(_LANDING)} - leaving
    if not landing:
        return {}
    touching, flag = False, []
    for word in words:
        touching = word in landing or (touching and word not in leaving)
        flag.append(touching)
    # In a log of down, move and up with no hover, the up is a stroke's last point.
    in_the_air = {keys[word] for word, touches in zip(words, flag, strict=True) if not touches}
    if any("move" in k for k in keys.values()) and all(k.endswith(_ENDS) for k in in_the_air):
        flag = [True] * len(words)
    lands = np.diff([int(word in landing) for word in words], prepend=1) > 0
    return {"pen_down": np.array(flag, dtype=np.float64), "starts": lands.astype(np.float64)}


def _seconds(columns: Columns) -> Floats | None:
    for name, seconds in SECONDS_PER.items():
        if name in columns:
            elapsed: Floats = columns[name] - columns[name][0]
            return elapsed * seconds
    return in_seconds(columns["t"]) if "t" in columns else None


def _refuse_unclear_contact(columns: Columns) -> None:
    """Programs disagree about what these columns mean, so pressure or a flag must settle it."""
    pressure, z = columns.get("pressure"), columns.get("z")
    if pressure is not None and pressure.min() <= 0 < pressure.max():
        return
    flags = [columns[name] for name in ("pen_down", "pen_up", *STATUSES) if name in columns]
    if any(flag.min() <= 0 < flag.max() for flag in flags):
        return
    if any(flag.min() == 1 and 2 in flag for flag in flags):
        raise UnusableSignature(
            "a pen status of either 1 or 2 could mean a pen in the air;"
            " write 0 for the air and 1 for a pen that touches"
        )
    if z is not None and np.ptp(z) and z.min() <= 0 and pressure is None:
        raise UnusableSignature(
            "the column z could be pressure or the pen's height; name it pressure or pen_up"
        )


def _numbered_dots(columns: Columns) -> lifts.Flags:
    """The rows whose stroke, by its number, never moves. They are ink wherever they lie."""
    stroke = columns.get("stroke", np.zeros(len(columns["x"])))
    moves = np.hypot(np.diff(columns["x"]), np.diff(columns["y"])) > 0
    return ~np.isin(stroke, stroke[1:][moves & (np.diff(stroke) == 0)])


def _ink(columns: Columns, stamps: Floats | None, hints: Hints) -> lifts.InkedRows:
    columns, rows = _with_status_in_stroke(columns), len(columns["x"])
    follows_mark = np.zeros(rows, dtype=bool)
    if "stroke" in columns:
        follows_mark[1:] |= np.diff(columns["stroke"]) != 0
    if "starts" in columns:
        follows_mark[1:] |= columns["starts"][1:] != 0
    if "ends" in columns:
        follows_mark[1:] |= columns["ends"][:-1] != 0
    is_marked, pressure = bool({"stroke", "starts", "ends"} & {*columns}), columns.get("pressure")
    if is_marked and pressure is not None and not _hovers_at(follows_mark, pressure):
        pressure = None  # A light stroke may have samples with no pressure.
    ink = _flagged(columns, stamps, hints) or lifts.pressed_ink(pressure, rows)
    if is_marked:
        marked = lifts.starts_where(np.diff(follows_mark.cumsum()[ink.rows]) > 0)
        ink = lifts.InkedRows(ink.rows, np.union1d(ink.stroke_starts, marked))
    if rows >= FEWEST_JUDGED_ROWS and len(ink.stroke_starts) == len(ink.rows):
        raise UnusableSignature(
            "every stroke would be one point; if a column marks the first or last point of each,"
            " name it new_stroke or end_of_stroke in a header line"
        )
    return ink if is_marked else lifts.with_lifts_at_gaps(ink, stamps, columns["x"], columns["y"])


def _with_status_in_stroke(columns: Columns) -> Columns:
    """Some programs give a `stroke` of 0 or -1 to each row in the air, or give only 0 and 1."""
    stroke = columns.get("stroke")
    if stroke is None or stroke.min() > 0:
        return columns
    above = stroke - stroke.min()
    if np.count_nonzero(np.diff(above > 0)) < 2:
        return columns
    others = {name: columns[name] for name in columns if name != "stroke" or above.max() > 1}
    return {"status": above, **others}


def _hovers_at(follows_mark: lifts.Flags, pressure: Floats) -> bool:
    """Whether rows with no pressure stand in a run beside each marked lift."""
    light = np.pad(pressure <= 0, 2)
    at = np.flatnonzero(follows_mark) + 2
    return len(at) > 0 and bool((light[at - 2] & light[at - 1] | light[at] & light[at + 1]).all())


def _flagged(columns: Columns, stamps: Floats | None, hints: Hints) -> lifts.InkedRows | None:
    if "pen_down" in columns:
        return lifts.flagged_ink(columns["pen_down"] <= 0, hints.zero_flag or "hover")
    if "pen_up" in columns:
        return lifts.flagged_ink(columns["pen_up"] > 0, "hover")
    zeros = (columns[name] <= 0 for name in STATUSES if name in columns)
    # A status that never changes says nothing: it may be a barrel button that nobody pressed.
    zero = next((each for each in zeros if each.any() and not each.all()), None)
    if zero is None:
        return None
    pressure = columns.get("pressure")
    if pressure is not None and pressure.any():
        if np.count_nonzero(pressure[zero]) > np.count_nonzero(pressure[~zero]):
            return None  # Nor does one whose zeros hold most of the ink.
    elif not hints.zero_flag and zero[0] and zero[-1] and zero.mean() > 0.5:
        raise UnusableSignature(
            "a pen status of 0 could mean a pen in the air or one that touches;"
            " give --zero-flag hover, or name the column pen_up"
        )
    return lifts.flagged_ink(zero, hints.zero_flag or lifts.meaning_of_zero(zero, stamps, pressure))
