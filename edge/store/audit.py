"""The audit log: append-only, chained by hashes, and free of ink.

An entry's personal part is sealed under its customer's key. The chain covers it in that sealed
form, so it still checks after an erasure has made it unreadable.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct

from edge.errors import DamagedRecord
from edge.policy.records import Decision, customer_digest
from edge.store.customers import SCAN_BATCH, Customers, Vault
from edge.store.database import Database
from edge.store.sealing import SealedTable, Sealer

LAST = 2**63 - 1


class Head(Struct, frozen=True):
    sequence: int = 0
    hash: str = "0" * 64


class Entry(Struct, frozen=True, kw_only=True):
    """An entry as it is shown. `customer`, `transaction` and `score` go with an erasure."""

    sequence: int
    time: str
    event: str
    actor: str
    pseudonym: int | None
    customer: str | None
    transaction: str | None
    decision: Decision | None
    score: float | None
    source: str | None
    bundle: str | None
    detail: str
    previous: str
    hash: str


class _Link(Struct, frozen=True, array_like=True):
    previous: str
    at: float
    event: str
    actor: str
    decision: Decision | None
    source: str | None
    bundle: str | None
    detail: str
    personal: bytes | None

    def hash(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self)).hexdigest()


class _Personal(NamedTuple):
    transaction: str | None = None
    score: float | None = None


class AuditLog:
    def __init__(self, database: Database, sealer: Sealer, customers: Customers) -> None:
        self._database = database
        self._sealer = sealer
        self._customers = customers
        # Kept apart from the entries, so that cutting the last ones off shows.
        self._head = SealedTable(database, sealer, "audit head", Head)

    def start(self) -> None:
        self._head.put(Head())

    def head(self) -> Head:
        if (head := self._head.get()) is None:
            raise DamagedRecord("the audit log has lost its head")
        return head

    def append(
        self,
        event: str,
        *,
        actor: str,
        customer: str | None = None,
        pseudonym: int | None = None,
        transaction: str | None = None,
        decision: Decision | None = None,
        score: float | None = None,
        source: str | None = None,
        bundle: str | None = None,
        detail: str = "",
    ) -> Entry:
        """Log an event. An ID that is not enrolled is left out, as nothing could erase it."""
        with self._database.transaction():
            head = self.head()
            sequence = head.sequence + 1
            personal = None
            vault = self._customers.vault(customer_digest(customer)) if customer else None
            if vault:
                pseudonym = vault.pseudonym
                personal = vault.sealer.seal((transaction, score), _place(sequence, pseudonym))
            link = _Link(
                head.hash, time.time(), event, actor, decision, source, bundle, detail, personal
            )
            sealed = self._sealer.seal(link, _place(sequence, pseudonym))
            self._database.run("INSERT INTO audit VALUES (?, ?, ?)", sequence, pseudonym, sealed)
            self._head.put(Head(sequence, link.hash()))
        return self._entry(sequence, pseudonym, link, vault)

    def entries(
        self, *, pseudonym: int | None = None, start: int | None = None, newest_first: bool = False
    ) -> Iterator[Entry]:
        """The entries from the one numbered `start` on, of one customer or of all."""
        for sequence, owner, link in self._links(pseudonym, start, newest_first):
            vault = None
            with suppress(DamagedRecord):  # one customer's damage must not hide the log
                vault = self._customers.vault_at(owner) if owner else None
            yield self._entry(sequence, owner, link, vault)

    def entry(self, sequence: int) -> Entry | None:
        found = next(self.entries(start=sequence), None)
        return found if found and found.sequence == sequence else None

    def check(self) -> Head:
        """Walk the whole chain and return its head, or say where it breaks."""
        head, reached = self.head(), Head()
        for sequence, _, link in self._links(None, None, newest_first=False):
            if reached == head and self.head() != head:
                break  # the rest was appended while this walk ran
            if (sequence, link.previous) != (reached.sequence + 1, reached.hash):
                raise DamagedRecord(f"the audit log breaks after entry {reached.sequence}")
            reached = Head(sequence, link.hash())
        if reached != head:
            raise DamagedRecord(
                f"the audit log ends at entry {reached.sequence}, "
                f"but its head names another entry {head.sequence}"
            )
        return head

    def _links(
        self, pseudonym: int | None, start: int | None, newest_first: bool
    ) -> Iterator[tuple[int, int | None, _Link]]:
        onwards, order, step = ("<=", "DESC", -1) if newest_first else (">=", "ASC", 1)
        query = (
            f"SELECT sequence, pseudonym, sealed FROM audit WHERE sequence {onwards} ? "
            f"AND {'? IS NULL' if pseudonym is None else 'pseudonym = ?'} "
            f"ORDER BY sequence {order} LIMIT {SCAN_BATCH}"
        )
        if start is None:
            start = LAST if newest_first else 0
        while batch := list(self._database.rows(query, start, pseudonym)):
            for sequence, owner, sealed in batch:
                yield sequence, owner, self._sealer.open(sealed, _place(sequence, owner), _Link)
            start = batch[-1][0] + step

    def _entry(
        self, sequence: int, pseudonym: int | None, link: _Link, vault: Vault | None
    ) -> Entry:
        transaction, score = None, None
        if vault and link.personal:
            place = _place(sequence, pseudonym)
            transaction, score = vault.sealer.open(link.personal, place, _Personal)
        return Entry(
            sequence=sequence,
            time=iso_time(link.at),
            event=link.event,
            actor=link.actor,
            pseudonym=pseudonym,
            customer=vault.customer_id if vault else None,
            transaction=transaction,
            decision=link.decision,
            score=score,
            source=link.source,
            bundle=link.bundle,
            detail=link.detail,
            previous=link.previous,
            hash=link.hash(),
        )


def _place(sequence: int, pseudonym: int | None) -> str:
    return f"audit entry {sequence}" + (f" of customer #{pseudonym}" if pseudonym else "")


def iso_time(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
