"""Bring back what a backup holds, without bringing back what has ended since."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from edge.errors import DamagedRecord, StoreError
from edge.kiosk.restore_files import restore_files
from edge.store import folder, migrations
from edge.store.backup import files_in
from edge.store.credentials import Credentials
from edge.store.customers import Merged, Stored
from edge.store.damage import damaged_lockouts
from edge.store.database import Database
from edge.store.evidence_folder import EVIDENCE_FOLDER
from edge.store.files import make_private_folder, move_into_place, write_private
from edge.store.folder import DATABASE_FILE
from edge.store.keys import StoreKey, locate_key, read_key
from edge.store.settings import load_settings
from edge.store.store import Store


@dataclass
class Restored:
    counts: Counter[str] = field(default_factory=Counter)  # of the backup's customers
    # The customers who were replaced, erased or put in conflict, or who wait for a newer enrolment.
    named: dict[str, list[str]] = field(default_factory=dict)
    behind: bool = False
    files: list[str] = field(default_factory=list)
    lacks_files: bool = False  # on a new card, from a backup that holds none
    renewed_credentials: list[str] = field(default_factory=list)


def recover_key(state: Path, key: StoreKey, *, actor: str) -> Path:
    """Write the key where the settings say. Raises StoreError if it is wrong or not the first."""
    path = locate_key(state, load_settings(state)).path
    if Store.exists(state):
        with Store.open(state, key=key) as store:
            store.audit.append("key-recovered", actor=actor)
    elif path.exists() and read_key(path) != key:
        raise StoreError(f"{path} holds another key; move it away first")
    make_private_folder(state)
    write_private(path, f"{key.code}\n".encode())
    return path


def restore(state: Path, path: Path | None, *, actor: str, key: StoreKey | None = None) -> Restored:
    """Restore the backup at `path`, or with None an empty store under the same identity.

    A folder with no store gets the whole backup, and is then behind. A kiosk that has a store
    merges the backup's customers into it. Raises StoreError or OSError.
    """
    if path:
        path.stat()
    key = key or read_key(locate_key(state, load_settings(state)).path)
    make_private_folder(state)
    if not Store.exists(state):
        return _restore_whole(state, path, key, actor)
    if path is None:
        raise StoreError(f"{state} has a store already")
    with _open_sound(state, key) as store, ExitStack() as stack:
        backup = stack.enter_context(_open_backup(state, path, key))
        old = migrations.format_of(backup.database) < migrations.FORMAT
        # An old format cannot show that this kiosk's records came after the backup's. Its log can.
        only_mend = old and _continues(store, backup)
        holds = {n: data for n, data in files_in(backup) if n.startswith(f"{EVIDENCE_FOLDER}/")}
        with store.transaction():  # so that no release comes between a look and a write
            restore_files(state, holds)
        held = _enrolled_in(backup)
        if old:
            copy = stack.enter_context(folder.scratch(state)) / DATABASE_FILE
            backup = stack.enter_context(_migrated_copy(backup, copy))
        result = _merge(backup, store, actor, only_mend=only_mend)
        result.counts["erased"] += held - backup.customers.count()  # while it was migrated
        return result


def _restore_whole(state: Path, path: Path | None, key: StoreKey, actor: str) -> Restored:
    in_use = "the daemon or a command still has the old store open: stop it, and restore again"
    with folder.holding(state, "use", in_use), folder.scratch(state) as scratch:
        if Store.exists(state):
            raise StoreError("another restore has just finished")
        copy, files = scratch / DATABASE_FILE, {}
        if path:
            with _open_backup(state, path, key) as backup:
                files = dict(files_in(backup))
                held = _enrolled_in(backup)
                store = _migrated_copy(backup, copy)
        else:
            write_private(copy, b"")
            store, held = Store.lay_out(state, copy, key), 0
        with store:
            result = _take_over(store, held, actor)
        result.lacks_files = not (files or folder.has_had_store(state))
        result.files = restore_files(state, files)
        for journal in ("wal", "shm"):  # of a damaged store that was moved away
            (state / f"{DATABASE_FILE}-{journal}").unlink(missing_ok=True)
        move_into_place(copy, state / DATABASE_FILE)
    with Store.open(state, key=key) as store:
        Credentials(store).keep_copy()
    return result


def _take_over(store: Store, held: int, actor: str) -> Restored:
    """Make a copy of a backup fit to be the kiosk's store."""
    result = Restored(behind=True)
    with store.transaction():
        store.database.run(f"DROP TABLE IF EXISTS {migrations.BACKUP_TABLE}")
        store.recovery.fall_behind(actor=actor, detail="the whole store")
        result.renewed_credentials = Credentials(store).after_restore()
    for tombstone in store.tombstones:
        _name(result, store.merge(tombstone, actor=actor))
    damaged = 0
    for _, stored in store.customers.changed_since():
        damaged += bool(stored.damage and stored.pseudonym)
        if (tombstone := stored.header.tombstone).known or tombstone.undos:
            store.tombstones.note(tombstone)  # the card may lack some of the backup's
    store.tombstones.mark_as_read()

    present, withdrawn = store.customers.count(), len(result.named.get("withdrawn", ()))
    result.counts.update(
        restored=present - damaged, damaged=damaged, erased=held - present - withdrawn
    )
    store.database.one("PRAGMA journal_mode = WAL")
    return result


