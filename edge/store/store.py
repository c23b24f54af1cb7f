"""Everything that a kiosk keeps about its customers, in one encrypted SQLite file."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

from edge.errors import DamagedRecord, StoreError
from edge.policy.acts import Origin
from edge.policy.lockout import Lockout
from edge.policy.records import Record
from edge.store import folder, migrations
from edge.store.activity import Activity
from edge.store.audit import AuditLog
from edge.store.clock import Clock
from edge.store.customers import Customers, Merged
from edge.store.database import BUSY_TIMEOUT_S, Database
from edge.store.evidence import KeptEvidence
from edge.store.evidence_folder import EvidenceFolder
from edge.store.folder import DATABASE_FILE
from edge.store.keys import Identity, StoreKey, locate_key, read_key
from edge.store.peers import Peers
from edge.store.recovery import Recovery
from edge.store.sealing import SealedTable, Sealer
from edge.store.settings import load_settings
from edge.store.tallies import Tallies
from edge.store.tombstones import Tombstones

T = TypeVar("T")

RECORDS_AT_ONCE = 25  # a verification waits for the transaction in progress


class Store:
    """The open store. Its methods raise StoreError if the file, its disk or a record fails."""

    def __init__(self, state: Path, database: Database, key: StoreKey) -> None:
        self.state = state
        self.database = database
        self.key = key
        self.identity = Identity(key)
        self.sealer = sealer = Sealer(key.derive("sealing"))
        self.clock = Clock(database, sealer, rtc=load_settings(state).clock.rtc)
        self.tombstones = Tombstones(state, database, sealer)
        self.customers = Customers(database, key, sealer, self.tombstones)
        self.audit = AuditLog(database, sealer, self.customers, self.clock)
        self.recovery = Recovery(database, sealer, self.audit, self.clock)
        self.evidence = KeptEvidence(database, self.customers.tag)
        self.evidence_folder = EvidenceFolder(state, sealer, self.customers.tag)
        self.activity = Activity(database, sealer, self.customers, self.clock)
        self.consent_texts = SealedTable(database, sealer, "consent text", str)  # by their hashes
        self.erasure_entries = SealedTable(database, sealer, "erasure entry", int)  # by tag
        self.lockouts = SealedTable(database, sealer, "lockout", Lockout)
        self.peers = Peers(database, sealer)
        self.tallies = Tallies(database, sealer, self.clock)
        self._owner = SealedTable(database, sealer, "owner", str)

    @staticmethod
    def exists(state: Path) -> bool:
        return (state / DATABASE_FILE).exists()

    @classmethod
    def open(cls, state: Path, *, create: bool = False, key: StoreKey | None = None) -> Self:
        """Open the store in a state folder, and bring it to this release's format.

        `create` makes one if there has never been one. `key` stands in for the key file.
        """
        key_file = locate_key(state, load_settings(state)).path
        if not cls.exists(state):
            if not create:
                raise StoreError(folder.why_no_store(state))
            with folder.creating(state, None if key else key_file) as draft:
                if draft:
                    cls.lay_out(state, draft, key or read_key(key_file)).database.close()
        key = key or read_key(key_file)
        store = cls.open_file(state, Database(state / DATABASE_FILE), key)
        try:
            migrations.migrate(store)
            store._notice_if_put_back()
        except BaseException:
            store.database.close()
            raise
        store.tidy()
        return store

    @classmethod
    def open_file(cls, state: Path, database: Database, key: StoreKey) -> Self:
        """Open a database in whichever format it has, once it proves to be this key's."""
        try:
            store = cls(state, database, key)
            if not migrations.format_of(database):
                raise StoreError(f"{database.path} is empty, or is not a Penproof store")
            try:
                store._owner.get()
            except DamagedRecord:
                raise StoreError(f"{database.path} belongs to another key, or is damaged") from None
        except BaseException:
            database.close()
            raise
        return store

    @classmethod
    def lay_out(cls, state: Path, empty_file: Path, key: StoreKey) -> Self:
        store = cls(state, Database(empty_file, "draft"), key)
        migrations.migrate(store)
        store._owner.put(store.identity.id)
        store.audit.start()
        store.database.one("PRAGMA journal_mode = WAL")
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        return self.database.transaction(write=write)

    def origin(self) -> Origin:
        return Origin(self.identity.id, self.clock.now())

    def merge(self, record: Record, *, actor: str, heard_from: str | None = None) -> Merged:
        """Merge a record into the store, and end whatever rested on the enrolments that it ends.

        Call `tidy` once the transaction is over.
        """
        with self.transaction():
            merged = self.customers.merge(record, heard_from)
            before = merged.before
            self.activity.note(merged)
            if merged.destroyed:
                self.lockouts.delete(tag := self.customers.tag(record.digest))
                entry = self.audit.append("erased", actor=actor, pseudonym=before.pseudonym)
                self.erasure_entries.put(entry.sequence, tag)
            elif before.vault and before.header.enrolments - merged.after.enrolment_ids:
                self._drop_referrals(before.vault.pseudonym, merged.after, actor)
            return merged

    def in_short_transactions(self, items: Iterable[T], work: Callable[[T], None]) -> None:
        """Do a long job without holding up a verification. Run again, it finishes what is left."""
        remaining = iter(items)
        try:
            while batch := list(islice(remaining, RECORDS_AT_ONCE)):
                with self.transaction():
                    for item in batch:
                        work(item)
        finally:
            self.tidy()

    def tidy(self) -> None:
        """Do what committed changes have left to do. If the disk refuses, it stays due."""
        with suppress(StoreError, OSError):
            folder.clear_scratch(self.state)
            self.database.scrub()
        with suppress(StoreError, OSError):
            self.tombstones.flush()
        if self.evidence_folder.drafts():  # no erasure would reach the ink in them
            with suppress(StoreError, OSError), self.transaction():  # in which holds are written
                for draft in self.evidence_folder.drafts():
                    draft.unlink()

    def require_wiped(self) -> None:
        """Wait until no file holds what was erased."""
        self.tidy()
        if not self.database.scrub(BUSY_TIMEOUT_S):
            raise StoreError(
                "erased, but another process is reading the store, so its journal could not be "
                "wiped yet; the daemon or the next command will wipe it"
            )

    def _drop_referrals(self, pseudonym: int, record: Record, actor: str) -> None:
        query = "SELECT number, enrolment FROM referrals WHERE pseudonym = ? ORDER BY number"
        referrals = dict(self.database.rows(query, pseudonym))
        if ended := [n for n, enrolment in referrals.items() if enrolment in record.superseded]:
            for number in ended:
                self.database.run("DELETE FROM referrals WHERE number = ?", number)
            detail = ", ".join(map(str, ended))
            self.audit.append("referrals-dropped", actor=actor, pseudonym=pseudonym, detail=detail)

    def _notice_if_put_back(self) -> None:
        """A database that was copied back by hand is as far behind as a restored one."""
        if migrations.is_backup(self.database):
            raise StoreError(
                f"{self.database.path} is a backup: move it away, and run `penproof restore` on it"
            )
        with self.transaction(write=False):
            if not self.tombstones.ahead_of_database():
                return
        with self.transaction():
            if self.tombstones.ahead_of_database():
                self.tombstones.mark_as_read()
                self.recovery.fall_behind(actor="kiosk", detail="an older database was put back")
                for tombstone in self.tombstones:
                    self.merge(tombstone, actor="kiosk")
