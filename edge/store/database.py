"""SQLite, set up so that a commit survives a power cut and a deletion leaves nothing behind."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from edge.errors import StoreError
from edge.store.locks import FileLock

BUSY_TIMEOUT_S = 10.0
SCRUB_POLL_S = 0.02
SCAN_BATCH = 200  # rows read at once: one long read would keep an erasure from wiping the journal

# A kiosk's own file; a draft that nobody else opens; or a backup, which is read as it lies.
Use = Literal["live", "draft", "frozen"]

PRAGMAS = (
    "secure_delete = ON",
    "temp_store = MEMORY",
    "cache_size = -256",  # kB; the system's own cache holds the rest, for all connections
)
PRAGMAS_FOR: dict[Use, tuple[str, ...]] = {
    "live": ("synchronous = FULL",),
    "draft": ("synchronous = OFF", "journal_mode = MEMORY"),  # flushed once, when it is whole
    "frozen": (),
}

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
    """One SQLite file, with a connection for each thread that uses it.

    Every method raises StoreError if the file or its disk fails.
    """

    def __init__(self, path: Path, use: Use = "live") -> None:
        self.path = path
        self.use = use
        self._local = threading.local()
        self._handles = ExitStack()
        self._file = path.stat()
        if use == "live":
            self._announce_use()

    def close(self) -> None:
        self._handles.close()

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        """Run a statement that writes."""
        with self.transaction(), self._translated():
            return self._connection().execute(sql, values)

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        with self._translated():
            yield from self._connection().execute(sql, values)

    def one(self, sql: str, *values: object) -> Any:
        return next(iter(list(self.rows(sql, *values))), None)

    def value(self, sql: str, *values: object) -> Any:
        return row[0] if (row := self.one(sql, *values)) else None

    def scan(self, sql: str, after: object) -> Iterator[Any]:
        """Yield rows in short reads. `sql` orders by its first column, which must exceed `?`."""
        while batch := list(self.rows(f"{sql} LIMIT {SCAN_BATCH}", after)):
            yield from batch
            after = batch[-1][0]

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, and one writer at a time. An inner transaction joins the outer one."""
        with self._translated():
            connection = self._connection()
        if connection.in_transaction:
            assert self._local.writing or not write, "a write inside a read would skip the lock"
            yield
            return
        with ExitStack() as stack:
            if write:
                stack.enter_context(self._turn_to_write())
            self._local.writing = write
            self.one("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.one("COMMIT")
            finally:
                if connection.in_transaction:
                    self.one("ROLLBACK")

    def check_writable(self) -> None:
        self.run("DELETE FROM scrubs_due WHERE number < 0")

    def check_structure(self) -> None:
        """Read every page, and compare each index with its table."""
        self._require_in_place()
        if self.value("PRAGMA integrity_check(1)") != "ok":
            raise StoreError(f"the store {self.path} is damaged")

    def copy_to(self, empty_file: Path) -> None:
        """Copy one consistent moment, without the free pages, while others go on writing."""
        self.one("VACUUM INTO ?", str(empty_file.resolve()))

    def checkpoint(self) -> None:
        """Move the journal into the file. Left to itself, SQLite does so inside some commit."""
        with self._turn_to_write():
            self.value("PRAGMA wal_checkpoint(PASSIVE)")

    def note_scrub_due(self) -> None:
        # The note is part of the transaction, so a scrub that a crash cut off is made up for.
        self.run("INSERT INTO scrubs_due VALUES (NULL)")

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
        self.one("PRAGMA busy_timeout = 0")
        try:
            with self._turn_to_write():
                return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.one(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000:.0f}")

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Keep writes and checkpoints apart, in all processes.

        Before 3.51.3, SQLite can lose commits when a checkpoint runs beside another connection's
        write (its "WAL-reset bug"). Its own checkpoints run inside a commit, so this covers them.
        """
        if self.use != "live":
            yield
            return
        with self._translated():
            if not hasattr(self._local, "locks"):
                self._local.locks = self._lock("queue"), self._lock("write")
            queue, lock = self._local.locks
            # Whoever waits holds the queue, so a long import cannot take turn after turn.
            try:
                had = queue.take("turn", BUSY_TIMEOUT_S) and lock.take("turn", BUSY_TIMEOUT_S)
            finally:
                queue.release()
        if not had:
            raise StoreError(f"the store {self.path} {_CAUSES[sqlite3.SQLITE_BUSY]}")
        try:
            self._require_in_place()
            yield
        finally:
            lock.release()

    def _require_in_place(self) -> None:
        """What is written to a file that was moved away would be acknowledged and then lost."""
        if not (self.path.exists() and os.path.samestat(self._file, self.path.stat())):
            raise StoreError(f"the store {self.path} was moved or replaced while it was in use")

    def _announce_use(self) -> None:
        with suppress(OSError, sqlite3.Error):  # a disk that takes no writes can still be read
            if not self._lock("use").take("shared", BUSY_TIMEOUT_S):
                self.close()
                raise StoreError(f"the store {self.path} is being restored")

    def _lock(self, name: str) -> FileLock:
        lock = FileLock(self.path.parent, name)
        self._handles.callback(lock.close)
        return lock

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._require_in_place()
            mode = "immutable=1" if self.use == "frozen" else "mode=rw"
            connection = sqlite3.connect(
                f"{self.path.resolve().as_uri()}?{mode}",
                uri=True,
                timeout=BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,  # only so that `close` can reach every thread's
            )
            self._handles.callback(connection.close)
            for setting in (*PRAGMAS, *PRAGMAS_FOR[self.use]):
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
