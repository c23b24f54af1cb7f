"""The audit log: append-only, chained by hashes, and free of ink.

An entry's personal part is sealed under its customer's key. The chain covers it in that sealed
form, so it still checks after an erasure has made it unreadable. Each hash is of the bytes as they
were stored, so a later release may add fields at the end of a link.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import starmap
from typing import Any, TypedDict, Unpack

import msgspec
from msgspec import Struct

from edge.errors import DamagedRecord
from edge.policy.names import checked_name, customer_digest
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


class Particulars(TypedDict, total=False):
    """What only an enrolment, an attempt, a ruling or a hold has. They are fields of `Entry`."""

    operating_point: str | None
    threshold: float | None
    device: str | None
    consent_sha256: str | None
    evidence_sha256: str | None
    summary_sha256: str | None
    document_sha256: str | None
    ink_sha256: str | None
    reason: str | None


class Entry(Struct, frozen=True, kw_only=True):
    """An entry as it is shown. An erasure takes `customer`, and the fields of `_Personal`."""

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
    operating_point: str | None = None
    threshold: float | None = None  # the score from which that operating point accepts
    device: str | None = None
    consent_sha256: str | None = None
    evidence_sha256: str | None = None  # of what was kept of the attempt
    summary_sha256: str | None = None
    document_sha256: str | None = None
    ink_sha256: str | None = None
    reason: str | None = None


class Link(Struct, frozen=True, array_like=True, omit_defaults=True):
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
    operating_point: str | None = None
    threshold: float | None = None
    device: str | None = None
    consent_sha256: str | None = None
    evidence_sha256: str | None = None


class _Personal(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The hashes are here since a summary can be guessed from its hash, and ink can be matched."""

    transaction: str | None = None
    score: float | None = None
    summary_sha256: str | None = None
    document_sha256: str | None = None
    ink_sha256: str | None = None
    reason: str | None = None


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
        **particulars: Unpack[Particulars],
    ) -> Entry:
        """Log an event. An ID that is not enrolled is left out, as nothing could erase it."""
        with self._database.transaction():
            head, now = self.head(), self._clock.tick()
            sequence = head.sequence + skip + 1
            personal = None
            public: dict[str, Any] = dict(particulars)
            private = {
                name: public.pop(name) for name in public.keys() & _Personal.__struct_fields__
            }
            vault = self._customers.vault(customer_digest(customer)) if customer else None
            if vault:
                pseudonym = vault.pseudonym
                facts = _Personal(transaction, score, **private)
                personal = vault.sealer.seal(facts, _place(sequence, pseudonym))
                if transaction:
                    self.index_transaction(transaction, sequence)
            what = event, actor, decision, source, bundle, detail, personal
            stored = msgspec.msgpack.encode(Link(head.hash, now.time, *what, now.trusted, **public))
            sealed = self._sealer.seal_bytes(stored, _place(sequence, pseudonym))
            self._database.run("INSERT INTO audit VALUES (?, ?, ?)", sequence, pseudonym, sealed)
            entry = _entry(sequence, pseudonym, stored, vault)
            self._head.put(Head(sequence, entry.hash, head.skipped + skip))
        return entry

    def entries(
        self, *, pseudonym: int | None = None, start: int | None = None, newest_first: bool = False
    ) -> Iterator[Entry]:
        """Yield the entries from the one numbered `start` on, of one customer or of all."""
        return starmap(self._opened, self.stored_links(pseudonym, start, newest_first))

    def entry(self, sequence: int) -> Entry | None:
        query = "SELECT pseudonym, sealed FROM audit WHERE sequence = ?"
        if not (0 < sequence <= LAST and (row := self._database.one(query, sequence))):
            return None
        stored = self._sealer.open_bytes(row[1], _place(sequence, row[0]))
        return self._opened(sequence, row[0], stored)

    def of_transaction(self, transaction: str) -> list[Entry]:
        """Return a transaction's entries, oldest first, whichever Unicode form it is given in.

        An erased customer's are among them, without the name, so that it stays decided.
        """
        query = "SELECT sequence FROM transactions WHERE tag = ? ORDER BY sequence"
        rows = list(self._database.rows(query, self._transaction_tag(transaction)))
        return [entry for (sequence,) in rows if (entry := self.entry(sequence))]

    def index_transaction(self, transaction: str, sequence: int) -> None:
        tag = self._transaction_tag(transaction)
        self._database.run("REPLACE INTO transactions VALUES (?, ?)", tag, sequence)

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

    def _opened(self, sequence: int, owner: int | None, stored: bytes) -> Entry:
        vault = None
        with suppress(DamagedRecord):  # one customer's damage must not hide the log
            vault = self._customers.vaults.at(owner) if owner else None
        return _entry(sequence, owner, stored, vault)

    def _transaction_tag(self, transaction: str) -> bytes:
        name = checked_name(transaction, "a transaction reference")
        return bytes.fromhex(self._customers.tag(f"transaction {name}".encode()))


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
        operating_point=link.operating_point,
        threshold=link.threshold,
        device=link.device,
        consent_sha256=link.consent_sha256,
        evidence_sha256=link.evidence_sha256,
        summary_sha256=personal.summary_sha256,
        document_sha256=personal.document_sha256,
        ink_sha256=personal.ink_sha256,
        reason=personal.reason,
    )


def _place(sequence: int, pseudonym: int | None) -> str:
    return f"audit entry {sequence}" + (f" of customer #{pseudonym}" if pseudonym else "")
