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
from firmware_bridge.files import iso, research, table
from firmware_bridge.files.columns import MAX_ROWS, limit
from firmware_bridge.files.hints import Hints
from firmware_bridge.signature import Signature

MAX_FILE_BYTES = 8 * 2**20
# Enough for a title, or for the description at the top of a recording.
SNIFFED_CHARACTERS = 65_536
READ_FORMATS = "CSV, InkML, signature_pad JSON, evemu, evtest, SVC2004, SUSIG and SigComp .hwr"
WRITTEN_SUFFIXES = (".csv", ".inkml", ".iso", ".svg")

_EVENT_LOG = re.compile(r"^[ \t]*(?:(E:[ \t]|# EVEMU)|Event: time|Input driver version)", re.M)


@dataclass(frozen=True)
class InkFile:
    """A file's signature, with what else the file tells."""

    signature: Signature
    format: str
    facts: Mapping[str, object] = field(default_factory=dict)


def read_signature(path: str | os.PathLike[str], rate_hz: float | None = None) -> Signature:
    """All the ink in a file. `rate_hz` times the samples of a file that has no timing."""
    return read_file(path, rate_hz).signature


def parse_signature(data: bytes, suffix: str = "", rate_hz: float | None = None) -> Signature:
    """All the ink in a file's bytes. Only SigComp's headerless files need their `suffix`."""
    return _parse(data, suffix, rate_hz).signature


def read_file(path: str | os.PathLike[str], rate_hz: float | None = None) -> InkFile:
    with Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        return _parse(data, Path(path).suffix, rate_hz)
    except UnusableSignature as error:
        raise UnusableSignature(f"{os.fspath(path)}: {error}") from None


def _parse(data: bytes, suffix: str, rate_hz: float | None) -> InkFile:
    if len(data) > MAX_FILE_BYTES:
        raise UnusableSignature(f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
    if iso.is_iso(data):
        return InkFile(iso.read_iso(data, Hints(rate_hz)), iso.FORMAT)
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
    limit(text.count("\n"), MAX_ROWS, "lines")
    start = text[:SNIFFED_CHARACTERS]
    if not text.strip():
        raise UnusableSignature("the file is empty")
    if "\0" in start:
        raise UnusableSignature("the file is binary or UTF-16; signatures are read from UTF-8 text")
    if suffix.lower() == ".hwr":
        return InkFile(research.read_hwr(text, rate_hz), "SigComp")
    if start.lstrip().startswith("<"):
        from firmware_bridge.files.inkml import read_inkml

        return InkFile(read_inkml(text.lstrip(), rate_hz), "InkML")
    if start.lstrip().startswith(("[", "{")):
        from firmware_bridge.files.web_pad import read_web_pad

        return InkFile(read_web_pad(text, rate_hz), "signature_pad")
    if research.SVC_START.search(start, 0, research.HEADER_CHARACTERS):
        return InkFile(research.read_svc(text), "SVC2004")
    if research.SUSIG_START.search(start, 0, research.HEADER_CHARACTERS):
        return InkFile(research.read_susig(text), "SUSIG")
    if header := table.csv_header(start):
        return InkFile(table.read_csv(text, header, rate_hz), "CSV")
    if log := _EVENT_LOG.search(start):
        from firmware_bridge.files.event_logs import read_evemu, read_evtest

        recording = read_evemu(text) if log[1] else read_evtest(text)
        facts = {"device": recording.device.name, "contacts": recording.contacts()}
        return InkFile(recording.signature(), "evemu" if log[1] else "evtest", facts)
    raise UnusableSignature(
        f"no signature found: Penproof reads {READ_FORMATS}, and a CSV needs a header with x and y"
    )


def write_signature(
    signature: Signature, path: str | os.PathLike[str], overwrite: bool = True
) -> None:
    """Write CSV, InkML or SVG, as the suffix says. A new file is readable by its owner only."""
    from firmware_bridge.files.inkml import write_inkml
    from firmware_bridge.files.svg import write_svg

    writers = dict(
        zip(WRITTEN_SUFFIXES, (table.write_csv, write_inkml, iso.write_iso, write_svg), strict=True)
    )
    writer = writers.get(Path(path).suffix.lower())
    if writer is None:
        raise PenproofError(f"{os.fspath(path)}: the name must end in {', '.join(writers)}")
    content = writer(signature)
    with open(path, "wb" if overwrite else "xb", opener=_private) as file:
        file.write(content)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
