"""Customer IDs, transaction references and other names that people read and type."""

import hashlib
import re
import unicodedata

from edge.errors import BadRequest

MAX_NAME_CHARACTERS = 128

# What Python calls printable and a screen leaves blank: Unicode's default-ignorable letters and
# marks, the empty Braille cell, the object marker, the Khitan filler and the null notehead.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U00016fe4\U0001d159\U000e0100-\U000e01ef]"
)


def checked_name(name: str, what: str) -> str:
    """Return the one spelling (NFC) of a name. Raises BadRequest if it cannot be a name."""
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise BadRequest(f"{what} must have 1 to {MAX_NAME_CHARACTERS} characters")
    if not name.isprintable() or name != name.strip():
        raise BadRequest(f"{what} must be printable, with no space at either end")
    if not name.strip("."):  # a URL could not name it
        raise BadRequest(f"{what} must hold more than dots")
    return unicodedata.normalize("NFC", name)


def checked_new_name(name: str, what: str) -> str:
    """As `checked_name`, and also refuse what cannot be seen.

    A name that is stored already needs only `checked_name`, so that it can always be erased.
    """
    if hidden := _INVISIBLE.search(name):
        raise BadRequest(f"{what} holds the invisible character U+{ord(hidden[0]):04X}")
    return checked_name(name, what)


def plain_form(name: str) -> str:
    """Return the name as somebody would type it after reading it aloud."""
    folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))
    return " ".join(re.sub(r"\d", lambda digit: str(int(digit[0])), folded).split())


def customer_digest(customer_id: str) -> bytes:
    """Name a customer alike on every kiosk, without spelling out the ID."""
    name = checked_name(customer_id, "a customer ID")
    return hashlib.sha256(f"penproof customer {name}".encode()).digest()
