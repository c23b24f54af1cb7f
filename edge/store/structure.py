"""A running kiosk's watch on its database, for damage in pages that no attempt has read yet."""

import threading
import time
from contextlib import closing
from pathlib import Path

from edge.errors import StoreError
from edge.store.database import Database
from edge.store.folder import DATABASE_FILE

REST_FOR_EACH_SECOND_S = 1000  # so a small store is checked at each asking, a large one daily
PATIENCE_S = 0.5  # a health report waits this long for a check under way


class StructureWatch:
    def __init__(self, state: Path) -> None:
        self._path = state / DATABASE_FILE
        self._starting = threading.Lock()
        self._check: threading.Thread | None = None
        self._due = 0.0
        self._problem: str | None = None

    def problem(self) -> str | None:
        """Return what the latest check found, and start another if one is due."""
        with self._starting:
            if self._check is None or time.monotonic() >= self._due:
                self._due = float("inf")
                self._check = threading.Thread(target=self._run, name="structure", daemon=True)
                self._check.start()
            check = self._check
        check.join(PATIENCE_S)
        return self._problem

    def _run(self) -> None:
        began = time.thread_time()
        try:
            # A connection of its own has no pages in its cache, so it reads what the disk holds.
            with closing(Database(self._path)) as database:
                database.check_structure()
            self._problem = None
        except (StoreError, OSError) as error:
            self._problem = str(error)
        finally:
            self._due = time.monotonic() + REST_FOR_EACH_SECOND_S * (time.thread_time() - began)
