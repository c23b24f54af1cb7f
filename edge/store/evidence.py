"""Attempts that named a transaction, with their ink and references, kept for a set time.

Each attempt and each part has a key of its own, sealed under the customer's. Expiry overwrites
that key where it lies, since the customer's own key lives on and a deleted row can leave a copy.
"""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec

from edge.errors import DamagedRecord
from edge.policy.evidence import KeptAttempt, decode_attempt, part_name
from edge.store.database import Database
from edge.store.keys import KEY_BYTES
from edge.store.sealing import Sealer
from edge.store.vaults import Vault, Vaults

# An attempt may have to wait for one batch, so it is kept to a few milliseconds.
CUSTOMERS_EXPIRED_AT_ONCE = 10


class KeptEvidence:
    def __init__(self, database: Database, vaults: Vaults, tag: Callable[[bytes], str]) -> None:
        self._database = database
        self._vaults = vaults
        self._tag = tag

    def add(
        self, vault: Vault, attempt: KeptAttempt, parts: Iterable[bytes], elapsed_s: float
    ) -> str:
        """Keep an attempt and those of its parts that are new. Return the attempt's hash."""
        for part in parts:
            if not self.has(vault, part_name(part)):
                self._put(vault, part, None)
        encoded = msgspec.msgpack.encode(attempt)
        self._put(vault, encoded, elapsed_s)
        return part_name(encoded).hex()

    def has(self, vault: Vault, name: bytes) -> bool:
        return self._number(vault, name) is not None

    def get(self, vault: Vault, name: bytes) -> bytes | None:
        """Return an attempt or a part by its hash. Raises DamagedRecord if it cannot be read."""
        number = self._number(vault, name)
        return None if number is None else self._open(vault, number)

    def due(self, kept_before: float) -> set[int]:
        """Return the pseudonyms of a few customers who have an attempt from before that time."""
        query = "SELECT pseudonym FROM evidence WHERE kept_since < ? LIMIT ?"
        rows = self._database.rows(query, kept_before, CUSTOMERS_EXPIRED_AT_ONCE)
        return {pseudonym for (pseudonym,) in rows}

    def expire(self, pseudonym: int, kept_before: float) -> int:
        """Destroy a customer's older attempts and the parts that only they need. Count them."""
        query = "SELECT number, tag, kept_since FROM evidence WHERE pseudonym = ?"
        rows = list(self._database.rows(query, pseudonym))
        attempts = {number: since for number, _, since in rows if since is not None}
        staying = {number for number, since in attempts.items() if since >= kept_before}
        needed = self._tags_needed(pseudonym, staying)
        for number, tag, _ in rows:
            is_needed = number not in attempts and (needed is None or tag in needed)
            if number not in staying and not is_needed:
                self._destroy(number)
        self._database.note_scrub_due()
        return len(attempts) - len(staying)

    def _tags_needed(self, pseudonym: int, attempts: set[int]) -> set[str] | None:
        """Return None where damage hides which parts these attempts need."""
        if not attempts:
            return set()
        with suppress(DamagedRecord):
            if vault := self._vaults.at(pseudonym):
                kept = (decode_attempt(self._open(vault, number)) for number in attempts)
                return {*map(self._tag, set().union(*(attempt.parts for attempt in kept)))}
        return None

    def _number(self, vault: Vault, name: bytes) -> int | None:
        query = "SELECT number FROM evidence WHERE pseudonym = ? AND tag = ?"
        number: int | None = self._database.value(query, vault.pseudonym, self._tag(name))
        return number

    def _put(self, vault: Vault, content: bytes, kept_since: float | None) -> None:
        number = self._database.value("SELECT coalesce(max(number), 0) + 1 FROM evidence_keys")
        key, place = secrets.token_bytes(KEY_BYTES), _place(vault, number)
        sealed_key = vault.sealer.seal_bytes(key, place)
        self._database.run("INSERT INTO evidence_keys VALUES (?, ?)", number, sealed_key)
        row = number, vault.pseudonym, self._tag(part_name(content)), kept_since
        sealed = Sealer(key).seal_bytes(content, place)
        self._database.run("INSERT INTO evidence VALUES (?, ?, ?, ?, ?)", *row, sealed)

    def _open(self, vault: Vault, number: int) -> bytes:
        query = (
            "SELECT evidence_keys.sealed, evidence.sealed"
            " FROM evidence JOIN evidence_keys USING (number) WHERE number = ?"
        )
        sealed_key, sealed = self._database.one(query, number) or (b"", b"")
        place = _place(vault, number)
        return Sealer(vault.sealer.open_bytes(sealed_key, place)).open_bytes(sealed, place)

    def _destroy(self, number: int) -> None:
        wipe = "UPDATE evidence_keys SET sealed = zeroblob(length(sealed)) WHERE number = ?"
        self._database.run(wipe, number)
        self._database.run("DELETE FROM evidence WHERE number = ?", number)


def _place(vault: Vault, number: int) -> str:
    return f"evidence {number} of customer #{vault.pseudonym}"
