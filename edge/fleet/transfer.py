"""Between a member's store and a pack."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from edge.errors import FleetError
from edge.fleet import syncing
from edge.fleet.local_member import LocalMember
from edge.fleet.packs import Preface, read_pack, write_pack
from edge.kiosk.templates import can_use_model
from edge.policy.changes import lacks_references, with_references
from edge.policy.checking import check_record
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store.customers import Stored
from edge.store.deliveries import note_pack
from edge.store.files import spare_bytes
from edge.store.peers import LastPack
from edge.store.roster import HEAD_OFFICE, Member
from edge.store.served import ActiveVerifier
from edge.store.store import Store
from edge.store.tallies import Counts
from firmware_bridge import PenproofError


class UnusableRecord(FleetError):
    """A member has signed a record that no kiosk could have made."""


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
    changed: int = 0


def export_pack(
    local: LocalMember,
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
    store, result = local.store, Exported()
    for customer_id in ids or ():
        if not store.customers.get(customer_id):
            raise FleetError(f"no customer is enrolled as {customer_id}")
    wanted = None if ids is None else {*map(customer_digest, ids)}
    parts = (
        (stored, stored.record if wanted is None or stored.record.digest in wanted else None)
        for stored in (changed.stored for changed in store.customers.changed_since())
    )
    preface = Preface(store.clock.now(), complete=ids is None and not store.recovery.behind)
    records = _records(store, parts, result)
    receivers = write_pack(path, records, local.key, local.roster, to, preface, overwrite=overwrite)
    detail = f"{result.customers} customers to {', '.join(to) or 'the whole roster'}"
    with store.transaction():
        entry = store.audit.append("exported", actor=actor, detail=detail)
        note_pack(store, entry, (receiver.name for receiver in receivers), ids)
    result.receivers = len(receivers)
    return result


def export_changes(
    local: LocalMember, path: Path, to: str, *, actor: str, overwrite: bool = False
) -> Exported:
    """Pack what one member has not acknowledged, and acknowledge what has come from it.

    Raises FleetError for an unknown receiver.
    """
    store, receiver, result = local.store, local.roster.named(to), Exported(receivers=1)
    if receiver == local.member:
        raise FleetError(f"this is {to} itself")
    peer, cover = syncing.begin_pack(store, receiver)
    records = _records(store, syncing.unacknowledged(store, receiver, peer), result)
    preface = Preface(store.clock.now(), cover=cover)
    write_pack(path, records, local.key, local.roster, [to], preface, overwrite=overwrite)
    with store.transaction():
        detail = f"changes to {result.customers} customers to {to}"
        entry = store.audit.append("exported", actor=actor, detail=detail)
        note_pack(store, entry, [to], None)
        if to == HEAD_OFFICE:
            store.peers.note_last_pack(LastPack(entry.time, peer.sent[-1].change))
    return result


def import_pack(
    local: LocalMember,
    path: Path,
    *,
    actor: str,
    only_from: str | None = None,
    on_record: Callable[[Record], None] = lambda record: None,
) -> Imported:
    """Check a whole pack, then merge it. An interrupted import is finished by running it again.

    `on_record` is given each merged record inside its transaction. Raises FleetError, having
    changed nothing, for a pack that is not whole or not a member's.
    """
    store, served = local.store, ActiveVerifier(local.store.state, None)
    sender, preface, pack = _checked(local, path, only_from)
    result, cover = Imported(sender.name), preface.cover
    heard_from = syncing.before_records(store, sender, cover, actor) if cover else None

    def records() -> Iterator[Record]:
        for signer, part in read_pack(path, local.key, local.roster):
            if (signer, part.pack) != (sender, pack):
                raise FleetError(f"{path} was replaced while it was being read")
            for record in part.records:
                yield _usable(record, served, result)

    store.in_short_transactions(
        records(), lambda record: on_record(_take(store, record, actor, heard_from, result))
    )
    if conflicts := result.counts["conflict"]:
        served.tally(store, Counts({"conflicts": conflicts}))
    with store.transaction():
        if preface.complete:  # one of a few customers says nothing of who has signed elsewhere
            store.activity.note_news()
        has_all = syncing.after_records(local, sender, cover) if cover else _has_all(local, preface)
        if has_all and store.recovery.behind:
            store.recovery.catch_up(actor=actor, detail=f"by a pack from {sender.name}")
            result.caught_up = True
    return result


def _records(
    store: Store, parts: Iterable[tuple[Stored, Record | None]], result: Exported
) -> Iterator[Record]:
    """Of a customer who is damaged, or whose part is None, only the erasures are sent."""
    for stored, part in parts:
        if part and stored.damage and stored.pseudonym:
            result.damaged.append(stored.name)
            store.customers.note_damage(stored.pseudonym)
        record = part or stored.record
        left_out = stored.enrolled and (stored.damage or not part)
        if left_out:
            record = record.only_erasures()
        if record.digest and (record.known or record.spent or record.undos):
            is_customer = stored.enrolled and not left_out
            result.customers += is_customer
            result.erasures += not is_customer
            yield record


def _checked(local: LocalMember, path: Path, only_from: str | None) -> tuple[Member, Preface, str]:
    """Read a pack to its end, and return its sender, its preface and its name."""
    if path.stat().st_size > spare_bytes(local.store.state):
        raise FleetError(f"{path} is too large for the room on the store's disk")
    for sender, part in read_pack(path, local.key, local.roster):
        if only_from not in (None, sender.name):
            raise FleetError(f"{path} is from {sender.name}, and not from {only_from}")
        for record in part.records:
            try:
                check_record(record, changes_only=part.preface.cover is not None)
            except FleetError as error:
                raise UnusableRecord(error) from error
    return sender, part.preface, part.pack


def _has_all(local: LocalMember, preface: Preface) -> bool:
    """A pack from before a restore may lack what was lost, and so may any one kiosk's."""
    restored_at = local.store.recovery.incarnation().restored_at
    is_newer = restored_at is not None and preface.made > restored_at
    return preface.complete and is_newer and local.member.name != HEAD_OFFICE


def _usable(record: Record, served: ActiveVerifier, result: Imported) -> Record:
    """Leave out each per-writer model that the served bundle ought to run and cannot."""
    if not any(enrolment.models for enrolment in record.enrolments):
        return record
    try:
        verifier = served.get()
    except (PenproofError, OSError):
        return record  # a damaged bundle must not hold up erasures; a model is tried at first use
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


def _take(
    store: Store, record: Record, actor: str, heard_from: str | None, result: Imported
) -> Record:
    if lacks_references(record):
        record = with_references(record, store.customers.read(record.digest).record)
    merged = store.merge(record, actor=f"{actor} for {result.sender}", heard_from=heard_from)
    result.counts[merged.effect] += 1
    result.changed += merged.after != merged.before.record
    if merged.must_be_named:
        result.named.setdefault(merged.effect, []).append(merged.name)
    if merged.after.id and merged.effect not in ("unchanged", "updated"):
        detail = f"{merged.effect.replace('_', ' ')}, from {result.sender}"
        store.audit.append("imported", actor=actor, customer=merged.after.id, detail=detail)
    return merged.after
