"""Locks between processes. They are SQLite's own, on empty files, so they work on any system."""

import sqlite3
import time
from pathlib import Path
from typing import Literal

from edge.store.files import give_to_owner_of_folder, make_private_folder

POLL_S = 0.001

_TAKE = {
    "shared": ("BEGIN", "SELECT count(*) FROM sqlite_master"),  # any number may hold it
    "turn": ("BEGIN IMMEDIATE",),  # one at a time
    "sole": ("BEGIN EXCLUSIVE",),  # only while nobody holds it in any way
}


class FileLock:
    """One holder's handle. The system releases the lock when its process dies."""

    def __init__(self, state: Path, name: str) -> None:
        path = state / "locks" / name
        if not path.exists():
            make_private_folder(path.parent)
            path.touch(mode=0o600)
            give_to_owner_of_folder(path)
        self._connection = sqlite3.connect(
            path, timeout=0, isolation_level=None, check_same_thread=False
        )

    def take(self, how: Literal["shared", "turn", "sole"], patience_s: float = 0) -> bool:
        """Say whether the lock was had in time. Raises sqlite3.Error if the disk fails."""
        deadline = time.monotonic() + patience_s
        while True:
            try:
                for statement in ("PRAGMA journal_mode = MEMORY", *_TAKE[how]):
                    self._connection.execute(statement).fetchall()
                return True
            except sqlite3.OperationalError as error:
                self.release()
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if time.monotonic() >= deadline:
                return False
            time.sleep(POLL_S)

    def release(self) -> None:
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()
