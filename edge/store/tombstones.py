"""A second copy, beside the database, of every erasure, re-enrolment and undo.

A backup cannot know what ended after it was made. When the database is lost and the card is not,
this file does. Its presence also shows that the folder has had a store.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from edge.errors import DamagedRecord
from edge.policy.records import Record
from edge.store.database import SCAN_BATCH, Database
from edge.store.files import append_private
from edge.store.sealing import SealedTable, Sealer

T = TypeVar("T")

TOMBSTONES_FILE = "tombstones"


class Tombstones:
    def __init__(self, state: Path, database: Database, sealer: Sealer) -> None:
        self._path = state / TOMBSTONES_FILE
        self._database = database
        self._sealer = sealer
        self._length = SealedTable(database, sealer, "length of the tombstones", int)

    def __iter__(self) -> Iterator[Record]:
        for (sealed,) in list(self._database.rows("SELECT sealed FROM tombstones_due")):
            with suppress(DamagedRecord):
                yield self._sealer.open(sealed, TOMBSTONES_FILE, Record)
        yield from sealed_lines(self._path, self._sealer, Record)

    def note(self, tombstone: Record) -> None:
        """Queue it inside the transaction, so that only what was committed reaches the file."""
        sealed = self._sealer.seal(tombstone, TOMBSTONES_FILE)
        self._database.run("INSERT INTO tombstones_due VALUES (NULL, ?)", sealed)

    def due(self) -> bool:
        return self._database.value("SELECT 1 FROM tombstones_due LIMIT 1") is not None

    def flush(self) -> None:
        """Write the queue to the file. Raises OSError or StoreError if the disk is full."""
        query = f"SELECT number, sealed FROM tombstones_due ORDER BY number LIMIT {SCAN_BATCH}"
        if not self._path.exists():
            with self._database.transaction():
                append_private(self._path, b"")
                self.mark_as_read()
        while self.due():
            with self._database.transaction():
                due = dict(self._database.rows(query))
                # Each starts a line, so that one cut short by a crash spoils no other.
                lines = "".join(f"\n{sealed.hex()}" for sealed in due.values())
                append_private(self._path, lines.encode())
                self.mark_as_read()
                last = max(due, default=0)
                self._database.run("DELETE FROM tombstones_due WHERE number <= ?", last)

    def mark_as_read(self) -> None:
        self._length.put(self._size())

    def ahead_of_database(self) -> bool:
        """Say whether the file knows more than the database, which was then put back by hand."""
        try:
            length = self._length.get()
        except DamagedRecord:
            return True
        # While some are due, the file may hold them already: a crash can come before the commit.
        return self._size() > (length or 0) and (length is None or not self.due())

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0


def sealed_lines(path: Path, sealer: Sealer, kind: type[T]) -> Iterator[T]:
    """Yield what can be read of a file with one sealed value on each line."""
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with suppress(DamagedRecord, ValueError):
                yield sealer.open(bytes.fromhex(line.decode()), path.name, kind)
