"""Customers' records in the database. `merge` is the only way in which one is written.

A record lies in three sealed parts, so that an attempt rewrites little and damage to one part
spares the others. The enrolments and the spent traces are in the customer's vault. The header,
which outlives an erasure, holds the tombstone and says what the other two must contain.
"""

import hmac
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from edge.errors import DamagedRecord, StoreError
from edge.policy.changes import Change, change_between, with_change
from edge.policy.merging import Effect, effect, merge
from edge.policy.names import customer_digest
from edge.policy.records import Enrolment, Record, Spent
from edge.store.database import Database
from edge.store.keys import StoreKey
from edge.store.sealing import Sealer
from edge.store.tombstones import Tombstones
from edge.store.vaults import Vault, Vaults

# In the clear, for counts and lists only: no decision rests on it.
Condition = Literal["enrolled", "conflict", "damaged", "absent"]

# A vault's ID while it holds only traces, whose enrolment was replaced by one that has not arrived.
NAMELESS = ""


class Header(Struct, frozen=True, array_like=True):
    tombstone: Record
    enrolments: frozenset[str] = frozenset()
    last_spent: int = 0
    lost_traces: bool = False  # damage took some, so a replay could pass until a teller has looked
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class Stored:
    """As much of a record as can be read."""

    record: Record
    header: Header
    pseudonym: int | None = None
    vault: Vault | None = None
    damage: str | None = None

    @property
    def enrolled(self) -> bool:
        return bool(self.header.enrolments or (self.damage and self.pseudonym))

    @property
    def name(self) -> str:
        """The customer's ID, or their pseudonym where damage hides it."""
        return (self.vault and self.vault.customer_id) or f"#{self.pseudonym}"

    def to_supersede(self) -> Record:
        """Return the record for an act that ends all of it, the unreadable enrolments too."""
        unreadable = self.header.enrolments - self.record.enrolment_ids
        return replace(self.record, superseded=self.record.superseded | unreadable)


class Merged(NamedTuple):
    effect: Effect | Literal["mended"]
    before: Stored
    after: Record
    destroyed: bool = False  # the customer's key, even if a new enrolment came with the erasure

    @property
    def name(self) -> str:
        return self.after.id or self.before.name

    @property
    def must_be_named(self) -> bool:
        """Whether the customer can no longer sign as before, which somebody has to be told."""
        return self.effect in ("replaced", "erased", "conflict", "withdrawn")


class Changed(NamedTuple):
    number: int
    stored: Stored


