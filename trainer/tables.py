"""Tables for a terminal or a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path


def aligned(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Columns that line up, and are Markdown too."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file)
        table.writerow(header)
        table.writerows([*map(_inert, row)] for row in rows)


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
