"""A transaction has one summary, one document and, for each customer, one final decision.

Several customers may sign the same transaction, as the holders of a joint account do.
"""

from collections.abc import Iterable
from typing import Protocol

from edge.errors import Conflict

ATTEMPTS_AND_RULINGS = ("verified", "settled")


class Logged(Protocol):
    """What these rules read of an audit entry. `customer` is None after an erasure."""

    @property
    def sequence(self) -> int: ...
    @property
    def event(self) -> str: ...
    @property
    def customer(self) -> str | None: ...
    @property
    def decision(self) -> str | None: ...
    @property
    def summary_sha256(self) -> str | None: ...
    @property
    def document_sha256(self) -> str | None: ...


def is_final(event: str, decision: str | None) -> bool:
    """A teller's ruling is final, and so is an accept. After any other, the customer may retry."""
    return event == "settled" or decision == "accept"


def final_entry(entries: Iterable[Logged], customer: str) -> Logged | None:
    """Return the entry of a transaction that decided it for this customer, if one has."""
    own = (entry for entry in entries if entry.customer == customer)
    return next((entry for entry in own if is_final(entry.event, entry.decision)), None)


def require_undecided(entries: Iterable[Logged], customer: str) -> None:
    """Raise Conflict if a transaction's entries hold its final decision for this customer."""
    if final := final_entry(entries, customer):
        raise used(f"and has its final decision, {final.decision} (entry {final.sequence})")


def require_same_terms(
    entries: Iterable[Logged], summary: str | None, document: str | None
) -> None:
    """Raise Conflict unless every entry has the summary and the document of these hashes."""
    for entry in entries:
        if entry.customer is None:
            raise used("by a customer who has since been erased")
        if entry.summary_sha256 != summary:
            raise used("with another summary")
        if entry.document_sha256 != document:
            raise used("with another document")


def used(how: str) -> Conflict:
    return Conflict(f"this transaction reference was used {how}; a new transaction needs a new one")
