"""Named columns of numbers, from delimited text as spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import numbers, short_lines
from firmware_bridge.signature import Floats

SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 100
MAX_HEADER_CHARACTERS = 4096
MAX_COLUMNS = 64

# A decimal comma, a typeset minus, a full-width point, and spaces between thousands.
_SPELLINGS = str.maketrans({",": ".", "\u2212": "-", "\uff0e": ".", "\xa0": None, "\u202f": None})
# A column that reads as whole numbers with thousands separators, such as 998, 1.002, 1.013.
_WHOLE_NUMBERS = re.compile(r"(?:-?(?:0|[1-9]\d{0,2}(?:[.,]\d{3})*)(?:\n|\Z))++")
_HOLDS_NUMBER = re.compile(r"\d|nan|inf", re.IGNORECASE)
_MARKED = re.compile(r"\d+[.,]\d+")
_HUNDREDS = re.compile(r"^-?\d{3}$", re.MULTILINE)


class HeaderRow(NamedTuple):
    line: int
    separator: str
    names: list[str]


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> HeaderRow | None:
    for number, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for separator in SEPARATORS:
            names = next(_rows([line[:MAX_HEADER_CHARACTERS]], separator))
            if is_header(names):
                return HeaderRow(number, separator, [name.strip() for name in names])
    return None


def read_cells(
    text: str, header: HeaderRow, places: Mapping[str, int]
) -> tuple[dict[str, list[str]], list[int]]:
    """Those of the columns in `places` that are not blank, and the line of each row."""
    width = len(header.names)
    if width > MAX_COLUMNS:
        raise UnusableSignature(f"the table has more than {MAX_COLUMNS} columns")
    columns: dict[str, list[str]] = {name: [] for name in places}
    lines: list[int] = []
    body = _rows(short_lines(text)[header.line :], header.separator, strict=True)
    for line, row in enumerate(body, header.line + 1):
        whole = "".join(row)
        # Before the first numbers there may be a row of units.
        if whole.strip() and (lines or _HOLDS_NUMBER.search(whole)):
            cells = row if len(row) == width else _fitted(row, width, line)
            for name, place in places.items():
                columns[name].append(cells[place])
            lines.append(line)
    if not lines:
        raise UnusableSignature("the file holds no ink")
    return {name: cells for name, cells in columns.items() if any(map(str.strip, cells))}, lines


def column_numbers(name: str, cells: Sequence[str], lines: list[int], separator: str) -> Floats:
    return numbers(_respelled(name, cells, separator), lines)


def _rows(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    """Unless `strict`, a quote that is never closed swallows the lines after it."""
    try:
        trimmed = map(str.rstrip, lines)
        yield from csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    except csv.Error as error:
        raise UnusableSignature(f"not a readable CSV: {error}") from None


def _fitted(row: list[str], width: int, line: int) -> list[str]:
    if "".join(row[width:]).strip():
        raise UnusableSignature(f"line {line} has {len(row)} values under {width} headings")
    return (row + [""] * width)[:width]


def _respelled(name: str, cells: Sequence[str], separator: str) -> Sequence[str]:
    text = "\n".join(cells)
    marked = _WHOLE_NUMBERS.fullmatch(text) and _MARKED.search(text)
    if marked and (separator in marked[0] or _HUNDREDS.search(text)):
        raise UnusableSignature(
            f"{marked[0]} in column {name} may be a decimal or a number of thousands;"
            " save the file without thousands separators"
        )
    if text.isascii() and "," not in text:
        return cells
    return [cell.translate(_SPELLINGS) for cell in cells]
