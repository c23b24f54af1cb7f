"""Customers and erasures as the first release stored and packed them, turned into records.

That release ordered acts by counting, which says nothing of what one kiosk knew of another's. Only
this much is certain, and is kept: a kiosk knew its own earlier acts, and the erasure that it held
beside an enrolment. An act's ID comes from its stamp, so every kiosk gives it the same one.
"""

import hashlib
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edge.policy.ink import Ink, inflate
from edge.policy.names import checked_name, customer_digest
from edge.policy.records import Enrolment, Erasure, PersonalModel, Record, Update, fingerprint
from firmware_bridge import Signature

EARLIER_ACTS = 32  # of one kiosk on one customer: more than any real record has had


class Stamp(Struct, frozen=True):
    erasures: int
    generation: int
    at: float
    kiosk: str

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.kiosk} {self.generation}".encode()).hexdigest()[:16]

    def earlier(self) -> frozenset[str]:
        generations = range(max(self.generation - EARLIER_ACTS, 1), self.generation)
        return frozenset(replace(self, generation=number).id for number in generations)


class OldInk(Struct, frozen=True):
    columns: bytes
    stroke_starts: tuple[int, ...]
    unit: Literal["mm", "device"]
    has_pressure: bool
    has_tilt: bool
    surface: tuple[float, float] | None

    def signature(self) -> Signature:
        count = 3 + self.has_pressure + 2 * self.has_tilt
        columns = np.frombuffer(inflate(self.columns), "<f8").reshape(count, -1)
        return Signature(
            t=columns[0],
            x=columns[1],
            y=columns[2],
            stroke_starts=np.array(self.stroke_starts),
            unit=self.unit,
            pressure=columns[3] if self.has_pressure else None,
            tilt=columns[-2:].T if self.has_tilt else None,
            surface=self.surface,
        )


class OldModel(Struct, frozen=True):
    bundle: str
    model: bytes


class OldErasure(Struct, frozen=True):
    digest: bytes
    stamp: Stamp

    def record(self) -> Record:
        stamp, earlier = self.stamp, self.stamp.earlier()
        erasure = Erasure(stamp.id, stamp.at, stamp.kiosk)
        return Record(self.digest, erasures=(erasure,), superseded=earlier, erased=earlier)


class OldCustomer(Struct, frozen=True):
    id: str
    stamp: Stamp
    references: tuple[OldInk, ...]
    updates: tuple[OldInk, ...] = ()
    personal: OldModel | None = None
    source: str = "file"

    def record(self, erasure: Record | None = None) -> Record:
        """`erasure` is the one that its kiosk held. Raises ValueError for unusable ink."""
        references = [ink.signature() for ink in self.references]
        updates = (Ink.of(ink.signature()) for ink in self.updates)
        model = self.personal
        enrolment = Enrolment(
            id=self.stamp.id,
            fingerprint=fingerprint(references),
            at=self.stamp.at,
            kiosk=self.stamp.kiosk,
            customer=checked_name(self.id, "a customer ID"),
            source=self.source,
            references=tuple(map(Ink.of, references)),
            updates=tuple(Update(number, False, ink) for number, ink in enumerate(updates, 1)),
            models=(PersonalModel(model.bundle, model.model, made=0),) if model else (),
        )
        erasure = erasure or Record(customer_digest(self.id))
        superseded = (self.stamp.earlier() | erasure.known) - {enrolment.id}
        return Record(erasure.digest, (enrolment,), (), superseded, erasure.erased & superseded)
