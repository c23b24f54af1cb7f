"""Tables for a terminal or a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from edge.spreadsheet import as_text


def aligned(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose columns line up, and which is Markdown too."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table that a spreadsheet opens without running any of its text."""
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file)
        table.writerow(header)
        table.writerows([*map(as_text, row)] for row in rows)
