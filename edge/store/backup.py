"""A backup: a copy of the database, with the kiosk's other files sealed inside it.

It is as encrypted as the store is, and does not hold the key.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge.errors import StoreError
from edge.store import evidence_folder
from edge.store.damage import Damage, find_damage
from edge.store.database import Database
from edge.store.documents import Damaged
from edge.store.files import file_digest, private_draft
from edge.store.ledger import bundles_folder, fleet_folder, read_ledger
from edge.store.migrations import BACKUP_TABLE, is_backup
from edge.store.settings import SETTINGS_FILE, load_settings
from edge.store.store import Store


class BackedUp(NamedTuple):
    customers: int
    damage: Damage  # which the store had already


def back_up(store: Store, path: Path, *, actor: str) -> BackedUp:
    """Write a backup and read it back. Raises StoreError or OSError, and then leaves no file."""
    if path.exists():
        raise StoreError(f"{path} exists already")
    with private_draft(path, replace=False) as draft:
        store.database.copy_to(draft)
        with Store.open_file(store.state, Database(draft, "draft"), store.key) as copy:
            _add_files(copy)
        written = file_digest(draft)
        _forget_cached(draft)
        if file_digest(draft) != written:
            raise StoreError(f"{path} did not read back as it was written: its medium is failing")
        with Store.open_file(store.state, Database(draft, "frozen"), store.key) as copy:
            copy.audit.head()
            result = BackedUp(copy.customers.count(), find_damage(copy))
    with suppress(StoreError):  # a disk that takes no more writes is the one to back up
        store.audit.append("backed-up", actor=actor)
    return result


def files_in(backup: Store) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path within the state folder, and its content."""
    if is_backup(backup.database):  # the first release kept none
        for name, sealed in list(backup.database.rows(f"SELECT * FROM {BACKUP_TABLE}")):
            yield name, backup.sealer.open_bytes(sealed, f"file {name}")


def _add_files(copy: Store) -> None:
    with copy.transaction():
        copy.database.run(f"CREATE TABLE {BACKUP_TABLE} (name TEXT PRIMARY KEY, sealed BLOB)")
        for path in _files_to_keep(copy.state):
            name = path.relative_to(copy.state).as_posix()
            sealed = copy.sealer.seal_bytes(path.read_bytes(), f"file {name}")
            copy.database.run(f"INSERT INTO {BACKUP_TABLE} VALUES (?, ?)", name, sealed)


def _files_to_keep(state: Path) -> set[Path]:
    """The settings and the files that they name in the folder, trust, roster and the bundles."""
    settings = load_settings(state)
    service = settings.service
    texts = settings.screen.texts, settings.console.texts
    named = SETTINGS_FILE, *texts, service.certificate, service.private_key
    paths = {state / name for name in named if name and ".." not in Path(name).parts}
    paths |= {*fleet_folder(state).glob("*.json"), *evidence_folder.files_to_back_up(state)}
    try:
        folders = read_ledger(state).folders(state)
    except Damaged:
        folders = {*bundles_folder(state).glob("*")}
    paths |= {path for folder in folders for path in folder.glob("*")}
    return {path for path in paths if path.is_relative_to(state) and path.is_file()}


def _forget_cached(path: Path) -> None:
    """Flush a file and drop it from memory, so that the check reads what the medium holds."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
