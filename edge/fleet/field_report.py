"""What a kiosk tells head office of itself: its health and its counts, with no IDs and no ink."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated

from msgspec import Meta

from edge.errors import DamagedRecord
from edge.fleet.mailbox import Ticket
from edge.fleet.notes import Note, SignedNote, sign_note
from edge.kiosk.status import status
from edge.store.audit import Head
from edge.store.clock import iso_time
from edge.store.database import BUSY_TIMEOUT_S
from edge.store.store import Store
from edge.store.tallies import REPORTED_TALLIES, Count, Tally

Timestamp = Annotated[str, Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\Z")]


class ErasureConfirmation(Note, frozen=True):
    """A kiosk's word that it has carried out an erasure order. A restore makes it void."""

    KIND = "erasure confirmation"

    order: str
    time: Timestamp
    incarnation: str
    audit_sequence: int


class FieldReport(Note, frozen=True, kw_only=True):
    KIND = "field report"

    time: Timestamp  # by the kiosk's clock
    software: str
    incarnation: str
    repository_version: Count = 0
    release: Count
    bundle_version: str | None
    rolled_back_release: Count | None = None
    update_error: str | None = None
    problems: tuple[str, ...] = ()
    customers: Count = 0
    conflicts: Count = 0
    audit_head: Head
    # Those of the heads that head office had seen which the audit log no longer holds.
    lost_heads: tuple[Head, ...] = ()
    tallies: Annotated[tuple[Tally, ...], Meta(max_length=REPORTED_TALLIES)] = ()
    confirmations: tuple[SignedNote, ...] = ()
    # Orders that are not confirmed for as long as a legal hold keeps some of their evidence.
    held_orders: frozenset[str] = frozenset()


def field_report(store: Store, ticket: Ticket, problems: Iterable[str]) -> FieldReport:
    """Gather a report, with the answers to a ticket and problems that `status` cannot see."""
    facts = status(store.state, thorough=False)
    orders = ticket.orders
    held = frozenset(each for each in orders if store.evidence_folder.holds_any_of(orders[each]))
    return FieldReport(
        time=iso_time(store.clock.now()),
        software=version("penproof"),
        incarnation=store.recovery.incarnation().id,
        repository_version=facts.get("repository_version") or 0,
        release=facts.get("release") or 0,
        bundle_version=facts["bundle_version"],
        rolled_back_release=facts.get("rolled_back_release"),
        update_error=facts.get("last_update_error"),
        problems=(*facts["problems"], *problems),
        customers=store.customers.count(),
        conflicts=store.customers.count("conflict"),
        audit_head=store.audit.head(),
        lost_heads=tuple(head for head in ticket.audit_heads if not _holds(store, head)),
        tallies=store.tallies.latest(),
        confirmations=tuple(_confirmations(store, {o: orders[o] for o in orders.keys() - held})),
        held_orders=held,
    )


def _holds(store: Store, head: Head) -> bool:
    with suppress(DamagedRecord):
        entry = store.audit.entry(head.sequence)
        return entry is not None and entry.hash == head.hash
    return False


def _confirmations(store: Store, orders: dict[str, bytes]) -> Iterator[SignedNote]:
    if not store.database.scrub(BUSY_TIMEOUT_S):
        return  # the journal may still hold the ink, so the next report will confirm
    when = iso_time(store.clock.now()), store.recovery.incarnation().id, store.audit.head().sequence
    for order, digest in orders.items():
        if order in store.customers.read(digest).record.orders:
            yield sign_note(ErasureConfirmation(order, *when), store.identity.signing_key)
