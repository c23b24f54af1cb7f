"""Copies of the store. A backup is as encrypted as the store is, and does not hold the key."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from edge.errors import DamagedRecord, StoreError
from edge.policy.records import Customer, Erasure, customer_digest
from edge.store.database import Database
from edge.store.files import make_private_folder, private_draft, write_private
from edge.store.keys import StoreKey, locate_key, read_key
from edge.store.settings import load_settings
from edge.store.store import DATABASE_FILE, Store


def back_up(store: Store, path: Path, *, actor: str) -> None:
    with private_draft(path, replace=False) as draft:
        with suppress(StoreError):  # a disk that takes no more writes is the one to back up
            store.audit.append("backed-up", actor=actor)
        store.database.copy_to(draft)


def recover_key(state: Path, key: StoreKey) -> Path:
    """Write the key where the settings say, unless it is wrong or would displace another."""
    path = locate_key(state, load_settings(state)).path
    if Store.exists(state):
        Store.open_file(Database(state / DATABASE_FILE), key).database.close()
    elif path.exists() and read_key(path) != key:
        raise StoreError(f"{path} holds another key; move it away first")
    make_private_folder(state)
    write_private(path, f"{key.code}\n".encode())
    return path


def restore(state: Path, path: Path, *, actor: str) -> Counter[str]:
    """Bring back what a backup holds and the kiosk lacks. Return how many customers fared how.

    A folder with no store gets the whole backup. A kiosk that has one keeps its audit log, its
    credentials, its lockouts, its later enrolments and its erasures.
    """
    path.stat()
    key = read_key(locate_key(state, load_settings(state)).path)
    with Store.open_file(Database(path, frozen=True), key) as backup:
        backup.database.check_structure()
        if Store.exists(state):
            with _open_sound(state) as store:
                return _merge(backup, store, actor)
        held = backup.customers.count()
    make_private_folder(state)
    for journal in ("wal", "shm"):  # of a damaged store that was moved away
        (state / f"{DATABASE_FILE}-{journal}").unlink(missing_ok=True)
    with private_draft(state / DATABASE_FILE, replace=False) as draft:
        shutil.copyfile(path, draft)
        with Store.open_file(Database(draft), key) as store, store.transaction():
            store.audit.append("restored", actor=actor, detail="the whole store")
            for erasure in list(store.erasures_beside()):
                _apply_erasure(store, erasure, actor)
            restored = store.customers.count()
    return Counter(restored=restored, erased=held - restored)


@contextmanager
def _open_sound(state: Path) -> Iterator[Store]:
    with ExitStack() as stack:
        try:
            store = stack.enter_context(Store.open(state))
            store.database.check_structure()
        except StoreError as error:
            raise StoreError(f"{error}; to replace it, move it away and restore again") from None
        yield store


def _merge(backup: Store, store: Store, actor: str) -> Counter[str]:
    # A transaction for each customer lets the daemon go on, and a second run finish the first.
    for erasure in backup.customers.erasures():
        with store.transaction():
            _apply_erasure(store, erasure, actor)
    counts: Counter[str] = Counter()
    for customer_id in backup.customers.ids(skip_damaged=True):
        with suppress(DamagedRecord), store.transaction():
            if customer := backup.customers.get(customer_id):
                counts[_apply_customer(store, customer, actor)] += 1
    counts["damaged"] = backup.customers.count() - counts.total()
    return counts


def _apply_erasure(store: Store, erasure: Erasure, actor: str) -> None:
    store.customers.keep_erasure(erasure)
    with suppress(DamagedRecord):
        if (held := store.customers.stamp(erasure.digest)) and held < erasure.stamp:
            store.erase(erasure, actor=actor)


def _apply_customer(store: Store, customer: Customer, actor: str) -> str:
    digest = customer_digest(customer.id)
    if (erasure := store.customers.erasure(digest)) and erasure.stamp > customer.stamp:
        return "erased"
    with suppress(DamagedRecord):
        if (vault := store.customers.vault(digest)) and vault.customer().stamp >= customer.stamp:
            store.mend(vault)
            return "kept"
    store.mend(store.customers.put(customer))
    store.audit.append("restored", actor=actor, customer=customer.id)
    return "restored"
