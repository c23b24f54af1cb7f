"""Between a kiosk's store and a pack."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from edge.errors import FleetError
from edge.fleet.packs import Preface, read_pack, write_pack
from edge.fleet.release import Roster
from edge.kiosk.templates import can_use_model
from edge.policy.checking import check_record
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store.documents import decode
from edge.store.ledger import roster_file
from edge.store.served import ActiveVerifier
from edge.store.store import Store
from edge.verifier import Verifier


@dataclass
class Exported:
    customers: int = 0
    erasures: int = 0
    receivers: int = 0
    damaged: list[str] = field(default_factory=list)  # and left out


@dataclass
class Imported:
    sender: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    named: dict[str, list[str]] = field(default_factory=dict)  # by effect
    unusable_models: list[str] = field(default_factory=list)
    caught_up: bool = False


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
) -> Exported:
    """Pack the customers named, or all of them for None. Every erasure goes in every pack.

    Raises FleetError for an unknown customer or receiver, and DamagedRecord for a named customer.
    """
    roster, result = read_roster(state), Exported()
    with Store.open(state) as store:
        for customer_id in ids or ():
            if not store.customers.get(customer_id):
                raise FleetError(f"no customer is enrolled as {customer_id}")
        wanted = None if ids is None else {*map(customer_digest, ids)}
        complete = ids is None and not store.recovery.behind
        preface = Preface(store.clock.now(), complete)
        records = _records(store, wanted, result)
        key = store.identity.signing_key
        receivers = write_pack(path, records, key, roster, to, preface, overwrite=overwrite)
        detail = f"{result.customers} customers to {', '.join(to) or 'the whole roster'}"
        store.audit.append("exported", actor=actor, detail=detail)
    result.receivers = len(receivers)
    return result


def import_pack(state: Path, path: Path, *, actor: str) -> Imported:
    """Check a whole pack, then merge it. An interrupted import is finished by running it again.

    Raises FleetError, having changed nothing, for a pack that is not whole or not a member's.
    """
    roster, result = read_roster(state), Imported()
    served = ActiveVerifier(state, None)
    with Store.open(state) as store:
        key = store.identity.signing_key
        for sender, part in read_pack(path, key, roster):
            result.sender, preface = sender.name, part.preface
            for record in part.records:
                check_record(record)

        def records() -> Iterator[Record]:
            for _, part in read_pack(path, key, roster):
                for record in part.records:
                    has_models = any(enrolment.models for enrolment in record.enrolments)
                    yield _usable(record, served.get(), result) if has_models else record

        store.in_short_transactions(records(), lambda record: _take(store, record, actor, result))
        incarnation = store.recovery.incarnation()
        # A pack from before the restore may lack what the kiosk knew and lost.
        is_newer = incarnation.restored_at is not None and preface.made > incarnation.restored_at
        if incarnation.behind and preface.complete and is_newer:
            store.recovery.catch_up(actor=actor, detail=f"by a pack from {result.sender}")
            result.caught_up = True
    return result


def _records(store: Store, wanted: set[bytes] | None, result: Exported) -> Iterator[Record]:
    for changed in store.customers.changed_since():
        stored, record = changed.stored, changed.stored.record
        chosen = wanted is None or record.digest in wanted
        if chosen and stored.damage and stored.pseudonym:
            result.damaged.append(stored.name)
        if stored.enrolled and (stored.damage or not chosen):
            record = record.only_erasures()
        if record.known and record.digest:
            result.customers += bool(record.enrolments)
            result.erasures += not record.enrolments
            yield record


def _usable(record: Record, verifier: Verifier, result: Imported) -> Record:
    """Leave out each per-writer model that the served bundle ought to run and cannot."""
    enrolments = []
    for enrolment in record.enrolments:
        models = tuple(
            each
            for each in enrolment.models
            if each.bundle != verifier.bundle.digest
            or can_use_model(verifier, enrolment, each.model)
        )
        if models != enrolment.models:
            result.unusable_models.append(enrolment.customer)
        enrolments.append(replace(enrolment, models=models))
    return replace(record, enrolments=tuple(enrolments))


def _take(store: Store, record: Record, actor: str, result: Imported) -> None:
    merged = store.merge(record, actor=f"{actor} for {result.sender}", heard_from=result.sender)
    result.counts[merged.effect] += 1
    if merged.must_be_named:
        result.named.setdefault(merged.effect, []).append(merged.name)
    if merged.after.id and merged.effect not in ("unchanged", "updated"):
        detail = f"{merged.effect.replace('_', ' ')}, from {result.sender}"
        store.audit.append("imported", actor=actor, customer=merged.after.id, detail=detail)
