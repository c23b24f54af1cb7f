"""What a kiosk or head office can do to a record.

Each function takes the record as it is held, and returns the part to merge into it. An act
supersedes exactly what the held record knows of.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from edge.policy.ink import Ink
from edge.policy.names import checked_name
from edge.policy.records import (
    Enrolment,
    Erasure,
    PersonalModel,
    Record,
    Spent,
    SpentAs,
    Update,
    fingerprint,
)
from edge.policy.replay import Trace
from firmware_bridge import Signature

ID_BYTES = 8  # they need only differ within one customer's record


class Origin(NamedTuple):
    """Where and when an act was done, for a teller who must rule on a conflict."""

    kiosk: str
    at: float


def new_enrolment(
    customer_id: str, references: Sequence[Signature], source: str, origin: Origin
) -> Enrolment:
    """Pack references as an enrolment with an ID of its own. Raises BadRequest for a bad name."""
    return Enrolment(
        id=_new_id(),
        fingerprint=fingerprint(references),
        at=origin.at,
        kiosk=origin.kiosk,
        customer=checked_name(customer_id, "a customer ID"),
        source=source,
        references=tuple(map(Ink.of, references)),
    )


def enrol(held: Record, enrolment: Enrolment) -> Record:
    """Put an enrolment in place of all that is known. The ink that it replaces is spent."""
    retired = (
        Spent(held.last_spent + 1, old.id, "reference", Trace.of(signature).data)
        for old in held.candidates
        if old.fingerprint != enrolment.fingerprint
        for signature in old.signatures()
    )
    return replace(
        held.tombstone(), enrolments=(enrolment,), superseded=held.known, spent=tuple(retired)
    )


def choose(held: Record, chosen: Enrolment) -> Record:
    """End a conflict in favour of one enrolment.

    It gets a new ID, so that two tellers who choose differently make a conflict again, and do not
    strike out each other's choice.
    """
    return enrol(held, replace(chosen, id=_new_id()))


def erase(held: Record, origin: Origin) -> Record:
    """Erase all that is known. An enrolment that is not known here will be a conflict."""
    erasure = Erasure(_new_id(), origin.at, origin.kiosk)
    return replace(held.tombstone(), erasures=(erasure,), superseded=held.known, erased=held.known)


def order_erasure(held: Record, origin: Origin) -> Record:
    """Erase as head office, which also beats each enrolment made without knowledge of it."""
    erased = erase(held, origin)
    return replace(erased, orders=held.orders | {erased.erasures[0].id})


def add_update(held: Record, enrolment: Enrolment, ink: Ink, *, confirmed: bool) -> Record:
    """Let a later signature join an enrolment's references."""
    number = max((update.number for update in enrolment.updates), default=0) + 1
    updated = replace(enrolment, updates=(Update(number, confirmed, ink),))
    return replace(held.tombstone(), enrolments=(updated,))


def undo_updates(held: Record) -> Record:
    """Drop all updates, also those made elsewhere meanwhile, which a bad one may have let in."""
    return replace(held.tombstone(), undos=held.undos | {_new_id()})


def add_model(held: Record, enrolment: Enrolment, model: PersonalModel) -> Record:
    """Give an enrolment a per-writer model."""
    return replace(held.tombstone(), enrolments=(replace(enrolment, models=(model,)),))


def spend(held: Record, enrolment: Enrolment, trace: Trace, kind: SpentAs) -> Record:
    """Remember an attempt, so that a copy of it is known for a replay."""
    spent = Spent(held.last_spent + 1, enrolment.id, kind, trace.data)
    return replace(held.tombstone(), spent=(spent,))


def _new_id() -> str:
    return secrets.token_hex(ID_BYTES)
