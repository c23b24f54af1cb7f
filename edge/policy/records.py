"""One record for each customer: what a kiosk keeps, and what travels between kiosks.

Kiosks share no clock, and counting cannot order their acts. So each enrolment and erasure has a
random ID, and a record lists the IDs that have been superseded. What is left is current, and more
than one current act is a conflict.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from edge.policy.ink import Ink
from edge.policy.replay import Trace
from firmware_bridge import Signature

# "file" is one named on the command line; "upload" is one sent over HTTP.
Source = Literal["tablet", "file", "browser", "upload"]
Decision = Literal["enrolled", "accept", "refer", "reject", "locked"]
SpentAs = Literal["accepted", "failed", "reference"]

# Each kind is counted apart, so that a run of failures cannot push the accepted ones out.
SPENT_KEPT: dict[SpentAs, int] = {"accepted": 20, "failed": 10, "reference": 24}


class Update(Struct, frozen=True, order=True):
    """A later signature that joined the references."""

    number: int  # one more than the highest that its kiosk had seen
    confirmed: bool  # by a teller
    ink: Ink


class PersonalModel(Struct, frozen=True):
    """A model of one writer, which only the bundle with this digest can use."""

    bundle: str
    model: bytes
    made: float = field(default_factory=time.time)  # only head office makes them, by one clock


class Enrolment(Struct, frozen=True, order=True, kw_only=True):
    id: str
    fingerprint: bytes  # of the references
    at: float  # by its kiosk's clock: for people to read, never for ordering
    kiosk: str
    customer: str
    source: str
    references: tuple[Ink, ...]
    updates: tuple[Update, ...] = ()  # oldest first
    models: tuple[PersonalModel, ...] = ()  # oldest first

    def signatures(self) -> list[Signature]:
        """Return the references and then the updates."""
        inks = (*self.references, *(update.ink for update in self.updates))
        return [ink.signature() for ink in inks]


class Erasure(Struct, frozen=True, order=True):
    id: str
    at: float
    kiosk: str


class Spent(Struct, frozen=True, order=True, array_like=True):
    """The trace of a signature that must never pass again."""

    number: int  # one more than the highest that its kiosk had seen
    enrolment: str  # it is erased with this one
    kind: SpentAs
    trace: bytes


class Record(Struct, frozen=True, omit_defaults=True):
    """All that is known of one customer ID. Any part of a record is a record too."""

    digest: bytes
    enrolments: tuple[Enrolment, ...] = ()
    erasures: tuple[Erasure, ...] = ()
    superseded: frozenset[str] = frozenset()
    erased: frozenset[str] = frozenset()  # those of the superseded that an erasure knew of
    orders: frozenset[str] = frozenset()  # head office's erasures; the enrolments knew them all
    undos: frozenset[str] = frozenset()  # likewise, the updates came after all of these
    spent: tuple[Spent, ...] = ()  # oldest first

    def __repr__(self) -> str:
        return f"<Record: {len(self.enrolments)} enrolments, {len(self.erasures)} erasures>"

    @property
    def id(self) -> str | None:
        """The customer's ID, which goes with the last enrolment."""
        return self.enrolments[0].customer if self.enrolments else None

    @property
    def enrolment_ids(self) -> frozenset[str]:
        return frozenset(enrolment.id for enrolment in self.enrolments)

    @property
    def known(self) -> frozenset[str]:
        """Every enrolment and erasure that this record has heard of."""
        erasures = {erasure.id for erasure in self.erasures}
        return self.superseded | self.orders | self.enrolment_ids | erasures

    @property
    def candidates(self) -> list[Enrolment]:
        """The enrolments that differ. Two of the very same ink leave nothing to choose."""
        first_of_each: dict[bytes, Enrolment] = {}
        for enrolment in sorted(self.enrolments, key=lambda each: -len(each.updates)):
            first_of_each.setdefault(enrolment.fingerprint, enrolment)
        return list(first_of_each.values())

    @property
    def in_conflict(self) -> bool:
        return len(self.candidates) + bool(self.erasures) > 1

    @property
    def last_spent(self) -> int:
        return self.spent[-1].number if self.spent else 0

    def tombstone(self) -> "Record":
        """Return the part that says what has ended. It holds no ID and no ink."""
        return replace(self, enrolments=(), spent=())

    def only_erasures(self) -> "Record":
        """Return the part that says what has been erased, and nothing of later enrolments."""
        return Record(self.digest, (), self.erasures, self.erased, self.erased, self.orders)

    def traces(self) -> Iterator[Trace]:
        """Yield the newest traces of each kind, whichever enrolment they were spent under."""
        for kind, kept in SPENT_KEPT.items():
            of_kind = [spent for spent in self.spent if spent.kind == kind]
            yield from (Trace(spent.trace) for spent in of_kind[-kept:])

    def model_for(self, enrolment: Enrolment, bundle: str) -> bytes | None:
        """Return the newest per-writer model that was fitted on this ink for this bundle."""
        alike = (e for e in self.enrolments if e.fingerprint == enrolment.fingerprint)
        models = [(m.made, m.model) for e in alike for m in e.models if m.bundle == bundle]
        return max(models)[1] if models else None


def fingerprint(references: Iterable[Signature]) -> bytes:
    """Identify a set of references by their paths, however they are packed or ordered."""
    paths = (np.column_stack([each.x, each.y]).astype("<f8").tobytes() for each in references)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(p).digest() for p in paths))).digest()[:16]
