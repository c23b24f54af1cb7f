"""The answer to a customer who asks what a kiosk holds about them, as data and as plain text."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from edge.errors import NotFound
from edge.kiosk.cases import gather_case, list_cases
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.privacy import ErasureConfirmation, confirm_erasure
from edge.kiosk.wording import DECIDED, when, who
from edge.policy.evidence import decode_attempt
from edge.policy.ink import Ink
from edge.policy.names import checked_name
from edge.policy.records import Enrolment
from edge.policy.texts import lines_of
from edge.policy.transactions import ATTEMPTS_AND_RULINGS
from edge.store.audit import Entry
from edge.store.clock import iso_time
from edge.store.deliveries import sent_to
from edge.store.roster import HEAD_OFFICE
from edge.store.store import Store
from firmware_bridge import Signature

FORMAT = 1

LOOKS = ("viewed", "evidence-exported", "ink-copied", "access-reported")
DEEDS = {
    "viewed": "looked at your signatures",
    "evidence-exported": "exported evidence",
    "ink-copied": "copied your signatures for an access request",
    "access-reported": "made a report like this one",
    "enrolled": "took your reference signatures",
    "re-enrolled": "replaced your reference signatures",
    "imported": "brought in your record from another of the bank's computers",
    "restored": "restored your record from a backup",
    "conflict-ended": "chose between two sets of reference signatures",
    "updates-undone": "removed the later signatures from your references",
    "referrals-dropped": "closed the referrals that rested on earlier references",
    "unlocked": "ended your wait after failed attempts",
    "hold-placed": "placed a legal hold",
    "hold-released": "ended a legal hold",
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
        "What you agreed to": (f"{when(c.time)}:{_quoted(c.text)}" for c in report.consents),
        "Each decision on your signature": _decisions(report.decisions),
        "Who looked": map(_deed, report.looks),
        "Where it was sent": _where_sent(report),
        "Other events": map(_deed, report.other_events),
    }
    lines = [
        f"What the bank's signature kiosk holds about you, customer {report.customer}",
        f"Made on {when(report.time)}, by kiosk {report.kiosk} and its own clock.",
        "Any other kiosk keeps a log of its own, and the bank keeps backups.",
    ]
    for title, items in sections.items():
        lines += ["", title, *([f"  {item}" for item in items] or ["  Nothing is recorded."])]
    return "\n".join(lines)


def _what_is_held(report: AccessReport) -> Iterator[str]:
    if report.erasure:
        earlier = "An earlier record of yours" if report.enrolments else "Your record"
        yield f"{earlier} was erased on {when(report.erasure.time)}."
        yield "A coded note of that remains, so that no backup can bring the record back."
    for each in report.enrolments:
        place = "this kiosk" if each.kiosk == report.kiosk else f"kiosk {each.kiosk}"
        yield f"{each.references} reference signatures, given on {when(each.time)} at {place}."
        if each.updates:
            yield f"{_count(each.updates, 'later signature')}, added to those references."
        if each.personal_models:
            yield "A model of your handwriting, which head office made from those references."
    if report.enrolments:
        yield "A signature is the pen's path and timing, with its pressure and tilt where measured."
        yield "A program compares each new signature with your references."
    if report.traces:
        yield f"{_count(report.traces, 'rough outline')} of past signatures, to refuse a copy."
    if report.open_referrals:
        yield f"{_count(report.open_referrals, 'signature')} waiting for a teller's decision."
    for held in report.evidence:
        kept = "under a legal hold" if held.legal_hold else f"for {report.evidence_days:g} days"
        what = f"What you signed for {held.transaction} on {when(held.time)}"
        yield f"{what}, kept {kept}.{_quoted(held.summary)}"
    if any(held.legal_hold for held in report.evidence):
        yield "What a legal hold keeps does not expire and is not erased until the hold ends."


def _decisions(decisions: list[Happening]) -> Iterator[str]:
    for each in decisions:
        by = f" by {who(each.actor)}" if each.event == "settled" else ""
        about = f"{each.transaction} was " if each.transaction else ""
        score = "" if each.score is None else f", score {each.score:.2f}"
        decided = DECIDED[each.decision or ""]
        yield f"{when(each.time)}: {about}{decided}{by}{score}.{_quoted(each.reason)}"
    if decisions:
        yield "Where no teller is named, the kiosk decided by itself."
        yield "A higher score means that the signature was more like your references."


def _where_sent(report: AccessReport) -> Iterator[str]:
    for each in report.sent:
        receiver = "head office" if each.receiver == HEAD_OFFICE else f"“{each.receiver}”"
        yield f"{when(each.time)}: {each.what} went to {receiver}."
    if any(each.receiver == HEAD_OFFICE for each in report.sent):
        yield "Head office passes your record on to the bank's other kiosks."


def _deed(happening: Happening) -> str:
    deed = DEEDS.get(happening.event, happening.event.replace("-", " "))
    about = f" ({happening.transaction})" if happening.transaction else ""
    return f"{when(happening.time)}: {who(happening.actor)} {deed}{about}."


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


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
