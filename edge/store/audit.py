"""The audit log: append-only, chained by hashes, and free of ink.

An entry's personal part is sealed under its customer's key. The chain covers it in that sealed
form, so it still checks after an erasure has made it unreadable. Each hash is of the bytes as they
were stored, so a later release may add fields at the end of a link.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from edge.errors import DamagedRecord
from edge.policy.names import customer_digest
from edge.policy.records import Decision
from edge.store.clock import Clock, iso_time
from edge.store.customers import Customers
from edge.store.database import SCAN_BATCH, Database
from edge.store.sealing import SealedTable, Sealer
from edge.store.vaults import Vault

LAST = 2**63 - 1


class Head(Struct, frozen=True, omit_defaults=True):
    sequence: int
    hash: str
    skipped: int = 0  # numbers that restores have left out, as lost entries may have used them

    @property
    def entries(self) -> int:
        return self.sequence - self.skipped


START = Head(0, "0" * 64)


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
    time_trusted: bool = False


class Link(Struct, frozen=True, array_like=True):
    """An entry as it is stored and hashed."""

    previous: str
    at: float
    event: str
    actor: str
    decision: Decision | None
    source: str | None
    bundle: str | None
    detail: str
    personal: bytes | None
    time_trusted: bool = False


class _Personal(Struct, frozen=True, array_like=True):
    transaction: str | None = None
    score: float | None = None


def read_link(stored: bytes) -> tuple[Link, str]:
    """Return a link and its hash."""
    return msgspec.msgpack.decode(stored, type=Link), hashlib.sha256(stored).hexdigest()


class AuditLog:
    def __init__(
        self, database: Database, sealer: Sealer, customers: Customers, clock: Clock
    ) -> None:
        self._database = database
        self._sealer = sealer
        self._customers = customers
        self._clock = clock
        # Kept apart from the entries, so that cutting the last ones off shows.
        self._head = SealedTable(database, sealer, "audit head", Head)

    def start(self) -> None:
        self._head.put(START)

    def head(self) -> Head:
        """Return the newest entry's number and hash. Raises DamagedRecord if they are lost."""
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
        skip: int = 0,
    ) -> Entry:
        """Log an event. An ID that is not enrolled is left out, as nothing could erase it."""
        with self._database.transaction():
            head, now = self.head(), self._clock.tick()
            sequence = head.sequence + skip + 1
            personal = None
            vault = self._customers.vault(customer_digest(customer)) if customer else None
            if vault:
                pseudonym = vault.pseudonym
                facts = _Personal(transaction, score)
                personal = vault.sealer.seal(facts, _place(sequence, pseudonym))
            what = event, actor, decision, source, bundle, detail, personal
            stored = msgspec.msgpack.encode(Link(head.hash, now.time, *what, now.trusted))
            sealed = self._sealer.seal_bytes(stored, _place(sequence, pseudonym))
            self._database.run("INSERT INTO audit VALUES (?, ?, ?)", sequence, pseudonym, sealed)
            entry = _entry(sequence, pseudonym, stored, vault)
            self._head.put(Head(sequence, entry.hash, head.skipped + skip))
        return entry

    def entries(
        self, *, pseudonym: int | None = None, start: int | None = None, newest_first: bool = False
    ) -> Iterator[Entry]:
        """Yield the entries from the one numbered `start` on, of one customer or of all."""
        for sequence, owner, stored in self.stored_links(pseudonym, start, newest_first):
            vault = None
            with suppress(DamagedRecord):  # one customer's damage must not hide the log
                vault = self._customers.vaults.at(owner) if owner else None
            yield _entry(sequence, owner, stored, vault)

    def entry(self, sequence: int) -> Entry | None:
        found = next(self.entries(start=sequence), None)
        return found if found and found.sequence == sequence else None

    def check(self) -> Head:
        """Walk the whole chain and return its head. Raises DamagedRecord where it breaks."""
        head, reached = self.head(), START
        for sequence, _, stored in self.stored_links():
            if reached == head and self.head() != head:
                break  # the rest was appended while this walk ran
            link, link_hash = read_link(stored)
            if link.previous != reached.hash:
                raise DamagedRecord(f"the audit log breaks after entry {reached.sequence}")
            reached = Head(sequence, link_hash, sequence - reached.entries - 1)
        if reached != head:
            raise DamagedRecord(
                f"the audit log ends at entry {reached.sequence}, "
                f"but its head names another entry {head.sequence}"
            )
        return head

    def stored_links(
        self, pseudonym: int | None = None, start: int | None = None, newest_first: bool = False
    ) -> Iterator[tuple[int, int | None, bytes]]:
        """Yield each entry's number, its pseudonym and the bytes that `read_link` takes."""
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
                yield sequence, owner, self._sealer.open_bytes(sealed, _place(sequence, owner))
            start = batch[-1][0] + step


def _entry(sequence: int, pseudonym: int | None, stored: bytes, vault: Vault | None) -> Entry:
    link, link_hash = read_link(stored)
    personal = _Personal()
    if vault and link.personal:
        personal = vault.sealer.open(link.personal, _place(sequence, pseudonym), _Personal)
    return Entry(
        sequence=sequence,
        time=iso_time(link.at),
        event=link.event,
        actor=link.actor,
        pseudonym=pseudonym,
        customer=vault.customer_id if vault else None,
        transaction=personal.transaction,
        decision=link.decision,
        score=personal.score,
        source=link.source,
        bundle=link.bundle,
        detail=link.detail,
        previous=link.previous,
        hash=link_hash,
        time_trusted=link.time_trusted,
    )


def _place(sequence: int, pseudonym: int | None) -> str:
    return f"audit entry {sequence}" + (f" of customer #{pseudonym}" if pseudonym else "")
