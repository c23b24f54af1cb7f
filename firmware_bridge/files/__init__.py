"""Signature files: the format is told from the content."""

import os
from pathlib import Path

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files import research, table
from firmware_bridge.signature import Signature

MAX_FILE_BYTES = 32 * 2**20
SNIFFED_CHARACTERS = 4096


def read_signature(path: str | os.PathLike[str], rate_hz: float | None = None) -> Signature:
    """All the ink in a file. `rate_hz` times the samples of a file that has no timing."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        return parse_signature(data, Path(path).suffix, rate_hz)
    except UnusableSignature as error:
        raise UnusableSignature(f"{os.fspath(path)}: {error}") from None


def parse_signature(data: bytes, suffix: str = "", rate_hz: float | None = None) -> Signature:
    """All the ink in a file's bytes. Only SigComp's headerless files need their `suffix`."""
    if len(data) > MAX_FILE_BYTES:
        raise UnusableSignature(f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
    text = "\n".join(data.decode("utf-8-sig", "replace").splitlines())
    if not text.strip():
        raise UnusableSignature("the file is empty")
    start = text[:SNIFFED_CHARACTERS]
    if suffix.lower() == ".hwr":
        return research.read_hwr(text, rate_hz)
    if research.SVC_START.search(start):
        return research.read_svc(text)
    if research.SUSIG_START.search(start):
        return research.read_susig(text)
    if table.has_header(start):
        return table.read_csv(text, rate_hz)
    raise UnusableSignature("not a signature file in a known format")


def write_signature(signature: Signature, path: str | os.PathLike[str]) -> None:
    """Write Penproof's CSV."""
    Path(path).write_text(table.write_csv(signature), encoding="utf-8", newline="\n")
