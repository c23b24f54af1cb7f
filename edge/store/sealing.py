"""Typed values in and out of authenticated encryption."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from edge.errors import DamagedRecord
from edge.store.database import Database

T = TypeVar("T")

NONCE_BYTES = 12


class Sealer:
    """One key. `place` binds a value to where it is kept, so that rows cannot be swapped."""

    def __init__(self, key: bytes) -> None:
        # A Pi 4 has no AES instructions, and ChaCha20 needs none.
        self._cipher = ChaCha20Poly1305(key)

    def seal(self, value: object, place: str) -> bytes:
        return self.seal_bytes(msgspec.msgpack.encode(value), place)

    def open(self, sealed: bytes, place: str, kind: type[T]) -> T:
        """Return a sealed value. Raises DamagedRecord if it was changed or moved."""
        return msgspec.msgpack.decode(self.open_bytes(sealed, place), type=kind)

    def seal_bytes(self, plain: bytes, place: str) -> bytes:
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, place.encode())

    def open_bytes(self, sealed: bytes, place: str) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], place.encode())
        except (InvalidTag, TypeError, ValueError):
            raise DamagedRecord(f"the store holds a damaged record: {place}") from None


@dataclass(frozen=True)
class SealedTable(Generic[T]):
    """Values of one kind under names, in the table `facts`."""

    database: Database
    sealer: Sealer
    topic: str
    kind: type[T]

    def get(self, name: str = "") -> T | None:
        row = self.database.one(
            "SELECT sealed FROM facts WHERE topic = ? AND name = ?", self.topic, name
        )
        return self._open(name, *row) if row else None

    def put(self, value: T, name: str = "") -> None:
        sealed = self.sealer.seal(value, self._place(name))
        self.database.run("REPLACE INTO facts VALUES (?, ?, ?)", self.topic, name, sealed)

    def delete(self, name: str = "") -> None:
        self.database.run("DELETE FROM facts WHERE topic = ? AND name = ?", self.topic, name)

    def names(self) -> list[str]:
        query = "SELECT name FROM facts WHERE topic = ? ORDER BY name"
        return [name for (name,) in self.database.rows(query, self.topic)]

    def values(self) -> Iterator[T]:
        rows = self.database.rows("SELECT name, sealed FROM facts WHERE topic = ?", self.topic)
        return (self._open(*row) for row in rows)

    def _open(self, name: str, sealed: bytes) -> T:
        return self.sealer.open(sealed, self._place(name), self.kind)

    def _place(self, name: str) -> str:
        return f"{self.topic} {name}".strip()
