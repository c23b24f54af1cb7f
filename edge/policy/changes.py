"""A record's last few changes, so that a member is sent only the part that it lacks.

Most changes are verifications, which add a trace and perhaps an update. Those are a tenth of a
record or less.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from edge.policy.records import Record, Spent, Update

# Older changes are folded into one, which can only make a pack hold more.
CHANGES_KEPT = 6


class Change(Struct, frozen=True, array_like=True):
    """One write. Unless it is `whole`, it added only updates and traces from these numbers on."""

    number: int
    heard_from: str | None
    whole: bool = True
    first_update: int | None = None
    first_spent: int | None = None


def change_between(before: Record, after: Record, number: int, heard_from: str | None) -> Change:
    if _without_additions(before) != _without_additions(after):
        return Change(number, heard_from)
    first_update = _first_new(_updates(before), _updates(after))
    return Change(number, heard_from, False, first_update, _first_new(before.spent, after.spent))


def with_change(changes: Sequence[Change], change: Change) -> tuple[Change, ...]:
    if not changes:
        return (replace(change, whole=True),)
    if len(changes) < CHANGES_KEPT:
        return (*changes, change)
    return (_folded(changes[0], changes[1]), *changes[2:], change)


def part_changed(record: Record, changes: Iterable[Change]) -> Record:
    """Return the part of a record that these changes touched.

    An enrolment that only gained updates goes without its references: see `with_references`.
    """
    change = reduce(_folded, changes)
    if change.whole:
        return record
    enrolments = []
    for enrolment in record.enrolments:
        first = change.first_update
        if updates := [u for u in enrolment.updates if first is not None and u.number >= first]:
            enrolments.append(replace(enrolment, references=(), models=(), updates=tuple(updates)))
    first = change.first_spent
    spent = [each for each in record.spent if first is not None and each.number >= first]
    return replace(record, enrolments=tuple(enrolments), spent=tuple(spent))


def lacks_references(part: Record) -> bool:
    return not all(enrolment.references for enrolment in part.enrolments)


def with_references(part: Record, held: Record) -> Record:
    """Make a part fit to merge. Updates to an enrolment that is not held here are left out."""
    known = {(each.id, each.fingerprint): each for each in held.enrolments}
    enrolments = []
    for enrolment in part.enrolments:
        if enrolment.references:
            enrolments.append(enrolment)
        elif ours := known.get((enrolment.id, enrolment.fingerprint)):
            enrolments.append(replace(ours, updates=enrolment.updates))
    return replace(part, enrolments=tuple(enrolments))


def _folded(older: Change, newer: Change) -> Change:
    return Change(
        newer.number,
        newer.heard_from if newer.heard_from == older.heard_from else None,
        older.whole or newer.whole,
        _least(older.first_update, newer.first_update),
        _least(older.first_spent, newer.first_spent),
    )


def _least(*numbers: int | None) -> int | None:
    return min((number for number in numbers if number is not None), default=None)


def _first_new(before: Iterable[object], after: Iterable[Update | Spent]) -> int | None:
    return _least(*(each.number for each in set(after).difference(before)))


def _updates(record: Record) -> list[Update]:
    return [update for enrolment in record.enrolments for update in enrolment.updates]


def _without_additions(record: Record) -> Record:
    enrolments = tuple(replace(enrolment, updates=()) for enrolment in record.enrolments)
    return replace(record, enrolments=enrolments, spent=())
