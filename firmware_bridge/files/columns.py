"""What the readers share: limits, and cells of text that must be numbers."""

from collections.abc import Sequence

import numpy as np

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.signature import Floats

# Nanoseconds since 1970 fit, and are small enough once counted from the first sample.
MAX_NUMBER = 1e19
# Minutes of recorded events, or over half an hour of ink.
MAX_ROWS = 250_000
MAX_STROKES = 10_000
MAX_NAME_CHARACTERS = 200
MAX_LINE_CHARACTERS = 65_536


def limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise UnusableSignature(f"the file has more than {most:,} {what}, far beyond a signature")


def device_name(text: str) -> str | None:
    """A tablet model's name as a file gives it, made safe to print and to store."""
    limit(len(text), MAX_NAME_CHARACTERS, "characters in its tablet's name")
    return "".join(filter(str.isprintable, text)).strip() or None


def short_lines(text: str, first_line: int = 1) -> list[str]:
    """The lines of a table, none so long that splitting it would take much memory."""
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE_CHARACTERS:
        number = first_line + lines.index(longest)
        raise UnusableSignature(f"line {number} has more than {MAX_LINE_CHARACTERS:,} characters")
    return lines


def numbers(cells: Sequence[str], lines: Sequence[int]) -> Floats:
    """The numbers that `cells` spell. They are spread evenly over `lines`, which errors name."""
    if not cells:
        raise UnusableSignature("the file holds no ink")
    try:
        values = np.array(cells, dtype=np.float64)
        if (np.abs(values) < MAX_NUMBER).all():
            return values
    except ValueError:
        pass
    at = next(at for at, cell in enumerate(cells) if not is_number(cell))
    line = lines[at * len(lines) // len(cells)]
    raise UnusableSignature(f"line {line} has {cells[at][:20]!r} where a finite number belongs")


def is_number(text: str) -> bool:
    try:
        return abs(float(text)) < MAX_NUMBER
    except ValueError:
        return False
