"""Texts that a person reads and a record then vouches for: a summary, a consent, a reason.

Each is kept and hashed exactly as it was given. So whatever could make a screen or a printer show
something else is refused, and nothing is stripped or mended. Markup is only text.
"""

import hashlib
import re
import unicodedata
from dataclasses import dataclass

from edge.errors import BadRequest

# A Tibetan stack or pointed Hebrew needs up to five. More can be piled over the line above.
MAX_MARKS_ON_A_LETTER = 5

_LINE_BREAK = re.compile(r"\r?\n")
# Arabic and Hebrew need these to keep an account number in order. Elsewhere they only disorder it.
_DIRECTION_MARKS = "\u061c\u200e\u200f"
# Joiners and variation selectors, which Persian, Indic scripts and Japanese names are spelt with.
_SHAPERS = re.compile("[\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Unicode files these as letters or marks, but they draw nothing.
_BLANKS = "\u034f\u115f\u1160\u17b4\u17b5\u3164\uffa0"


@dataclass(frozen=True)
class TextRule:
    name: str
    max_characters: int
    max_lines: int

    def check(self, text: str) -> None:
        """Raise BadRequest, naming the cause, unless `text` can be shown whole and as it is."""
        if len(text) > self.max_characters:
            raise BadRequest(
                f"{self.name} has {len(text)} characters; the limit is {self.max_characters}"
            )
        if not text.strip():
            raise BadRequest(f"{self.name} is empty")
        lines = lines_of(text)
        if len(lines) > self.max_lines:
            raise BadRequest(f"{self.name} has {len(lines)} lines; the limit is {self.max_lines}")
        for number, line in enumerate(lines, start=1):
            if found := _first_misleading(unicodedata.normalize("NFC", line)):
                character = f"U+{ord(found):04X} {unicodedata.name(found, '')}".strip()
                raise BadRequest(
                    f"line {number} of {self.name} holds {character}, "
                    "which is invisible there or changes how the text around it looks"
                )


# The first two are what fits on an 800 x 480 screen.
SUMMARY = TextRule("the summary", max_characters=600, max_lines=12)
CONSENT = TextRule("the consent text", max_characters=1200, max_lines=24)
REASON = TextRule("the reason", max_characters=500, max_lines=5)


def lines_of(text: str) -> list[str]:
    """Split a text at its line breaks. A break at the very end starts no new line."""
    lines = _LINE_BREAK.split(text)
    return lines if lines[-1] else lines[:-1]


def text_digest(text: str | None) -> str | None:
    """Return the SHA-256 of a text's UTF-8 in hexadecimal, or None for no text."""
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()


def _first_misleading(line: str) -> str | None:
    right_to_left = any(
        each.isalpha() and unicodedata.bidirectional(each) in ("R", "AL") for each in line
    )
    base, marks = " ", 0  # the last character that takes room, and how many cling to it
    for character in line:
        category = unicodedata.category(character)
        if character in _DIRECTION_MARKS:
            allowed = right_to_left
        elif character in _BLANKS:
            allowed = False
        elif _SHAPERS.match(character):
            marks += 1
            allowed = not base.isascii()
        elif category.startswith("M"):  # on a digit, a mark could make it look like another
            marks += 1
            allowed = base.isalpha() and category != "Me"
        else:
            base, marks = character, 0
            allowed = character.isprintable() or category == "Zs"
        if not allowed or marks > MAX_MARKS_ON_A_LETTER:
            return character
    return None
