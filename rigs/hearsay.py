"""Who has heard what, and what should follow from that: the rules for records, as a model.

It shares no code with the merge. It keeps every event for ever, each with all that its kiosk had
heard of, and works the answer out afresh from the whole history.
"""

from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["enrol", "erase", "order", "undo", "update", "accept"]


@dataclass(frozen=True, eq=False)
class Event:
    kind: Kind
    customer: str
    knew: frozenset["Event"]
    ink: object = None  # what was enrolled, joined the references or was accepted
    under: "Event | None" = None  # the enrolment that an update or an accept belongs to


@dataclass(frozen=True)
class Knowledge:
    heard: frozenset[Event] = frozenset()
    # Events whose content a restore has lost, though the card remembers that they have ended.
    ended: frozenset[Event] = frozenset()

    def __or__(self, other: "Knowledge") -> "Knowledge":
        return Knowledge(self.heard | other.heard, self.ended | other.ended)

    def doing(self, kind: Kind, customer: str, ink: object = None, under: Event | None = None):
        """Return the new event, and the knowledge that includes it."""
        knew = frozenset(e for e in self.heard | self.ended if e.customer == customer)
        event = Event(kind, customer, knew, ink, under)
        return event, replace(self, heard=self.heard | {event})

    def of(self, customer: str, *kinds: Kind) -> list[Event]:
        return [e for e in self.heard if e.customer == customer and e.kind in kinds]

    def superseded(self, customer: str) -> set[Event]:
        acts = self.of(customer, "enrol", "erase", "order")
        return {*self.ended, *(earlier for act in acts for earlier in act.knew)}

    def enrolments(self, customer: str) -> list[Event]:
        superseded, orders = self.superseded(customer), set(self.of(customer, "order"))
        return [e for e in self.of(customer, "enrol") if e not in superseded and orders <= e.knew]

    def erasures(self, customer: str) -> list[Event]:
        superseded = self.superseded(customer)
        return [e for e in self.of(customer, "erase", "order") if e not in superseded]

    def inks(self, customer: str) -> set[object]:
        return {enrolment.ink for enrolment in self.enrolments(customer)}

    def in_conflict(self, customer: str) -> bool:
        inks = self.inks(customer)
        return len(inks) > 1 or bool(inks and self.erasures(customer))

    def updates(self, enrolment: Event) -> set[object]:
        undos = set(self.of(enrolment.customer, "undo"))
        updates = self.of(enrolment.customer, "update")
        return {e.ink for e in updates if e.under is enrolment and undos <= e.knew}

    def spent(self, customer: str) -> set[object]:
        """The accepted signatures that no erasure has wiped from memory."""
        erased = {e for erasure in self.of(customer, "erase", "order") for e in erasure.knew}
        orders = set(self.of(customer, "order"))
        accepts = self.of(customer, "accept")
        return {e.ink for e in accepts if e.under not in erased and orders <= e.knew}

    def kept_on_the_card(self) -> "Knowledge":
        """What outlives the database: that things have ended, but no ink."""
        lasting = {e for e in self.heard if e.kind in ("erase", "order", "undo")}
        ended = (self.superseded(customer) for customer in {e.customer for e in self.heard})
        return Knowledge(frozenset(lasting), self.ended.union(*ended))
