"""The answer to a customer who asks what a kiosk holds about them, as data and as plain text."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from edge.errors import NotFound
from edge.kiosk.cases import gather_case, list_cases
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.privacy import ErasureConfirmation, confirm_erasure
from edge.policy.evidence import decode_attempt
from edge.policy.ink import Ink
from edge.policy.names import checked_name
from edge.policy.records import Enrolment
from edge.policy.texts import lines_of
from edge.policy.transactions import ATTEMPTS_AND_RULINGS
from edge.store.audit import Entry
from edge.store.clock import iso_time
from edge.store.deliveries import sent_to
from edge.store.store import Store
from firmware_bridge import Signature

FORMAT = 1

LOOKS = {
    "viewed": "looked at your signatures",
    "evidence-exported": "exported evidence",
    "ink-copied": "copied your signatures for an access request",
    "access-reported": "made a report like this one",
}
DECISIONS = {
    "accept": "accepted",
    "refer": "referred to a teller",
    "reject": "rejected",
    "locked": "not scored, after too many failures",
}


class HeldEnrolment(Struct, frozen=True):
    time: str
    kiosk: str
    references: int
    updates: int
    personal_models: int


class HeldEvidence(Struct, frozen=True):
    """A hold's reason is left out: whether to disclose it is for the bank's lawyers to say."""

    transaction: str
    time: str
    attempts: int
    summary: str | None
    legal_hold: bool


class Consent(Struct, frozen=True):
    time: str
    text: str


class Happening(Struct, frozen=True, omit_defaults=True):
    time: str
    event: str
    actor: str
    transaction: str | None = None
    decision: str | None = None
    score: float | None = None
    reason: str | None = None
    detail: str = ""


class Sending(Struct, frozen=True):
    time: str
    what: str
    receiver: str


class AccessReport(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    customer: str
    kiosk: str
    time: str
    enrolments: list[HeldEnrolment]
    traces: int
    open_referrals: int
    evidence: list[HeldEvidence]
    evidence_days: float
    consents: list[Consent]
    decisions: list[Happening]
    looks: list[Happening]
    sent: list[Sending]
    other_events: list[Happening]
    erasure: ErasureConfirmation | None


def make_access_report(kiosk: Kiosk, customer_id: str, *, actor: str) -> AccessReport:
    """Gather what is known of a customer, also an erased one, and log that.

    Raises NotFound if nothing is, and DamagedRecord if some of it cannot be read.
    """
    store, customer_id = kiosk.store, checked_name(customer_id, "a customer ID")
    record, cases, erasure = store.customers.get(customer_id), list_cases(store, customer_id), None
    with suppress(NotFound):
        erasure = confirm_erasure(store, customer_id)
    vault = None if (erasure or cases) and not record else kiosk.vault(customer_id)
    entries = list(store.audit.entries(pseudonym=vault.pseudonym)) if vault else []
    made = store.audit.append("access-reported", actor=actor, customer=customer_id)
    return AccessReport(
        customer=customer_id,
        kiosk=store.identity.id,
        time=made.time,
        enrolments=[_held(enrolment) for enrolment in record.candidates] if record else [],
        traces=len(record.spent) if record else 0,
        open_referrals=len(kiosk.referrals.numbers(vault)) if vault else 0,
        evidence=[
            HeldEvidence(each.transaction, each.time, each.attempts, each.summary, bool(each.hold))
            for each in cases
        ],
        evidence_days=kiosk.settings.evidence.keep_days,
        consents=[
            Consent(entry.time, store.consent_texts.get(entry.consent_sha256) or "")
            for entry in entries
            if entry.consent_sha256
        ],
        decisions=[_happening(e) for e in entries if e.event in ATTEMPTS_AND_RULINGS],
        looks=[_happening(e) for e in entries if e.event in LOOKS],
        sent=_sendings(store, customer_id, entries) if record else [],
        other_events=[
            _happening(e) for e in entries if e.event not in (*ATTEMPTS_AND_RULINGS, *LOOKS)
        ],
        erasure=erasure,
    )


def held_ink(kiosk: Kiosk, customer_id: str, *, actor: str) -> Iterator[tuple[str, Signature]]:
    """Yield a name and a copy of each signature that is held, and log that they were copied."""
    store = kiosk.store
    inks: dict[Ink, str] = {}
    for summary in list_cases(store, customer_id):
        case = gather_case(store, customer_id, summary.transaction)
        for sequence, encoded in case.attempts.items():
            attempt = decode_attempt(encoded)
            for part in (*attempt.references, *attempt.updates):
                inks.setdefault(Ink(case.parts[part]), "earlier-reference")
            inks[Ink(case.parts[attempt.ink])] = f"entry-{sequence}-signature"
    if record := store.customers.get(customer_id):
        referrals = kiosk.referrals.pending(kiosk.vault(customer_id))
        inks |= {referral.ink: f"entry-{referral.number}-signature" for referral in referrals}
        for enrolment in record.candidates:
            updates = (update.ink for update in enrolment.updates)
            inks |= dict.fromkeys((*enrolment.references, *updates), "reference")
    store.audit.append("ink-copied", actor=actor, customer=customer_id, detail=f"{len(inks)} files")
    for number, (ink, kind) in enumerate(inks.items(), start=1):
        yield f"{number:03}-{kind}", ink.signature()


def as_text(report: AccessReport) -> str:
    """Write the report for the customer to read."""
    sections = {
        "What is held": _what_is_held(report),
        "What you agreed to": (f"{c.time}{_quoted(c.text)}" for c in report.consents),
        "Each decision on your signature": map(_decision, report.decisions),
        "Who looked": (f"{h.time}  {h.actor} {LOOKS[h.event]}" for h in report.looks),
        "Where it was sent": (f"{s.time}  {s.what} to {s.receiver}" for s in report.sent),
        "Other events": (f"{h.time}  {h.event}, by {h.actor}" for h in report.other_events),
    }
    lines = [
        f"What signature kiosk {report.kiosk} holds about customer {report.customer}",
        f"Made {report.time}. Times are UTC, by the kiosk's clock.",
        "Head office passes what it is sent on to the other kiosks. They keep logs of their own,",
        "and the bank keeps backups.",
    ]
    for title, items in sections.items():
        lines += ["", title, *([f"  {item}" for item in items] or ["  Nothing is recorded."])]
    return "\n".join(lines)


def _what_is_held(report: AccessReport) -> Iterator[str]:
    if report.erasure:
        yield f"Your record was erased on {report.erasure.time}."
    for each in report.enrolments:
        yield f"{each.references} reference signatures, given on {each.time} at kiosk {each.kiosk}."
        if each.updates:
            yield f"{each.updates} later signatures, which have joined those references."
        if each.personal_models:
            yield "A model of your handwriting, which head office fitted on those references."
    if report.enrolments:
        yield "Each is the pen's path and timing, with its pressure and tilt where measured."
        yield "A template is made from them, and a program compares each new signature with it."
    if report.traces:
        yield f"{report.traces} rough outlines of past signatures, so that a copy is refused."
    if report.open_referrals:
        yield f"{report.open_referrals} signatures that wait for a teller."
    if report.evidence:
        yield f"The signatures and text of these transactions, for {report.evidence_days:g} days:"
    for held in report.evidence:
        hold = ", kept beyond that and through erasure by a legal hold" if held.legal_hold else ""
        yield f"{held.time}  {held.transaction}{hold}{_quoted(held.summary)}"


def _decision(happening: Happening) -> str:
    who = happening.actor if happening.event == "settled" else "the kiosk"
    score = "" if happening.score is None else f" (score {happening.score:.2f})"
    about = f", transaction {happening.transaction}" if happening.transaction else ""
    decided = DECISIONS[happening.decision or ""]
    return f"{happening.time}  {who}: {decided}{score}{about}{_quoted(happening.reason)}"


def _quoted(text: str | None) -> str:
    return "".join(f"\n    | {line}" for line in lines_of(text or ""))


def _held(enrolment: Enrolment) -> HeldEnrolment:
    counts = map(len, (enrolment.references, enrolment.updates, enrolment.models))
    return HeldEnrolment(iso_time(enrolment.at), enrolment.kiosk, *counts)


def _happening(entry: Entry) -> Happening:
    reason = entry.reason if entry.event == "settled" else None
    what = entry.transaction, entry.decision, entry.score, reason, entry.detail
    return Happening(entry.time, entry.event, entry.actor, *what)


def _sendings(store: Store, customer_id: str, entries: list[Entry]) -> list[Sending]:
    sendings = [
        Sending(
            entry.time, f"the evidence of {entry.transaction}", entry.detail.removeprefix("to ")
        )
        for entry in entries
        if entry.event == "evidence-exported"
    ]
    sendings += [Sending(d.time, "your record", d.receiver) for d in sent_to(store, customer_id)]
    return sorted(sendings, key=lambda sending: sending.time)
