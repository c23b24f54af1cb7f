"""Between a kiosk's store and a pack."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from edge.bundle import STARTER, read_bundle
from edge.errors import DamagedRecord, FleetError
from edge.fleet.merging import Verdict, erases, judge
from edge.fleet.packs import Entry, read_pack, write_pack
from edge.fleet.release import Roster
from edge.policy.records import Customer, Erasure, customer_digest
from edge.store.documents import decode
from edge.store.ledger import active_bundle, roster_file
from edge.store.store import Store
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES

MAX_INK_BYTES = 8 << 20
MAX_COUNT = 1 << 32
# A verification waits for the transaction in progress, so each is kept short.
ENTRIES_AT_ONCE = 100


@dataclass
class Imported:
    sender: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    conflicts: list[str] = field(default_factory=list)


def read_roster(state: Path) -> Roster:
    path = roster_file(state)
    if not path.exists():
        raise FleetError("this kiosk has no roster yet: it comes with `penproof update`")
    return decode(path.read_bytes(), Roster, str(path))


def export_pack(
    state: Path,
    path: Path,
    ids: Sequence[str] | None = None,
    to: Sequence[str] = (),
    *,
    actor: str,
    overwrite: bool = False,
) -> dict[str, object]:
    """Pack the customers named, or all of them for None. Every erasure goes in every pack."""
    roster = read_roster(state)
    counts = Counter(customers=0, erasures=0)

    def entries() -> Iterator[Entry]:
        for customer_id in store.customers.ids() if ids is None else dict.fromkeys(ids):
            if customer := store.customers.get(customer_id):
                counts["customers"] += 1
                yield customer
            elif ids is not None:
                raise FleetError(f"no customer is enrolled as {customer_id}")
        for erasure in store.customers.erasures():
            counts["erasures"] += 1
            yield erasure

    with Store.open(state) as store:
        key = store.identity.signing_key
        receivers = write_pack(path, entries(), key, roster, to, overwrite=overwrite)
        detail = f"{counts['customers']} customers to {', '.join(to) or 'the whole roster'}"
        store.audit.append("exported", actor=actor, detail=detail)
    return {**counts, "receivers": len(receivers)}


def import_pack(state: Path, path: Path, *, actor: str) -> Imported:
    """Check a whole pack, then merge it. An interrupted import is finished by running it again."""
    roster = read_roster(state)
    bundle = read_bundle(active_bundle(state) or STARTER).digest
    with Store.open(state) as store:
        key = store.identity.signing_key
        for _, part in read_pack(path, key, roster):
            for entry in part.entries:
                check(entry)
        result = Imported()
        for sender, part in read_pack(path, key, roster):
            result.sender = sender.name
            entries = part.entries
            for start in range(0, len(entries), ENTRIES_AT_ONCE):
                with store.transaction():
                    for entry in entries[start : start + ENTRIES_AT_ONCE]:
                        _merge(store, entry, bundle, actor, result)
    return result


def check(entry: Entry) -> None:
    """Refuse what could not have been enrolled or erased here, even from a member."""
    if not all(0 <= n < MAX_COUNT for n in (entry.stamp.erasures, entry.stamp.generation)):
        raise FleetError("the pack holds a record whose version is out of range")
    if isinstance(entry, Erasure):
        return
    customer_digest(entry.id)
    inks = (*entry.references, *entry.updates)
    if len(entry.references) < MIN_REFERENCES or len(inks) > MAX_REFERENCES:
        raise FleetError(f"{entry.id} must have {MIN_REFERENCES} to {MAX_REFERENCES} references")
    try:
        for ink in inks:
            if len(zlib.decompressobj().decompress(ink.columns, MAX_INK_BYTES)) == MAX_INK_BYTES:
                raise ValueError("it is too large")
            ink.signature()
    except (ValueError, zlib.error) as error:
        raise FleetError(f"a reference of {entry.id} is unusable: {error}") from error


def _merge(store: Store, entry: Entry, bundle: str, actor: str, result: Imported) -> None:
    if isinstance(entry, Erasure):
        result.counts["erased"] += _take_erasure(store, entry, f"{actor} for {result.sender}")
        return
    verdict = _take_customer(store, entry, bundle)
    result.counts[verdict] += 1
    if verdict == "conflict":
        result.conflicts.append(entry.id)
    elif verdict not in ("unchanged", "barred"):
        detail = f"{verdict.replace('_', ' ')}, from {result.sender}"
        store.audit.append("imported", actor=actor, customer=entry.id, detail=detail)


def _take_erasure(store: Store, erasure: Erasure, actor: str) -> bool:
    try:
        held = store.customers.stamp(erasure.digest)
    except DamagedRecord:
        held = None
    if held and not erases(erasure, held):
        store.customers.keep_erasure(erasure)
        return False
    return store.erase(erasure, actor=actor)


def _take_customer(store: Store, offered: Customer, bundle: str) -> Verdict:
    try:
        held = store.customers.get(offered.id)
    except DamagedRecord:
        held = None
    verdict = judge(offered, held, store.customers.erasure(customer_digest(offered.id)), bundle)
    if verdict in ("added", "replaced"):
        store.customers.put(offered)
    elif verdict == "given_model" and held:
        store.customers.put(replace(held, personal=offered.personal))
    return verdict
