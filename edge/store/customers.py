"""Customers, each under a pseudonym and a key of their own.

Erasing a customer destroys that key, and with it whatever else was sealed about them, the personal
parts of the audit log included.
"""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from edge.errors import DamagedRecord
from edge.policy.records import Customer, Erasure, Stamp, customer_digest
from edge.store.database import Database
from edge.store.keys import KEY_BYTES, StoreKey
from edge.store.sealing import SealedTable, Sealer

T = TypeVar("T")

SCAN_BATCH = 1000


@dataclass(frozen=True)
class Vault:
    """One customer's records."""

    database: Database
    pseudonym: int
    customer_id: str
    sealer: Sealer

    def read(self, kind: str, as_type: type[T]) -> T | None:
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

    def customer(self) -> Customer:
        if customer := self.read("references", Customer):
            return customer
        raise DamagedRecord(f"the store has lost a record: {self._place('references')}")

    def _place(self, kind: str) -> str:
        return f"{kind} of customer #{self.pseudonym}"


class Customers:
    def __init__(self, database: Database, key: StoreKey, sealer: Sealer) -> None:
        self._database = database
        self._sealer = sealer
        self._tag_key = key.derive("tags")
        self._erasures = SealedTable(database, sealer, "erasure", Erasure)

    def tag(self, digest: bytes) -> str:
        """The name under which a customer is filed. It says nothing without the store's key."""
        return hmac.digest(self._tag_key, digest, "sha256")[:16].hex()

    def pseudonym(self, digest: bytes) -> int | None:
        found: int | None = self._database.value(
            "SELECT pseudonym FROM customers WHERE tag = ?", self.tag(digest)
        )
        return found

    def vault(self, digest: bytes) -> Vault | None:
        with self._database.transaction(write=False):
            if (pseudonym := self.pseudonym(digest)) is None:
                return None
            vault = self.vault_at(pseudonym)
        if vault is None or customer_digest(vault.customer_id) != digest:
            raise DamagedRecord(f"the store holds a damaged record: key of customer #{pseudonym}")
        return vault

    def vault_at(self, pseudonym: int) -> Vault | None:
        """The vault behind a pseudonym, or None once its customer is erased."""
        sealed = self._database.value("SELECT sealed FROM keys WHERE pseudonym = ?", pseudonym)
        if not sealed or not any(sealed):
            return None
        key, customer_id = self._open_key(pseudonym, sealed)
        return Vault(self._database, pseudonym, customer_id, Sealer(key))

    def get(self, customer_id: str) -> Customer | None:
        return self._customer(customer_digest(customer_id))

    def stamp(self, digest: bytes) -> Stamp | None:
        return customer.stamp if (customer := self._customer(digest)) else None

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM customers"))

    def ids(self, *, skip_damaged: bool = False) -> Iterator[str]:
        """Every customer's ID, in the order of their first enrolment."""
        # In batches, since one long read would keep an erasure from wiping the journal.
        query = "SELECT pseudonym, sealed FROM keys WHERE pseudonym > ? ORDER BY pseudonym LIMIT ?"
        pseudonym = 0
        while batch := list(self._database.rows(query, pseudonym, SCAN_BATCH)):
            for pseudonym, sealed in batch:
                with suppress(*[DamagedRecord] * skip_damaged):
                    if any(sealed):
                        yield self._open_key(pseudonym, sealed)[1]

    def put(self, customer: Customer) -> Vault:
        """Keep a whole customer, in place of what was kept under that ID."""
        digest = customer_digest(customer.id)
        with self._database.transaction():
            try:
                vault = self.vault(digest)
            except DamagedRecord:
                self._destroy(digest)
                vault = None
            vault = vault or self._new_vault(digest, customer.id)
            vault.write("references", customer)
            vault.drop("template")
        return vault

    def erasure(self, digest: bytes) -> Erasure | None:
        return self._erasures.get(self.tag(digest))

    def erasures(self) -> Iterator[Erasure]:
        return self._erasures.values()

    def keep_erasure(self, erasure: Erasure) -> None:
        with self._database.transaction():
            known = None
            with suppress(DamagedRecord):
                known = self.erasure(erasure.digest)
            if known is None or known.stamp < erasure.stamp:
                self._erasures.put(erasure, self.tag(erasure.digest))

    def erase(self, erasure: Erasure) -> bool:
        """Keep the erasure and destroy its customer. Say whether there was one."""
        with self._database.transaction():
            self.keep_erasure(erasure)
            return self._destroy(erasure.digest)

    def _customer(self, digest: bytes) -> Customer | None:
        with self._database.transaction(write=False):
            return vault.customer() if (vault := self.vault(digest)) else None

    def _new_vault(self, digest: bytes, customer_id: str) -> Vault:
        pseudonym = self._database.value("SELECT coalesce(max(pseudonym), 0) + 1 FROM keys")
        key = secrets.token_bytes(KEY_BYTES)
        sealed = self._sealer.seal((key, customer_id), f"key of customer #{pseudonym}")
        self._database.run("INSERT INTO keys VALUES (?, ?)", pseudonym, sealed)
        self._database.run("INSERT INTO customers VALUES (?, ?)", self.tag(digest), pseudonym)
        return Vault(self._database, pseudonym, customer_id, Sealer(key))

    def _open_key(self, pseudonym: int, sealed: bytes) -> tuple[bytes, str]:
        return self._sealer.open(sealed, f"key of customer #{pseudonym}", tuple[bytes, str])

    def _destroy(self, digest: bytes) -> bool:
        # Reads no record, so that a damaged customer can be erased too.
        if (pseudonym := self.pseudonym(digest)) is None:
            return False
        self._database.run("DELETE FROM customers WHERE tag = ?", self.tag(digest))
        for statement in (
            "UPDATE keys SET sealed = zeroblob(length(sealed))",
            "DELETE FROM records",
            "DELETE FROM referrals",
        ):
            self._database.run(f"{statement} WHERE pseudonym = ?", pseudonym)
        self._database.scrub_after_commit()
        return True