class Customers:
    def __init__(
        self, database: Database, key: StoreKey, sealer: Sealer, tombstones: Tombstones
    ) -> None:
        self.vaults = Vaults(database, sealer)
        self._database = database
        self._sealer = sealer
        self._tombstones = tombstones
        self._tag_key = key.derive("tags")

    def tag(self, digest: bytes) -> str:
        """Return the name under which a record is filed. It says nothing without the key."""
        return hmac.digest(self._tag_key, digest, "sha256")[:16].hex()

    def is_enrolled(self, digest: bytes) -> bool:
        query = "SELECT condition != 'absent' FROM customers WHERE tag = ?"
        return bool(self._database.value(query, self.tag(digest)))

    def pseudonym(self, digest: bytes) -> int | None:
        """Return a customer's number in the audit log. It lasts until they are erased."""
        query = "SELECT pseudonym FROM customers WHERE tag = ?"
        found: int | None = self._database.value(query, self.tag(digest))
        return found

    def vault(self, digest: bytes) -> Vault | None:
        """Return a customer's vault, if they have one. Raises DamagedRecord if its key is."""
        with self._database.transaction(write=False):
            pseudonym = self.pseudonym(digest)
            vault = self._vault(digest, pseudonym) if pseudonym else None
        return vault if vault and vault.customer_id != NAMELESS else None

    def get(self, customer_id: str) -> Record | None:
        """Return an enrolled customer's record. Raises DamagedRecord unless it is whole."""
        stored = self.read(customer_digest(customer_id))
        if stored.damage:
            raise DamagedRecord(stored.damage)
        return stored.record if stored.enrolled else None

    def read(self, digest: bytes) -> Stored:
        """Return what can be read under a digest, and what is damaged."""
        with self._database.transaction(write=False):
            query = "SELECT pseudonym, header FROM customers WHERE tag = ?"
            if row := self._database.one(query, self.tag(digest)):
                return self._read(digest, *row)
        return Stored(Record(digest), Header(Record(digest)))

    def count(self, *conditions: Condition) -> int:
        """Count the customers in these conditions, or all who are enrolled."""
        query = "SELECT count(*) FROM customers WHERE condition = ?"
        wanted = conditions or ("enrolled", "conflict", "damaged")
        return sum(self._database.value(query, condition) for condition in wanted)

    def ids(self, condition: Condition | None = None) -> Iterator[str]:
        """Yield the IDs that can be read, in the order in which they first came here."""
        wanted = f"condition = '{condition}'" if condition else "+condition != 'absent'"
        query = (
            "SELECT pseudonym, sealed FROM customers JOIN keys USING (pseudonym) "
            f"WHERE {wanted} AND pseudonym > ? ORDER BY pseudonym"
        )
        for pseudonym, sealed in self._database.scan(query, 0):
            with suppress(DamagedRecord):
                yield self.vaults.open_key(pseudonym, sealed)[1]

    def last_change(self) -> int:
        return int(self._database.value("SELECT coalesce(max(change), 0) FROM customers"))

    def count_changed_since(self, number: int) -> int:
        return int(self._database.value("SELECT count(*) FROM customers WHERE change > ?", number))

    def changed_since(self, number: int = 0) -> Iterator[Changed]:
        """Yield each record that was written after the change with this number, oldest first.

        One that is written again meanwhile comes at its new number.
        """
        query = "SELECT change, tag FROM customers WHERE change > ? ORDER BY change"
        for change, tag in self._database.scan(query, number):
            with self._database.transaction(write=False):
                row = self._database.one(
                    "SELECT pseudonym, header FROM customers WHERE change = ?", change
                )
                changed = row and Changed(change, self._read_unnamed(tag, *row))
            if changed:
                yield changed

    def merge(self, offered: Record, heard_from: str | None = None) -> Merged:
        """Merge a record into the one that is held. Use `Store.merge`, which also keeps the log."""
        with self._database.transaction():
            before = self.read(offered.digest)
            after = merge(before.record, offered)
            if after == before.record and not before.damage:
                return Merged(effect(before.record, offered, after), before, after)
            return self._write(before, offered, after, heard_from)

    def adopt(self, vault: Vault, record: Record, lost_traces: bool) -> None:
        """Write a migrated record into the vault that its customer already has."""
        empty = Record(record.digest)
        before = Stored(empty, Header(empty, lost_traces=lost_traces), vault.pseudonym, vault)
        self._write_parts(vault, Stored(empty, Header(empty)), record)
        self._write_header(before, _header(before, record, False), record, vault.pseudonym, None)

    def vouch_for(self, digest: bytes) -> None:
        """A teller has seen the customer sign, so lost traces no longer hold back an accept."""
        if (header := self.read(digest).header).lost_traces:
            sealed = self._seal(replace(header, lost_traces=False))
            query = "UPDATE customers SET header = ? WHERE tag = ?"
            self._database.run(query, sealed, self.tag(digest))

    def mend_key(self, backed_up: Stored) -> bool:
        """Take a damaged key from a backup, and say whether that made the record whole.

        A merge would make a new key, and lose the evidence and the log's names with the old one.
        """
        digest = backed_up.record.digest
        with suppress(DamagedRecord):
            self.vault(digest)
            return False
        before = self.read(digest)
        if backed_up.vault and backed_up.pseudonym == before.pseudonym:
            self.vaults.mend_key(backed_up.vault)
        if (held := self.read(digest)).damage:
            return False
        self._write_header(before, held.header, held.record, held.pseudonym, None)
        return True

    def note_damage(self, *pseudonyms: int | None) -> None:
        """Let `status` know, until these records are mended."""
        query = "UPDATE customers SET condition = 'damaged' WHERE pseudonym = ?"
        with suppress(StoreError):
            for pseudonym in pseudonyms:
                self._database.run(query, pseudonym)

    def _write(
        self, before: Stored, offered: Record, after: Record, heard_from: str | None
    ) -> Merged:
        vault, pseudonym = before.vault, before.pseudonym
        destroyed = bool(pseudonym) and _erases(before, after)
        lacks_name = vault is None or vault.customer_id == NAMELESS
        if pseudonym and (destroyed or (lacks_name and after.id)):
            self.vaults.destroy(pseudonym)
            vault = pseudonym = None
        if pseudonym is None and (after.id or after.spent):
            vault = self.vaults.create(after.id or NAMELESS)
            pseudonym = vault.pseudonym
        if vault:
            self._write_parts(vault, before, after)
        header = _header(before, after, destroyed) if pseudonym else Header(after.tombstone())
        condition = self._write_header(before, header, after, pseudonym, heard_from)
        if destroyed and not after.enrolments and before.enrolled:
            return Merged("erased", before, after, destroyed)
        if before.damage and condition == "enrolled" and not destroyed:
            return Merged("mended", before, after)
        return Merged(effect(before.record, offered, after), before, after, destroyed)

    def _write_header(
        self, before: Stored, header: Header, after: Record, pseudonym: int | None, by: str | None
    ) -> Condition:
        if header.tombstone != before.header.tombstone:
            self._tombstones.note(header.tombstone)
        condition: Condition = "conflict" if after.in_conflict else "enrolled"
        if header.enrolments != after.enrolment_ids:
            condition = "damaged"
        elif not after.enrolments:
            condition = "absent"
        change = Change(self.last_change() + 1, heard_from=None)
        if not before.damage:  # a damaged record is sent to nobody, so once mended all is news
            change = change_between(before.record, after, change.number, by)
        header = replace(header, changes=with_change(before.header.changes, change))
        row = self.tag(after.digest), pseudonym, condition, change.number
        self._database.run(
            "REPLACE INTO customers VALUES (?, ?, ?, ?, ?)", *row, self._seal(header)
        )
        return condition

    def _write_parts(self, vault: Vault, before: Stored, after: Record) -> None:
        anew = before.damage or vault is not before.vault
        if anew or after.enrolments != before.record.enrolments:
            vault.write("enrolments", after.enrolments)
            vault.drop("template")
        if anew or after.spent != before.record.spent:
            vault.write("spent", after.spent)
        if before.vault and after.erased != before.record.erased:
            self._database.note_scrub_due()

    def _read(self, digest: bytes, pseudonym: int | None, sealed: bytes) -> Stored:
        damage = None
        try:
            header = self._open(self.tag(digest), sealed)
        except DamagedRecord as error:
            damage = str(error)
            copies = (each for each in self._tombstones if each.digest == digest)
            header = Header(reduce(merge, copies, Record(digest)))
        if pseudonym is None:
            return Stored(header.tombstone, header, damage=damage)

        vault, enrolments, spent = None, None, None
        with suppress(DamagedRecord):
            vault = self._vault(digest, pseudonym)
        with suppress(DamagedRecord):
            enrolments = vault and vault.read("enrolments", tuple[Enrolment, ...])
        with suppress(DamagedRecord):
            spent = vault and vault.read("spent", tuple[Spent, ...])
        record = replace(header.tombstone, enrolments=enrolments or (), spent=spent or ())
        if damage:
            header = Header(header.tombstone, record.enrolment_ids, lost_traces=spent is None)
        found = record.enrolment_ids, record.last_spent
        if None in (enrolments, spent) or found != (header.enrolments, header.last_spent):
            damage = f"the store holds a damaged record: customer #{pseudonym}"
        return Stored(record, header, pseudonym, vault, damage)

    def _read_unnamed(self, tag: str, pseudonym: int | None, sealed: bytes) -> Stored:
        """Read a row whose digest is known only from its header or its vault."""
        with suppress(DamagedRecord):
            return self._read(self._open(tag, sealed).tombstone.digest, pseudonym, sealed)
        with suppress(DamagedRecord):
            if pseudonym and (vault := self.vaults.at(pseudonym)):
                return self._read(customer_digest(vault.customer_id), pseudonym, sealed)
        digests = (each.digest for each in self._tombstones if self.tag(each.digest) == tag)
        return self._read(next(digests, b""), pseudonym, sealed)

    def _vault(self, digest: bytes, pseudonym: int) -> Vault:
        vault = self.vaults.at(pseudonym)
        if vault and (
            vault.customer_id == NAMELESS or customer_digest(vault.customer_id) == digest
        ):
            return vault
        raise DamagedRecord(f"the store holds a damaged record: key of customer #{pseudonym}")

    def _seal(self, header: Header) -> bytes:
        return self._sealer.seal(header, f"header {self.tag(header.tombstone.digest)}")

    def _open(self, tag: str, sealed: bytes) -> Header:
        return self._sealer.open(sealed, f"header {tag}", Header)


def _erases(before: Stored, after: Record) -> bool:
    """Whether all that the customer's key protects has been erased."""
    if after.orders != before.record.orders:
        return True
    news = after.erased - before.record.erased or {*after.erasures} - {*before.record.erasures}
    return bool(news) and before.header.enrolments <= after.erased


def _header(before: Stored, after: Record, destroyed: bool) -> Header:
    """What damage has taken stays on the header until something brings it back or ends it."""
    if destroyed:
        return Header(after.tombstone(), after.enrolment_ids, after.last_spent)
    awaited = before.header.enrolments - after.superseded
    lost_now = bool(before.damage) and after.last_spent < before.header.last_spent
    return Header(
        after.tombstone(),
        after.enrolment_ids | awaited,
        after.last_spent,
        before.header.lost_traces or lost_now,
    )
