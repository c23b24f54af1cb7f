"""What a teller may look up about customers."""

from itertools import islice

from msgspec import Struct

from edge.kiosk.kiosk import Kiosk
from edge.policy.records import customer_digest
from edge.store.audit import iso_time


class CustomerSummary(Struct, frozen=True):
    id: str
    enrolled: str
    enrolled_at_kiosk: str
    source: str
    references: int
    updates: int
    failures: int
    wait_s: int
    open_referrals: list[int]


def summarise(kiosk: Kiosk, customer_id: str) -> CustomerSummary:
    with kiosk.store.transaction(write=False):
        vault = kiosk.vault(customer_id)
        customer = vault.customer()
        return CustomerSummary(
            id=customer.id,
            enrolled=iso_time(customer.stamp.at),
            enrolled_at_kiosk=customer.stamp.kiosk,
            source=customer.source,
            references=len(customer.references),
            updates=len(customer.updates),
            failures=kiosk.lockout(customer_id).failures,
            wait_s=kiosk.wait_s(customer_id),
            open_referrals=kiosk.referrals.numbers(vault),
        )


def search(kiosk: Kiosk, text: str, limit: int) -> list[str]:
    """IDs that contain `text`, an exact match first. IDs are encrypted, so this reads them all."""
    customers, text = kiosk.store.customers, text.strip()
    exact = [text] if text and customers.pseudonym(customer_digest(text)) else []
    ids = customers.ids(skip_damaged=True)
    others = (found for found in ids if text.casefold() in found.casefold() and found != text)
    return [*exact, *islice(others, limit - len(exact))]
