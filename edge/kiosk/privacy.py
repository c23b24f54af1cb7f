"""Confirming an erasure, and finding the customers who have been idle for too long."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from edge.errors import Conflict, DamagedRecord, NotFound
from edge.kiosk.cases import list_holds
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.receipts import issue_receipt
from edge.policy import acts
from edge.policy.names import checked_name, customer_digest
from edge.policy.timekeeping import DAY_S
from edge.store.clock import iso_time
from edge.store.roster import HEAD_OFFICE, current_members
from edge.store.store import Store


class ErasureConfirmation(Struct, frozen=True):
    customer: str
    time: str
    held: tuple[str, ...]  # the transactions whose evidence a legal hold still keeps
    receipt: str


class IdleCustomer(Struct, frozen=True):
    customer: str
    last_active: str | None  # None if that was before this store began to note it
    idle_days: int  # at the least


def confirm_erasure(store: Store, customer_id: str) -> ErasureConfirmation:
    """Sign a statement of a customer's latest erasure here. Raises NotFound if there was none."""
    customer_id = checked_name(customer_id, "a customer ID")
    sequence = store.erasure_entries.get(store.customers.tag(customer_digest(customer_id)))
    if not (sequence and (entry := store.audit.entry(sequence))):
        raise NotFound(f"this kiosk has no erasure of {customer_id!r} to confirm")
    store.require_wiped()
    held = tuple(hold.transaction for hold in list_holds(store, customer_id))
    receipt = issue_receipt(replace(entry, customer=customer_id), store.identity, held)
    return ErasureConfirmation(customer_id, entry.time, held, receipt)


def idle_customers(kiosk: Kiosk) -> Iterator[IdleCustomer]:
    """Yield those who have surely not signed for `privacy.idle_days`.

    Raises Conflict if that is not set, or if this kiosk cannot know.
    """
    limit_s, known_until_s = _idle_limit_s(kiosk), _known_until_s(kiosk)
    found = (_if_idle(kiosk, name, limit_s, known_until_s) for name in kiosk.store.customers.ids())
    return filter(None, found)


def erase_idle_customers(kiosk: Kiosk, *, actor: str) -> Iterator[ErasureConfirmation]:
    """Erase the idle customers one by one, and yield each confirmation."""
    limit_s, known_until_s = _idle_limit_s(kiosk), _known_until_s(kiosk)
    for idle in idle_customers(kiosk):
        with kiosk.store.transaction():
            if not _if_idle(kiosk, idle.customer, limit_s, known_until_s):
                continue  # they have just signed
            erasure = acts.erase(kiosk.record(idle.customer), kiosk.store.origin())
            kiosk.store.merge(erasure, actor=actor)
        yield confirm_erasure(kiosk.store, idle.customer)


def _if_idle(kiosk: Kiosk, name: str, limit_s: float, known_until_s: float) -> IdleCustomer | None:
    with suppress(DamagedRecord, NotFound), kiosk.store.transaction(write=False):
        last = kiosk.store.activity.last(kiosk.vault(name))
        if (idle_s := known_until_s - last.elapsed_s) > limit_s:
            kiosk.record(name)  # one who is damaged may have been turned away all this time
            time = None if last.time is None else iso_time(last.time)
            return IdleCustomer(name, time, int(idle_s / DAY_S))
    return None


def _idle_limit_s(kiosk: Kiosk) -> float:
    if (days := kiosk.settings.privacy.idle_days) is None:
        raise Conflict("set privacy.idle_days to say how long a customer may be idle")
    return days * DAY_S


def _known_until_s(kiosk: Kiosk) -> float:
    """An erasure travels to every branch, so only time of which this one has news may count."""
    store = kiosk.store
    if store.recovery.behind:
        raise Conflict(
            "this kiosk was restored and has not caught up, so it cannot tell who is idle"
        )
    if len(current_members(kiosk.state).keys() - {HEAD_OFFICE}) <= 1:
        return store.clock.elapsed_s()
    if (last_news_s := store.activity.last_news_s()) is None:
        raise Conflict("customers may be active at other branches: import a pack from them first")
    return last_news_s
