"""What the readers share: rows of numbers, and where their strokes start."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.signature import MAX_MAGNITUDE, Floats

# Milliseconds since 1970 pass MAX_MAGNITUDE, and are fine once counted from the first sample.
MAX_NUMBER = MAX_MAGNITUDE * 1e4
# Minutes of recorded events, or over half an hour of ink.
MAX_ROWS = 250_000
MAX_STROKES = 10_000


def limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise UnusableSignature(f"the file has more than {most:,} {what}, far beyond a signature")


def numbers(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Floats:
    """The (rows, width) table that `rows` spell. `lines` numbers them, for error messages."""
    if not rows:
        raise UnusableSignature("the file holds no ink")
    try:
        table = np.array(rows, dtype=np.float64)
        if table.shape[1] == width and (np.abs(table) < MAX_NUMBER).all():
            return table
    except ValueError:
        pass
    faults = ((line, _fault(row, width)) for line, row in zip(lines, rows, strict=True))
    raise UnusableSignature(next(f"line {line} {fault}" for line, fault in faults if fault))


def _fault(row: Sequence[str], width: int) -> str | None:
    if len(row) != width:
        return f"has {len(row)} values where {width} belong"
    bad = [cell for cell in row if not is_number(cell)]
    return f"has {bad[0][:20]!r} where a finite number belongs" if bad else None


def is_number(text: str) -> bool:
    try:
        return abs(float(text)) < MAX_NUMBER
    except ValueError:
        return False


def starts_where(new_stroke: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Stroke starts, given for each sample but the first whether it follows a lift."""
    return np.concatenate([[0], np.flatnonzero(new_stroke) + 1])


def ink_rows(touching: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows that are ink in a table with hover rows, and the strokes' starts among them."""
    rows = np.flatnonzero(touching)
    if not len(rows):
        raise UnusableSignature("the file holds no ink: the pen never touches")
    return rows, starts_where(np.diff(rows) > 1)


def starts_of(stroke_lengths: Sequence[int]) -> NDArray[np.intp]:
    if not stroke_lengths:
        raise UnusableSignature("the file holds no ink")
    return np.cumsum([0, *stroke_lengths[:-1]])