def _merge(backup: Store, store: Store, actor: str, *, only_mend: bool) -> Restored:
    result = Restored()

    def take(stored: Stored) -> None:
        if stored.damage:
            result.counts["damaged"] += stored.enrolled
            return
        record = stored.record
        mended = store.customers.mend_key(stored)
        held = store.customers.read(record.digest) if only_mend else None
        if held and held.record.known and not held.damage:
            record = held.record
        merged = store.merge(record, actor=actor)
        _mend_evidence(store, backup, stored)
        _name(result, merged)
        if not stored.enrolled:
            return
        if not merged.after.enrolments:
            result.counts["erased"] += 1
        elif merged.effect == "unchanged" and not mended:
            result.counts["kept"] += 1
        else:
            result.counts["restored"] += 1
            store.audit.append("restored", actor=actor, customer=merged.after.id)

    store.in_short_transactions((each.stored for each in backup.customers.changed_since()), take)
    store.in_short_transactions(damaged_lockouts(store), store.lockouts.delete)
    with store.transaction():
        Credentials(store).mend()
    result.behind = store.recovery.behind
    return result


def _name(result: Restored, merged: Merged) -> None:
    if merged.must_be_named:
        result.named.setdefault(merged.effect, []).append(merged.name)


def _mend_evidence(store: Store, backup: Store, backed_up: Stored) -> None:
    with suppress(DamagedRecord):
        if backed_up.vault and (vault := store.customers.vault(backed_up.record.digest)):
            store.evidence.mend(vault, backup.evidence, backed_up.vault)


def _enrolled_in(backup: Store) -> int:
    """Count in any format: each customer has one key, and an erased one's is all zeros."""
    if migrations.format_of(backup.database) == migrations.FORMAT:
        return backup.customers.count()
    return int(
        backup.database.value("SELECT count(*) FROM keys WHERE sealed != zeroblob(length(sealed))")
    )


def _continues(store: Store, backup: Store) -> bool:
    head = backup.audit.head()
    links = store.audit.stored_links(start=head.sequence)
    return next(links, None) == next(backup.audit.stored_links(start=head.sequence), None)


def _open_backup(state: Path, path: Path, key: StoreKey) -> Store:
    backup = Store.open_file(state, Database(path, "frozen"), key)
    with ExitStack() as on_failure:
        on_failure.enter_context(backup).database.check_structure()
        on_failure.pop_all()
    return backup


def _migrated_copy(backup: Store, copy: Path) -> Store:
    write_private(copy, b"")
    shutil.copyfile(backup.database.path, copy)
    store = Store.open_file(backup.state, Database(copy, "draft"), backup.key)
    with ExitStack() as on_failure:
        migrations.migrate(on_failure.enter_context(store))
        on_failure.pop_all()
    return store


@contextmanager
def _open_sound(state: Path, key: StoreKey) -> Iterator[Store]:
    with ExitStack() as stack:
        try:
            store = stack.enter_context(Store.open(state, key=key))
            store.database.check_structure()
        except StoreError as error:
            raise StoreError(
                f"{error}; to replace it, stop the daemon, move it away and restore again"
            ) from None
        yield store
