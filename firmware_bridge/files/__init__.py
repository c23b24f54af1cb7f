"""Signature files. The format is told from the content.

A format's module is imported when a file needs it, which keeps start-up short.
"""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from firmware_bridge.errors import PenproofError, UnusableSignature
from firmware_bridge.files import csv_ink, iso, research
from firmware_bridge.files.columns import MAX_ROWS, limit
from firmware_bridge.files.hints import Hints, YDirection, ZeroFlag
from firmware_bridge.signature import Signature

MAX_FILE_BYTES = 8 * 2**20
# Enough for a title, or for the description at the top of a recording.
SNIFFED_CHARACTERS = 65_536
READ_FORMATS = "CSV, InkML, JSON, ISO/IEC 19794-7, evemu, evtest, SVC2004, SUSIG and SigComp .hwr"
WRITTEN_SUFFIXES = (".csv", ".inkml", ".iso", ".svg")

_EVENT_LOG = re.compile(r"^[ \t>]*+(?:(E:[ \t]+\d|# EVEMU)|Event: time|Input driver version)", re.M)
# Not a title in brackets, such as [Signature].
_JSON = re.compile(r"\s*(?:\{|\[\s*(?:[][{\"\d]|$))")
_JSON_UNDER_TEXT = re.compile(r'\n[ \t\[]*+\{\s*+"')


@dataclass(frozen=True)
class InkFile:
    """A file's signature, with what else the file tells."""

    signature: Signature
    format: str
    facts: Mapping[str, object] = field(default_factory=dict)


def read_signature(
    path: str | os.PathLike[str],
    rate_hz: float | None = None,
    *,
    y_grows: YDirection | None = None,
    zero_flag: ZeroFlag | None = None,
) -> Signature:
    """Return all the ink in a file.

    The other arguments apply only to a file that does not say: its samples a second, whether its
    y grows "up" or "down", and whether a pen status of 0 is "hover" or a stroke's "start".
    Raises UnusableSignature, naming the file and the cause, and OSError if it cannot be opened.
    """
    return read_file(path, Hints(rate_hz, y_grows, zero_flag)).signature


def parse_signature(
    data: bytes,
    suffix: str = "",
    rate_hz: float | None = None,
    *,
    y_grows: YDirection | None = None,
    zero_flag: ZeroFlag | None = None,
) -> Signature:
    """Return all the ink in a file's bytes, as `read_signature` does. Raises UnusableSignature.

    Only SigComp's files need their `suffix`.
    """
    return _parse(data, suffix, Hints(rate_hz, y_grows, zero_flag)).signature


def read_file(path: str | os.PathLike[str], hints: Hints) -> InkFile:
    """Return a file's ink with its format. Raises as `read_signature` does."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        return _parse(data, Path(path).suffix, hints)
    except UnusableSignature as error:
        raise UnusableSignature(f"{os.fspath(path)}: {error}") from None


def _parse(data: bytes, suffix: str, hints: Hints) -> InkFile:
    if len(data) > MAX_FILE_BYTES:
        raise UnusableSignature(f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
    if iso.is_iso(data):
        return InkFile(iso.read_iso(data, hints), iso.FORMAT)
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
    limit(text.count("\n"), MAX_ROWS, "lines")
    if not text or text.isspace():
        raise UnusableSignature("the file is empty")
    if "\0" in text[:SNIFFED_CHARACTERS]:
        raise UnusableSignature("the file is binary or UTF-16; signatures are read from UTF-8 text")
    if suffix.lower() == ".hwr":
        return InkFile(research.read_hwr(text, hints), "SigComp")
    return _parse_text(text, hints)


def _parse_text(text: str, hints: Hints) -> InkFile:
    start = text[:SNIFFED_CHARACTERS]
    if start.lstrip().startswith("<"):
        from firmware_bridge.files.inkml import read_inkml

        return InkFile(read_inkml(text, hints), "InkML")
    if _JSON.match(start):
        from firmware_bridge.files.json_ink import read_json

        return InkFile(*read_json(text, hints))
    if susig := research.SUSIG_START.search(start, 0, research.HEADER_CHARACTERS):
        return InkFile(research.read_susig(text, susig), "SUSIG")
    if log := _EVENT_LOG.search(start):
        from firmware_bridge.files.event_logs import read_evemu, read_evtest

        recording = read_evemu(text) if log[1] else read_evtest(text)
        facts = {"device": recording.device.name, "contacts": recording.contacts()}
        return InkFile(recording.signature(), "evemu" if log[1] else "evtest", facts)
    rows = research.ROWS_START.search(start, 0, research.HEADER_CHARACTERS)
    # Under a line that counts the rows, any headings are only a title.
    if not (rows and rows[1]) and (header := csv_ink.csv_header(start)):
        return InkFile(csv_ink.read_csv(text, header, hints), "CSV")
    if _JSON_UNDER_TEXT.search(start):
        raise UnusableSignature("the file has other text before its JSON; delete that")
    if rows:
        return InkFile(*research.read_rows(text, rows, hints))
    raise UnusableSignature(
        f"no signature found: Penproof reads {READ_FORMATS}, and a CSV needs a header with x and y"
    )


def write_signature(
    signature: Signature, path: str | os.PathLike[str], overwrite: bool = True
) -> None:
    """Write CSV, InkML, an ISO/IEC 19794-7 record or SVG, as the name's suffix says.

    A new file is readable by its owner only. Raises PenproofError for another suffix, and OSError.
    """
    from firmware_bridge.files.inkml import write_inkml
    from firmware_bridge.files.svg import write_svg

    writers = dict(
        zip(
            WRITTEN_SUFFIXES,
            (csv_ink.write_csv, write_inkml, iso.write_iso, write_svg),
            strict=True,
        )
    )
    writer = writers.get(Path(path).suffix.lower())
    if writer is None:
        raise PenproofError(f"{os.fspath(path)}: the name must end in {', '.join(writers)}")
    content = writer(signature)
    with open(path, "wb" if overwrite else "xb", opener=_private) as file:
        file.write(content)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
