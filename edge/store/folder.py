"""The state folder around the database: its first creation, and scratch copies of backups."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.errors import StoreError
from edge.store.database import BUSY_TIMEOUT_S
from edge.store.files import make_private_folder, private_draft, write_private
from edge.store.keys import StoreKey
from edge.store.locks import FileLock
from edge.store.settings import SETTINGS_FILE
from edge.store.tombstones import TOMBSTONES_FILE

DATABASE_FILE = "kiosk.db"
SCRATCH_FOLDER = "scratch"
# Says that the key is new and has never had a store, so that a creation can be taken up again.
UNUSED_KEY_FILE = "unused-key"
FIRST_RELEASE_LOCK_FILE = "creation.lock"
_DRAFT = re.compile(r"\.kiosk\.db\.\w{8}(-\w+)?")


def has_had_store(state: Path) -> bool:
    return any((state / name).exists() for name in (TOMBSTONES_FILE, FIRST_RELEASE_LOCK_FILE))


def why_no_store(state: Path) -> str:
    if has_had_store(state):
        return f"the store {state / DATABASE_FILE} is missing: run `penproof restore`"
    return f"there is no store in {state}: nobody is enrolled there"


@contextmanager
def creating(state: Path, key_file: Path | None) -> Iterator[Path | None]:
    """Make a key, and yield the empty file for a first store, or None if another process was first.

    Raises StoreError where the folder or the key has had a store. An empty one in its place would
    forget every erasure, and sign receipts with numbers that have been used.
    """
    make_private_folder(state)
    if all(path.name == SETTINGS_FILE for path in state.iterdir()):
        state.chmod(0o700)  # made by hand for the kiosk, and not some folder with other uses
    unused_key = state / UNUSED_KEY_FILE
    with holding(state, "creation", "another process is making the store", BUSY_TIMEOUT_S):
        if (state / DATABASE_FILE).exists():
            yield None
            return
        if has_had_store(state):
            raise StoreError(why_no_store(state))
        if key_file and not key_file.exists():
            write_private(unused_key, b"")
            write_private(key_file, f"{StoreKey().code}\n".encode())
        elif key_file and not unused_key.exists():
            raise StoreError(
                f"the key {key_file} belongs to a store that is not in {state}: run "
                "`penproof restore`, or move the key away to start a new kiosk"
            )
        with private_draft(state / DATABASE_FILE) as draft:
            yield draft
        unused_key.unlink(missing_ok=True)


@contextmanager
def holding(state: Path, lock_name: str, refusal: str, patience_s: float = 0) -> Iterator[None]:
    """Be the sole holder of a lock. Raises StoreError with `refusal` if somebody else has it."""
    with closing(FileLock(state, lock_name)) as lock:
        if not lock.take("sole", patience_s):
            raise StoreError(refusal)
        yield


@contextmanager
def scratch(state: Path) -> Iterator[Path]:
    """Yield a folder for a copy of a backup. If this process is killed, the next removes it."""
    folder = state / SCRATCH_FOLDER
    with holding(state, SCRATCH_FOLDER, "another restore is running", BUSY_TIMEOUT_S):
        shutil.rmtree(folder, ignore_errors=True)
        make_private_folder(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def clear_scratch(state: Path) -> None:
    """Remove what a killed restore has left, since no erasure would reach the ink in it."""
    for draft in state.glob(f".{DATABASE_FILE}.*"):
        if _DRAFT.fullmatch(draft.name):
            draft.unlink(missing_ok=True)
    if (state / SCRATCH_FOLDER).exists():
        with closing(FileLock(state, SCRATCH_FOLDER)) as lock:
            if lock.take("sole"):
                shutil.rmtree(state / SCRATCH_FOLDER, ignore_errors=True)
