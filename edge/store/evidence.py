"""Attempts that named a transaction, with their ink and references, kept for a set time.

Each attempt and each part has a key of its own, sealed under the customer's. Deleting its row in
`evidence` overwrites that key where it lies, since the customer's own key outlives an expiry and a
deleted row can leave a copy.
"""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec

from edge.errors import DamagedRecord
from edge.policy.evidence import KeptAttempt, part_name
from edge.store.database import Database
from edge.store.keys import KEY_BYTES
from edge.store.sealing import Sealer
from edge.store.vaults import Vault

EXPIRED_AT_ONCE = 50  # an attempt may have to wait for one batch
_KEEP_FROM_NOW = (
    "INSERT INTO evidence"
    " VALUES ((SELECT coalesce(max(number), 0) + 1 FROM evidence_keys), ?, ?, ?)"
    " ON CONFLICT (pseudonym, tag) DO UPDATE SET kept_since = max(kept_since, excluded.kept_since)"
)


class KeptEvidence:
    def __init__(self, database: Database, tag: Callable[[bytes], str]) -> None:
        self._database = database
        self._tag = tag

    def add(
        self, vault: Vault, attempt: KeptAttempt, parts: Iterable[bytes], elapsed_s: float
    ) -> str:
        """Keep an attempt, and its parts for as long. Return the attempt's hash."""
        encoded = msgspec.msgpack.encode(attempt)
        for content in (*parts, encoded):
            tag = self._tag(part_name(content))
            self._database.run(_KEEP_FROM_NOW, vault.pseudonym, tag, elapsed_s)
            if not self._readable(vault, tag):  # it is new, or has been damaged
                self._write(vault, tag, content)
        return part_name(encoded).hex()

    def get(self, vault: Vault, name: bytes) -> bytes | None:
        """Return an attempt or a part by its hash. Raises DamagedRecord if it cannot be read."""
        return self._read(vault, self._tag(name))

    def damaged(self, vault: Vault) -> list[str]:
        """Return the tags of a customer's attempts and parts that cannot be read."""
        query = "SELECT tag FROM evidence WHERE pseudonym = ?"
        with self._database.transaction(write=False):
            tags = [tag for (tag,) in self._database.rows(query, vault.pseudonym)]
            return [tag for tag in tags if not self._readable(vault, tag)]

    def mend(self, vault: Vault, backup: "KeptEvidence", vault_in_backup: Vault) -> None:
        """Take from a backup what is damaged here. Nothing that has expired comes back."""
        for tag in self.damaged(vault):
            if content := backup._readable(vault_in_backup, tag):
                self._write(vault, tag, content)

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

    def _read(self, vault: Vault, tag: str) -> bytes | None:
        query = (
            "SELECT number, evidence_keys.sealed, evidence_contents.sealed FROM evidence"
            " LEFT JOIN evidence_keys USING (number) LEFT JOIN evidence_contents USING (number)"
            " WHERE pseudonym = ? AND tag = ?"
        )
        if not (row := self._database.one(query, vault.pseudonym, tag)):
            return None
        number, sealed_key, sealed = row
        place = _place(vault, number)
        return Sealer(vault.sealer.open_bytes(sealed_key, place)).open_bytes(sealed, place)

    def _readable(self, vault: Vault, tag: str) -> bytes | None:
        with suppress(DamagedRecord):
            return self._read(vault, tag)
        return None

    def _write(self, vault: Vault, tag: str, content: bytes) -> None:
        query = "SELECT number FROM evidence WHERE pseudonym = ? AND tag = ?"
        number = self._database.value(query, vault.pseudonym, tag)
        key, place = secrets.token_bytes(KEY_BYTES), _place(vault, number)
        for table, sealed in (
            ("evidence_keys", vault.sealer.seal_bytes(key, place)),
            ("evidence_contents", Sealer(key).seal_bytes(content, place)),
        ):
            # Unlike REPLACE, this overwrites a row where it lies.
            overwrite = "ON CONFLICT (number) DO UPDATE SET sealed = excluded.sealed"
            self._database.run(f"INSERT INTO {table} VALUES (?, ?) {overwrite}", number, sealed)


def _place(vault: Vault, number: int) -> str:
    return f"evidence {number} of customer #{vault.pseudonym}"
