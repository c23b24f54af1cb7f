"""The steps that convert the rows of a first-release store, a batch at a time."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import asdict, replace

from edge.errors import DamagedRecord
from edge.policy.ink import Ink
from edge.policy.merging import merge
from edge.policy.names import customer_digest
from edge.policy.records import Record, Spent, SpentAs
from edge.policy.replay import Trace
from edge.store.records_format_1 import OldCustomer, OldErasure, OldInk
from edge.store.sealing import SealedTable, Sealer
from edge.store.tombstones import sealed_lines
from edge.store.vaults import Vault

if TYPE_CHECKING:
    from edge.store.store import Store

BATCH = 100
ERASURES_FILE = "erasures"  # the first release's tombstones


class _OldHistory(Struct):
    accepted: list[tuple[bytes]] = []
    failed: list[tuple[bytes]] = []


class _OldReferral(Struct):
    number: int
    time: str
    customer: str
    transaction: str | None
    source: str
    score: float
    reasons: tuple[str, ...]
    ink: OldInk


def convert_erasures(store: "Store") -> str | None:
    """Convert those of IDs that nobody holds. The others go with their customer."""
    database, erasures = store.database, _erasures(store)
    query = (
        "SELECT name FROM facts WHERE topic = 'erasure' AND name NOT IN "
        f"(SELECT tag FROM unconverted) LIMIT {10 * BATCH}"
    )
    tags = [tag for (tag,) in database.rows(query)]
    for tag in tags:
        with suppress(DamagedRecord):
            if erasure := erasures.get(tag):
                store.customers.merge(erasure.record())
        erasures.delete(tag)
    return "converting the erasures" if tags else None


def convert_customers(store: "Store") -> str | None:
    database = store.database
    batch = list(database.rows(f"SELECT * FROM unconverted ORDER BY pseudonym LIMIT {BATCH}"))
    for pseudonym, tag in batch:
        try:
            _convert(store, pseudonym, tag)
        except (DamagedRecord, ValueError):
            # It stays as damaged as it was, until it is restored, enrolled again or erased.
            row = tag, pseudonym, store.customers.last_change() + 1
            columns = "customers (tag, pseudonym, change, condition)"
            database.run(f"REPLACE INTO {columns} VALUES (?, ?, ?, 'damaged')", *row)
            database.run("DELETE FROM referrals WHERE pseudonym = ?", pseudonym)
        _erasures(store).delete(tag)
        database.run("DELETE FROM unconverted WHERE pseudonym = ?", pseudonym)
    left = database.value("SELECT count(*) FROM unconverted")
    return f"{left:,} customers to go" if left else None


def finish(store: "Store") -> None:
    store.database.run("DROP TABLE unconverted")
    store.recovery.start()


def _convert(store: "Store", pseudonym: int, tag: str) -> None:
    vault = store.customers.vaults.at(pseudonym)
    customer = vault and vault.read("references", OldCustomer)
    if not (vault and customer) or store.customers.tag(customer_digest(customer.id)) != tag:
        raise DamagedRecord(f"customer #{pseudonym}")
    digest, erased = customer_digest(customer.id), None
    with suppress(DamagedRecord):
        erased = held.record() if (held := _erasures(store).get(tag)) else None
    record = customer.record(erased)
    spent = _spent(vault, customer.stamp.id)
    store.customers.adopt(vault, merge(record, Record(digest, spent=spent or ())), spent is None)
    for kind in ("references", "history"):
        vault.drop(kind)
    _convert_referrals(store, vault, customer.stamp.id)

    # Only a backup can lack one of these. Within one kiosk, the counts do say which came first.
    is_backup = store.database.use == "draft"
    later = _noted_beside(store.state, store.sealer).get(digest) if is_backup else None
    if later and later.stamp.erasures > customer.stamp.erasures:
        gone = later.record()
        ended = gone.erased | record.known
        store.merge(replace(gone, superseded=ended, erased=ended), actor="kiosk")


def _spent(vault: Vault, enrolment: str) -> tuple[Spent, ...] | None:
    try:
        history = vault.read("history", _OldHistory) or _OldHistory()
    except DamagedRecord:
        return None
    kinds: dict[SpentAs, list[tuple[bytes]]]
    kinds = {"accepted": history.accepted, "failed": history.failed}
    return tuple(
        Spent(number, enrolment, kind, Trace.from_first_release(columns).data)
        for kind, traces in kinds.items()
        for number, (columns,) in enumerate(traces, 1)
    )


def _convert_referrals(store: "Store", vault: Vault, enrolment: str) -> None:
    """Their time to expire starts anew, since the clock that dated them cannot be believed."""
    query = "SELECT number, sealed FROM referrals WHERE pseudonym = ?"
    for number, sealed in list(store.database.rows(query, vault.pseudonym)):
        store.database.run("DELETE FROM referrals WHERE number = ?", number)
        with suppress(DamagedRecord):
            old = vault.sealer.open(sealed, f"referral {number}", _OldReferral)
            new = asdict(old) | {"ink": Ink.of(old.ink.signature()), "enrolment": enrolment}
            row = number, vault.pseudonym, vault.sealer.seal(new, f"referral {number}"), enrolment
            store.database.run("INSERT INTO referrals VALUES (?, ?, 0, ?, ?)", *row)


def _erasures(store: "Store") -> SealedTable[OldErasure]:
    return SealedTable(store.database, store.sealer, "erasure", OldErasure)


@lru_cache(maxsize=1)
def _noted_beside(state: Path, sealer: Sealer) -> dict[bytes, OldErasure]:
    return {each.digest: each for each in sealed_lines(state / ERASURES_FILE, sealer, OldErasure)}
