"""Named columns of numbers, from delimited text as spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import numbers
from firmware_bridge.signature import Floats

SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 100
MAX_HEADER_CHARACTERS = 4096
MAX_COLUMNS = 64

# A decimal comma, a typeset minus, and spaces between thousands.
_SPELLINGS = str.maketrans({",": ".", "\u2212": "-", "\xa0": None, "\u202f": None})
# A column that reads as whole numbers with thousands separators, such as 998, 1.002, 1.013.
_WHOLE_NUMBERS = re.compile(r"(?:-?(?:0|[1-9]\d{0,2}(?:[.,]\d{3})*)(?:\n|\Z))++")
_MARKED = re.compile(r"\d+[.,]\d+")
_HUNDREDS = re.compile(r"^-?\d{3}$", re.MULTILINE)


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def find_header(text: str, is_header: Callable[[Set[str]], bool]) -> Header | None:
    """Names are in lower case with underscores, so that `X (mm)` is `x_mm`."""
    for number, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for separator in SEPARATORS:
            cells = next(_rows([line[:MAX_HEADER_CHARACTERS]], separator))
            names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
            if is_header(set(names)):
                return Header(number, separator, names)
    return None


def read_columns(text: str, header: Header, wanted: Set[str]) -> dict[str, Floats]:
    """Those of the `wanted` columns that are there and not blank."""
    names = header.names
    if len(names) > MAX_COLUMNS:
        raise UnusableSignature(f"the table has more than {MAX_COLUMNS} columns")
    rows, lines = [], []
    body = _rows(text.split("\n")[header.line :], header.separator, strict=True)
    for line, row in enumerate(body, header.line + 1):
        if "".join(row).strip():
            rows.append(row if len(row) == len(names) else _fitted(row, len(names), line))
            lines.append(line)
    if rows and not re.search(r"\d|nan|inf", "".join(rows[0]), re.IGNORECASE):  # A row of units.
        del rows[0], lines[0]
    columns: dict[str, Sequence[str]] = {}
    for name, cells in zip(names, zip(*rows, strict=False), strict=False):
        if name in columns:
            raise UnusableSignature(f"the header names {name} twice")
        if name in wanted and any(map(str.strip, cells)):
            columns[name] = _respelled(name, cells, header.separator)
    table = numbers(list(zip(*columns.values(), strict=True)), lines, len(columns))
    return dict(zip(columns, table.T, strict=True))


def as_text(label: str) -> str:
    """A cell that no spreadsheet runs as a formula."""
    return label if label[:1].isalnum() else f"'{label}"


def read_label(text: str, header: Header, name: str) -> str | None:
    if name not in header.names:
        return None
    at = header.names.index(name)
    body = _rows(text.split("\n")[header.line :], header.separator)
    return next((row[at].removeprefix("'") for row in body if row[at:] and row[at]), None)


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
