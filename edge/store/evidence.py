"""Attempts that named a transaction, with their ink and references, kept for a set time.

Each attempt and each part has a key of its own, sealed under the customer's. Deleting its row in
`evidence` overwrites that key where it lies, since the customer's own key outlives an expiry and a
deleted row can leave a copy.
"""

import secrets
from collections.abc import Callable, Iterable

import msgspec

from edge.policy.evidence import KeptAttempt, part_name
from edge.store.database import Database
from edge.store.keys import KEY_BYTES
from edge.store.sealing import Sealer
from edge.store.vaults import Vault

EXPIRED_AT_ONCE = 50  # an attempt may have to wait for one batch


class KeptEvidence:
    def __init__(self, database: Database, tag: Callable[[bytes], str]) -> None:
        self._database = database
        self._tag = tag

    def add(
        self, vault: Vault, attempt: KeptAttempt, parts: Iterable[bytes], elapsed_s: float
    ) -> str:
        """Keep an attempt, and its parts for as long. Return the attempt's hash."""
        encoded = msgspec.msgpack.encode(attempt)
        contents = {self._tag(part_name(content)): content for content in (*parts, encoded)}
        these = f"pseudonym = ? AND tag IN ({', '.join('?' * len(contents))})"
        values = vault.pseudonym, *contents
        renew = f"UPDATE evidence SET kept_since = max(kept_since, ?) WHERE {these}"
        self._database.run(renew, elapsed_s, *values)
        for (known,) in list(
            self._database.rows(f"SELECT tag FROM evidence WHERE {these}", *values)
        ):
            del contents[known]
        for tag, content in contents.items():
            self._put(vault, tag, content, elapsed_s)
        return part_name(encoded).hex()

    def get(self, vault: Vault, name: bytes) -> bytes | None:
        """Return an attempt or a part by its hash. Raises DamagedRecord if it cannot be read."""
        query = (
            "SELECT number, evidence_keys.sealed, evidence_contents.sealed FROM evidence"
            " LEFT JOIN evidence_keys USING (number) LEFT JOIN evidence_contents USING (number)"
            " WHERE pseudonym = ? AND tag = ?"
        )
        if not (row := self._database.one(query, vault.pseudonym, self._tag(name))):
            return None
        number, sealed_key, sealed = row
        place = _place(vault, number)
        return Sealer(vault.sealer.open_bytes(sealed_key, place)).open_bytes(sealed, place)

    def has_older(self, kept_before: float) -> bool:
        return bool(
            self._database.one("SELECT 1 FROM evidence WHERE kept_since < ? LIMIT 1", kept_before)
        )

    def expire(self, kept_before: float) -> int:
        """Destroy a batch of what no attempt has needed since that time, and count it."""
        # An attempt has a higher number than its parts, so it is never left without them.
        oldest = "SELECT number FROM evidence WHERE kept_since < ? ORDER BY kept_since, number DESC"
        self._database.note_scrub_due()
        statement = f"DELETE FROM evidence WHERE number IN ({oldest} LIMIT {EXPIRED_AT_ONCE})"
        return self._database.run(statement, kept_before).rowcount

    def _put(self, vault: Vault, tag: str, content: bytes, kept_since: float) -> None:
        run = self._database.run
        number = self._database.value("SELECT coalesce(max(number), 0) + 1 FROM evidence_keys")
        key, place = secrets.token_bytes(KEY_BYTES), _place(vault, number)
        sealed = Sealer(key).seal_bytes(content, place)
        run("INSERT INTO evidence VALUES (?, ?, ?, ?)", number, vault.pseudonym, tag, kept_since)
        run("INSERT INTO evidence_keys VALUES (?, ?)", number, vault.sealer.seal_bytes(key, place))
        run("INSERT INTO evidence_contents VALUES (?, ?)", number, sealed)


def _place(vault: Vault, number: int) -> str:
    return f"evidence {number} of customer #{vault.pseudonym}"
