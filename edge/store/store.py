"""Everything that a kiosk keeps, in one encrypted SQLite file."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Self

from edge.errors import DamagedRecord, StoreError
from edge.policy.lockout import Lockout
from edge.policy.records import Erasure, Stamp, customer_digest
from edge.store.audit import AuditLog
from edge.store.customers import Customers, Vault
from edge.store.database import Database
from edge.store.files import append_private, make_private_folder, private_draft, write_private
from edge.store.keys import Identity, StoreKey, locate_key, read_key
from edge.store.sealing import SealedTable, Sealer
from edge.store.settings import SETTINGS_FILE, load_settings

DATABASE_FILE = "kiosk.db"
ERASURES_FILE = "erasures"

# Stands in for the generation of a damaged record, above any that real use reaches.
UNREADABLE_GENERATION = 1_000_000


class Store:
    def __init__(self, database: Database, key: StoreKey) -> None:
        self.database = database
        self.key = key
        self.identity = Identity(key)
        self.sealer = Sealer(key.derive("sealing"))
        self.customers = Customers(database, key, self.sealer)
        self.audit = AuditLog(database, self.sealer, self.customers)
        self.lockouts = SealedTable(database, self.sealer, "lockout", Lockout)
        self._owner = SealedTable(database, self.sealer, "owner", str)

    @staticmethod
    def exists(state: Path) -> bool:
        return (state / DATABASE_FILE).exists()

    @classmethod
    def open(cls, state: Path, *, create: bool = False) -> Self:
        key_file = locate_key(state, load_settings(state)).path
        if not cls.exists(state):
            if not create:
                raise StoreError(f"there is no store in {state}: nobody is enrolled there")
            cls._create(state, key_file)
        store = cls.open_file(Database(state / DATABASE_FILE), read_key(key_file))
        with suppress(StoreError):  # a disk that cannot be written can still be read
            store.database.scrub()
        return store

    @classmethod
    def open_file(cls, database: Database, key: StoreKey) -> Self:
        store = cls(database, key)
        try:
            if not database.format():
                raise StoreError(f"{database.path} is empty, or is not a Penproof store")
            try:
                store._owner.get()
            except DamagedRecord:
                raise StoreError(f"{database.path} belongs to another key, or is damaged") from None
        except StoreError:
            database.close()
            raise
        return store

    @classmethod
    def _create(cls, state: Path, key_file: Path) -> None:
        make_private_folder(state)
        if all(path.name == SETTINGS_FILE for path in state.iterdir()):
            state.chmod(0o700)  # made by hand for the kiosk, and not some folder with other uses
        # SQLite's own locking, which works on every system, keeps two first commands apart.
        with closing(Database(_lock_file(state))) as lock, lock.transaction():
            if cls.exists(state):
                return
            if not key_file.exists():
                write_private(key_file, f"{StoreKey().code}\n".encode())
            with (
                private_draft(state / DATABASE_FILE) as draft,
                cls(Database(draft), read_key(key_file)) as store,
            ):
                with store.transaction():
                    store.database.lay_out()
                    store._owner.put(store.identity.id)
                    store.audit.start()
                store.database.run("PRAGMA journal_mode = WAL")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        return self.database.transaction(write=write)

    def next_stamp(self, digest: bytes, *, erasing: bool = False) -> Stamp:
        """A stamp that outranks all that is known here of one customer ID."""
        known = []
        unreadable = 0
        try:
            known += [erasure.stamp] if (erasure := self.customers.erasure(digest)) else []
            known += [stamp] if (stamp := self.customers.stamp(digest)) else []
        except DamagedRecord:
            unreadable = UNREADABLE_GENERATION
        erasures = max((stamp.erasures for stamp in known), default=0)
        generation = max([unreadable, *(stamp.generation for stamp in known)])
        return Stamp(erasures + erasing, generation + 1, time.time(), self.identity.id)

    def mend(self, vault: Vault) -> None:
        """Drop whichever is damaged of the records that a customer can do without."""
        for kind in ("template", "history"):
            try:
                vault.read(kind, object)
            except DamagedRecord:
                vault.drop(kind)
        tag = self.customers.tag(customer_digest(vault.customer_id))
        try:
            self.lockouts.get(tag)
        except DamagedRecord:
            self.lockouts.delete(tag)

    def erase(self, erasure: Erasure, *, actor: str) -> bool:
        """Keep the erasure, destroy its customer and log that. Say whether there was one."""
        with self.transaction():
            if pseudonym := self.customers.pseudonym(erasure.digest):
                self.audit.append("erased", actor=actor, pseudonym=pseudonym)
                self.lockouts.delete(self.customers.tag(erasure.digest))
                self._note_beside(erasure)
            return self.customers.erase(erasure)

    def erasures_beside(self) -> Iterator[Erasure]:
        """The erasures noted outside the database, which a restore needs when that is lost."""
        path = self.database.path.with_name(ERASURES_FILE)
        for line in path.read_bytes().split() if path.exists() else []:
            with suppress(DamagedRecord, ValueError):  # a line that a crash cut short
                yield self.sealer.open(bytes.fromhex(line.decode()), ERASURES_FILE, Erasure)

    def _note_beside(self, erasure: Erasure) -> None:
        line = self.sealer.seal(erasure, ERASURES_FILE).hex()
        append_private(self.database.path.with_name(ERASURES_FILE), f"\n{line}".encode())


def _lock_file(state: Path) -> Path:
    path = state / "creation.lock"
    path.touch(mode=0o600)
    return path
