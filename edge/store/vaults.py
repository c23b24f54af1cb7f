"""Each customer has a pseudonym and a key of their own, and all about them is sealed under it.

Erasing a customer destroys that key, and with it the personal parts of their audit entries.
"""

import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from msgspec import Raw

from edge.errors import DamagedRecord
from edge.store.database import Database
from edge.store.keys import KEY_BYTES
from edge.store.sealing import Sealer

T = TypeVar("T")


@dataclass(frozen=True)
class Vault:
    """What is sealed under one customer's key."""

    database: Database
    pseudonym: int
    customer_id: str
    sealer: Sealer

    def read(self, kind: str, as_type: type[T]) -> T | None:
        """Return what is kept of this kind. Raises DamagedRecord if that cannot be opened."""
        row = self.database.one(
            "SELECT sealed FROM records WHERE pseudonym = ? AND kind = ?", self.pseudonym, kind
        )
        return self.sealer.open(row[0], self._place(kind), as_type) if row else None

    def write(self, kind: str, value: object) -> None:
        sealed = self.sealer.seal(value, self._place(kind))
        self.database.run("REPLACE INTO records VALUES (?, ?, ?)", self.pseudonym, kind, sealed)

    def drop(self, kind: str) -> None:
        self.database.run(
            "DELETE FROM records WHERE pseudonym = ? AND kind = ?", self.pseudonym, kind
        )

    def _place(self, kind: str) -> str:
        return f"{kind} of customer #{self.pseudonym}"


class Vaults:
    def __init__(self, database: Database, sealer: Sealer) -> None:
        self._database = database
        self._sealer = sealer

    def at(self, pseudonym: int) -> Vault | None:
        """Return the vault behind a pseudonym, or None once its customer is erased.

        Raises DamagedRecord if its key cannot be opened.
        """
        sealed = self._database.value("SELECT sealed FROM keys WHERE pseudonym = ?", pseudonym)
        if not sealed or not any(sealed):
            return None
        key, customer_id = self.open_key(pseudonym, sealed)
        return Vault(self._database, pseudonym, customer_id, Sealer(key))

    def open_key(self, pseudonym: int, sealed: bytes) -> tuple[bytes, str]:
        """Return the key and the customer's ID from a row of the table `keys`."""
        return self._sealer.open(sealed, _place(pseudonym), tuple[bytes, str])

    def create(self, customer_id: str) -> Vault:
        pseudonym = self._database.value("SELECT coalesce(max(pseudonym), 0) + 1 FROM keys")
        key = secrets.token_bytes(KEY_BYTES)
        sealed = self._sealer.seal((key, customer_id), _place(pseudonym))
        self._database.run("INSERT INTO keys VALUES (?, ?)", pseudonym, sealed)
        return Vault(self._database, pseudonym, customer_id, Sealer(key))

    def mend_key(self, backed_up: Vault) -> None:
        """Take a key from a backup, if it is the one that opens the records here."""
        pseudonym, query = backed_up.pseudonym, "SELECT sealed FROM keys WHERE pseudonym = ?"
        with suppress(DamagedRecord):
            if replace(backed_up, database=self._database).read("enrolments", Raw):
                sealed = backed_up.database.value(query, pseudonym)
                self._database.run(
                    "UPDATE keys SET sealed = ? WHERE pseudonym = ?", sealed, pseudonym
                )

    def destroy(self, pseudonym: int) -> None:
        """Wipe a vault. This reads nothing in it, so a damaged one can be wiped too."""
        for statement in (
            "UPDATE keys SET sealed = zeroblob(length(sealed))",
            "DELETE FROM records",
            "DELETE FROM referrals",
            "DELETE FROM evidence",
        ):
            self._database.run(f"{statement} WHERE pseudonym = ?", pseudonym)
        self._database.note_scrub_due()


def _place(pseudonym: int) -> str:
    return f"key of customer #{pseudonym}"
