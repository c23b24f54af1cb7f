"""What a teller may look up about customers."""

from itertools import islice

from msgspec import Struct

from edge.errors import BadRequest
from edge.kiosk.kiosk import Kiosk
from edge.policy.names import customer_digest, plain_form
from edge.policy.records import Record
from edge.store.clock import iso_time


class ActSummary(Struct, frozen=True):
    """One of the enrolments or erasures of a conflict."""

    id: str
    time: str
    kiosk: str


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
    conflict: bool
    enrolments: list[ActSummary]
    erasures: list[ActSummary]


def summarise(kiosk: Kiosk, customer_id: str) -> CustomerSummary:
    """Describe a customer; in a conflict, by its first enrolment. Raises NotFound."""
    with kiosk.store.transaction(write=False):
        record = kiosk.record(customer_id)
        enrolment = record.candidates[0]
        return CustomerSummary(
            id=enrolment.customer,
            enrolled=iso_time(enrolment.at),
            enrolled_at_kiosk=enrolment.kiosk,
            source=enrolment.source,
            references=len(enrolment.references),
            updates=len(enrolment.updates),
            failures=kiosk.lockout(customer_id).failures,
            wait_s=kiosk.wait_s(customer_id),
            open_referrals=kiosk.referrals.numbers(kiosk.vault(customer_id)),
            conflict=record.in_conflict,
            enrolments=[ActSummary(e.id, iso_time(e.at), e.kiosk) for e in record.candidates],
            erasures=[ActSummary(e.id, iso_time(e.at), e.kiosk) for e in record.erasures],
        )


def view(kiosk: Kiosk, customer_id: str, *, actor: str, occasion: str = "") -> Record:
    """Return a customer's record, ink and all, and log who looked. Raises NotFound."""
    with kiosk.store.transaction():
        record = kiosk.record(customer_id)
        kiosk.store.audit.append("viewed", actor=actor, customer=customer_id, detail=occasion)
    return record


def search(kiosk: Kiosk, text: str, limit: int) -> list[str]:
    """Return the IDs that contain `text` in any case and any script's digits, whole matches first.

    IDs are encrypted, so this reads them one by one until it has enough.
    """
    spellings = text.strip(), *(case(plain_form(text)) for case in (str, str.upper, str.lower))
    whole = [name for name in dict.fromkeys(spellings) if _is_enrolled(kiosk, name)]
    wanted = _folded(text)
    others = (name for name in kiosk.store.customers.ids() if wanted in _folded(name))
    found = dict.fromkeys([*whole, *islice(others, limit)])
    return sorted(found, key=lambda name: _folded(name) != wanted)[:limit]


def _is_enrolled(kiosk: Kiosk, name: str) -> bool:
    try:
        return kiosk.store.customers.is_enrolled(customer_digest(name))
    except BadRequest:
        return False


def _folded(name: str) -> str:
    return name.lower() if name.isascii() else plain_form(name).casefold()
