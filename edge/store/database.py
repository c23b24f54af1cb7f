"""SQLite, set up so that a commit survives a power cut and a deletion leaves nothing behind."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from edge.errors import StoreError

FORMAT = 1
BUSY_TIMEOUT_S = 10.0
SCRUB_POLL_S = 0.02

PRAGMAS = (
    "synchronous = FULL",
    "secure_delete = ON",
    "temp_store = MEMORY",
    "cache_size = -256",  # kB; the system's own cache holds the rest, for all connections
)

SCHEMA = (
    "CREATE TABLE facts (topic TEXT, name TEXT, sealed BLOB, PRIMARY KEY (topic, name))",
    # Rows here are only appended, or overwritten at the same length. SQLite then never moves one,
    # so no stale copy of a customer's key can be left in a page's spare room.
    "CREATE TABLE keys (pseudonym INTEGER PRIMARY KEY, sealed BLOB)",
    "CREATE TABLE customers (tag TEXT PRIMARY KEY, pseudonym INTEGER) WITHOUT ROWID",
    "CREATE TABLE records (pseudonym INTEGER, kind TEXT, sealed BLOB, UNIQUE (pseudonym, kind))",
    "CREATE TABLE referrals (number INTEGER PRIMARY KEY, pseudonym INTEGER, at REAL, sealed BLOB)",
    "CREATE INDEX referrals_by_customer ON referrals (pseudonym)",
    "CREATE INDEX referrals_by_time ON referrals (at)",
    "CREATE TABLE audit (sequence INTEGER PRIMARY KEY, pseudonym INTEGER, sealed BLOB)",
    "CREATE INDEX audit_by_customer ON audit (pseudonym)",
    *(
        f"CREATE TRIGGER audit_refuses_{change} BEFORE {change} ON audit "
        "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
        for change in ("update", "delete")
    ),
    "CREATE TABLE scrubs_due (number INTEGER PRIMARY KEY AUTOINCREMENT)",
    f"PRAGMA user_version = {FORMAT}",
)

_CAUSES = {
    sqlite3.SQLITE_BUSY: "is busy in another process",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: the disk is read-only or full, or it is not yours",
    sqlite3.SQLITE_CORRUPT: "is damaged",
    sqlite3.SQLITE_FULL: "cannot be written: the disk is full",
    sqlite3.SQLITE_IOERR: "cannot be used: the disk is full, read-only or failing",
    sqlite3.SQLITE_NOTADB: "is damaged, or is not a Penproof store",
    sqlite3.SQLITE_READONLY: "cannot be written: it is read-only",
}


class Database:
    """One SQLite file, with a connection for each thread that uses it."""

    def __init__(self, path: Path, *, frozen: bool = False) -> None:
        """`frozen` is for a backup, which is read as it lies and may be on a read-only medium."""
        self.path = path
        self._frozen = frozen
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def format(self) -> int:
        """The version of the layout, or 0 before there is one."""
        version: int = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has store format {version}; this Penproof reads format {FORMAT}"
            )
        return version

    def lay_out(self) -> None:
        for statement in SCHEMA:
            self.run(statement)

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        with self._translated():
            return self._connection().execute(sql, values)

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        with self._translated():
            yield from self._connection().execute(sql, values)

    def one(self, sql: str, *values: object) -> Any:
        return next(iter(list(self.rows(sql, *values))), None)

    def value(self, sql: str, *values: object) -> Any:
        return row[0] if (row := self.one(sql, *values)) else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, and one writer at a time. An inner transaction joins the outer one."""
        with self._translated():
            connection = self._connection()
        if connection.in_transaction:
            yield
            return
        self._local.erased = False
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            if connection.in_transaction:
                self.run("ROLLBACK")
        if self._local.erased and not self.scrub(BUSY_TIMEOUT_S):
            raise StoreError(
                "erased, but another process is reading the store, so its journal could not be "
                "wiped yet; the daemon or the next command will wipe it"
            )

    def check_writable(self) -> None:
        with self.transaction():
            self.run("DELETE FROM scrubs_due WHERE number < 0")

    def check_structure(self) -> None:
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise StoreError(f"the store {self.path} is damaged")

    def copy_to(self, path: Path) -> None:
        """Copy one consistent moment, while others go on writing."""
        with closing(Database(path)) as copy, self._translated():
            self._connection().backup(copy._connection())

    def checkpoint(self) -> None:
        """Move the journal into the file. Left to itself, SQLite does so inside some commit."""
        self.value("PRAGMA wal_checkpoint(PASSIVE)")

    def note_scrub_due(self) -> None:
        # The note is part of the transaction, so a scrub that a crash cut off is made up for.
        self.run("INSERT INTO scrubs_due VALUES (NULL)")

    def scrub_after_commit(self) -> None:
        self.note_scrub_due()
        self._local.erased = True

    def scrub(self, patience_s: float = 0) -> bool:
        """Empty the journal if it may hold something erased. Say whether it is now clean."""
        due = self.value("SELECT max(number) FROM scrubs_due")
        if due is None:
            return True
        deadline = time.monotonic() + patience_s
        while not self._empty_journal():
            if time.monotonic() >= deadline:
                return False
            time.sleep(SCRUB_POLL_S)
        self.run("DELETE FROM scrubs_due WHERE number <= ?", due)
        return True

    def _empty_journal(self) -> bool:
        # A checkpoint that waited for a reader would keep every writer out meanwhile.
        self.run("PRAGMA busy_timeout = 0")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.run(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000:.0f}")

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(
                f"{self.path.resolve().as_uri()}?{'immutable=1' if self._frozen else 'mode=rw'}",
                uri=True,
                timeout=BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,  # only so that `close` can reach every thread's
            )
            self._connections.append(connection)
            for setting in PRAGMAS:
                connection.execute(f"PRAGMA {setting}")
            self._local.connection = connection
        return self._local.connection  # type: ignore[no-any-return]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            cause = _CAUSES.get(primary_code, f"is damaged: {error}")
            raise StoreError(f"the store {self.path} {cause}") from error
