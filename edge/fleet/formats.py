"""Reading and writing the fleet's files: versioned when read, whole or absent when written."""

import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from firmware_bridge import PenproofError

FORMAT = 1


class FleetError(PenproofError):
    """An update, a pack or a change to the repository was refused."""


class Document(msgspec.Struct, frozen=True, kw_only=True):
    """A JSON file that states its format."""

    format: int = FORMAT


D = TypeVar("D", bound=Document)


def decode(data: bytes, kind: type[D], what: str) -> D:
    try:
        if (found := msgspec.json.decode(data, type=Document).format) > FORMAT:
            raise FleetError(
                f"{what} has format {found}, newer than format {FORMAT}: upgrade Penproof"
            )
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FleetError(f"{what} is damaged: {error}") from error


def encode(document: Document) -> bytes:
    return msgspec.json.encode(document, order="deterministic")


def write_whole(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace `path` so that a power cut leaves either the old content or the new."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
    part = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        part.chmod(mode)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
