"""The one rule by which a record changes. Enrolment, erasure, import and restore all use it.

It is commutative, associative and idempotent, so packs may be lost, repeated or late, and kiosks
that have heard the same things hold the same record. It never asks a clock.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Literal, TypeVar

from msgspec.structs import replace

from edge.policy.records import SPENT_KEPT, Enrolment, Record, Spent
from edge.policy.updates import newest_that_fit

T = TypeVar("T")

MODELS_KEPT = 2  # for the newest release, and for the one that a kiosk may roll back to

Effect = Literal[
    "added",
    "replaced",
    "conflict",
    "erased",
    "withdrawn",  # superseded by an enrolment that has not arrived
    "given_model",
    "updated",
    "unchanged",
    "barred",  # an enrolment was offered that is known to have ended
    "noted",  # nobody is enrolled, before or after
]


def merge(one: Record, other: Record) -> Record:
    """Return the record of a kiosk that has heard both."""
    superseded, erased = one.superseded | other.superseded, one.erased | other.erased
    orders, undos = one.orders | other.orders, one.undos | other.undos

    # A side that has missed an order has no ink to give, and one that missed an undo no updates.
    informed = [side for side in (one, other) if side.orders == orders]
    enrolments = (
        enrolment if side.undos == undos else replace(enrolment, updates=())
        for side in informed
        for enrolment in side.enrolments
        if enrolment.id not in superseded
    )
    erasures = (each for each in (*one.erasures, *other.erasures) if each.id not in superseded)
    spent = (each for side in informed for each in side.spent if each.enrolment not in erased)
    return Record(
        one.digest,
        enrolments=tuple(sorted(map(_joined, _grouped(enrolments, "id", "fingerprint")))),
        erasures=tuple(sorted(map(max, _grouped(erasures, "id")))),
        superseded=superseded,
        erased=erased,
        orders=orders,
        undos=undos,
        spent=_newest_spent(spent),
    )


def effect(before: Record, offered: Record, after: Record) -> Effect:
    """Say in one word what a merge did to the customer."""
    if not after.enrolments:
        if before.enrolments:
            return "erased" if after.erasures else "withdrawn"
        return "barred" if offered.enrolments else "noted"
    if after == before:
        return "unchanged"
    news = after.known != before.known or len(after.enrolments) != len(before.enrolments)
    if after.in_conflict and news:
        return "conflict"
    if not before.enrolments:
        return "added"
    if before.enrolment_ids - after.enrolment_ids:
        return "replaced"
    models = [{m for each in side.enrolments for m in each.models} for side in (before, after)]
    return "given_model" if models[1] - models[0] else "updated"


def _joined(copies: list[Enrolment]) -> Enrolment:
    """One enrolment, with the newest of what was added to it at any kiosk."""
    enrolment = max(replace(copy, updates=(), models=()) for copy in copies)
    updates = map(max, _grouped((u for copy in copies for u in copy.updates), "ink"))
    age = attrgetter("made", "bundle", "model")
    for_each_bundle = _grouped((m for copy in copies for m in copy.models), "bundle")
    models = (max(group, key=age) for group in for_each_bundle)
    return replace(
        enrolment,
        updates=tuple(newest_that_fit(enrolment.references, sorted(updates))),
        models=tuple(sorted(models, key=age)[-MODELS_KEPT:]),
    )


def _newest_spent(spent: Iterable[Spent]) -> tuple[Spent, ...]:
    # Counted for each enrolment, or erasing one would have to bring back what it pushed out.
    groups = _grouped(set(spent), "enrolment", "kind")
    kept = (each for group in groups for each in sorted(group)[-SPENT_KEPT[group[0].kind] :])
    return tuple(sorted(kept))


def _grouped(items: Iterable[T], *fields: str) -> Iterable[list[T]]:
    key: Callable[[T], Hashable] = attrgetter(*fields)
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()
