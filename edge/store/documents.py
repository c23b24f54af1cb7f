"""The fleet's JSON files. Each states its format, and a newer one is refused by name."""

from typing import TypeVar

import msgspec

from edge.errors import FleetError

FORMAT = 1


class Damaged(FleetError):
    """A file that cannot be parsed."""


class VersionedFile(msgspec.Struct, frozen=True, kw_only=True):
    """A JSON file that states its format."""

    format: int = FORMAT


D = TypeVar("D", bound=VersionedFile)


def decode(data: bytes, kind: type[D], what: str, newest: int = FORMAT) -> D:
    try:
        if (found := msgspec.json.decode(data, type=VersionedFile).format) > newest:
            raise FleetError(
                f"{what} has format {found}, newer than format {newest}: upgrade Penproof"
            )
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Damaged(f"{what} is damaged: {error}") from error


def encode(document: VersionedFile) -> bytes:
    return msgspec.json.encode(document, order="deterministic")
