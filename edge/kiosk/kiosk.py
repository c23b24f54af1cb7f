"""Enrol, verify, settle and erase under one policy, for the command line and the daemon alike.

Each operation is one transaction with its audit entry, and answers only once that is on the disk.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from edge.errors import Conflict, NotFound
from edge.kiosk import uptime
from edge.kiosk.receipts import issue_receipt
from edge.kiosk.templates import current_template, make_template
from edge.policy.enrolment import check_references
from edge.policy.lockout import Lockout
from edge.policy.records import (
    Customer,
    Decision,
    Erasure,
    Ink,
    Source,
    checked_name,
    customer_digest,
)
from edge.policy.replay import History, Trace, is_replay
from edge.policy.updates import with_update
from edge.store.audit import Entry
from edge.store.customers import Vault
from edge.store.referrals import Referral, Referrals
from edge.store.served import ActiveVerifier
from edge.store.settings import load_settings
from edge.store.store import Store
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES, Verifier
from firmware_bridge import Signature

# Ink that came over HTTP could be anybody's making, so it never changes a template.
TRUSTED_SOURCES = ("tablet", "file")

REPLAY = "a replay: this is a copy of a reference or of an earlier attempt"


class Request(Struct, frozen=True):
    customer: str
    actor: str
    source: Source
    transaction: str | None = None

    def __post_init__(self) -> None:
        checked_name(self.customer, "a customer ID")
        if self.transaction is not None:
            checked_name(self.transaction, "a transaction reference")


class Outcome(Struct, frozen=True, kw_only=True):
    """How an enrolment, an attempt or a teller's ruling ended."""

    decision: Decision
    score: float | None = None
    reasons: tuple[str, ...] = ()
    wait_s: int = 0  # until the next attempt may be scored
    template_updated: bool = False
    sequence: int  # of the audit entry, and the number of a referral
    receipt: str


class Kiosk:
    def __init__(self, state: Path, *, create: bool = False) -> None:
        self.state = state
        self.settings = load_settings(state)
        self.verifier = ActiveVerifier(state, self.settings.operating_point)
        self.store = Store.open(state, create=create)
        self.referrals = Referrals(self.store, self.settings.policy.referral_days)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.database.close()

    def vault(self, customer_id: str) -> Vault:
        if vault := self.store.customers.vault(customer_digest(customer_id)):
            return vault
        raise _unknown(customer_id)

    def require_new(self, customer_id: str) -> None:
        if self.store.customers.pseudonym(customer_digest(customer_id)):
            raise Conflict(f"{customer_id!r} is enrolled already; use --replace, or Re-enrol")

    def lockout(self, customer_id: str) -> Lockout:
        return self.store.lockouts.get(self._tag(customer_id)) or Lockout()

    def wait_s(self, customer_id: str) -> int:
        return math.ceil(self.lockout(customer_id).wait_s(uptime.now()))

    def enroll(
        self, request: Request, references: Sequence[Signature], *, replacing: bool = False
    ) -> Outcome:
        verifier = self.verifier.get()
        if MIN_REFERENCES <= len(references) <= MAX_REFERENCES:  # else the count is the cause
            check_references(verifier, references)
        template = make_template(verifier, references)
        digest = customer_digest(request.customer)
        inks = tuple(map(Ink.of, references))
        with self.store.transaction():
            if not replacing:
                self.require_new(request.customer)
            event = "re-enrolled" if self.store.customers.pseudonym(digest) else "enrolled"
            stamp = self.store.next_stamp(digest)
            customer = Customer(request.customer, stamp, inks, source=request.source)
            vault = self.store.customers.put(customer)
            vault.write("template", template)
            self.store.mend(vault)
            for number in self.referrals.numbers(vault):
                self.referrals.remove(number)
            self.store.lockouts.delete(self._tag(request.customer))
            entry = self._log(
                event, request, verifier, "enrolled", detail=f"{len(inks)} references"
            )
            return self._outcome(entry)

    def admit(self, request: Request, *, conceal_unknown: bool = False) -> Outcome | None:
        """Before anybody signs: refuse an unknown ID, and end the attempt if it is locked."""
        verifier = self.verifier.get()
        with self.store.transaction():
            if not conceal_unknown:
                self.vault(request.customer)
            if wait_s := self.wait_s(request.customer):
                entry = self._log("verified", request, verifier, "locked")
                return self._outcome(entry, wait_s=wait_s, reasons=("too many failures in a row",))
        return None

    def prepare(self, customer_id: str) -> None:
        """Do now what the next attempt would have to wait for: the template and the journal."""
        verifier = self.verifier.get()
        with self.store.transaction():
            if vault := self.store.customers.vault(customer_digest(customer_id)):
                current_template(verifier, vault)
        self.store.database.checkpoint()

    def verify(
        self, request: Request, signature: Signature, *, conceal_unknown: bool = False
    ) -> Outcome:
        """Judge an attempt. With `conceal_unknown`, an unknown ID fails as a mismatch does."""
        verifier = self.verifier.get()
        self.referrals.remove_expired()
        # Scoring inside the transaction keeps parallel attempts from slipping past the lockout.
        with self.store.transaction():
            if locked := self.admit(request, conceal_unknown=conceal_unknown):
                return locked
            if vault := self.store.customers.vault(customer_digest(request.customer)):
                return self._judge(request, signature, verifier, vault)
            verifier.prepare(signature)  # refuses the same unusable ink
            entry = self._log("verified", request, verifier, "reject", detail="unknown ID")
            return self._outcome(entry, wait_s=self._count_failure(request.customer))

    def settle(self, number: int, *, genuine: bool, actor: str) -> Outcome:
        """Record a teller's ruling on a referred signature."""
        verifier = self.verifier.get()
        with self.store.transaction():
            referral = self.referrals.get(number)
            self.referrals.remove(number)
            request = Request(referral.customer, actor, referral.source, referral.transaction)
            updated = False
            if genuine:
                trace = Trace.of(referral.ink.signature())
                _remember(self.vault(referral.customer), trace, accepted=True)
                updated = self._accept(request, referral.ink)
            decision: Decision = "accept" if genuine else "reject"
            detail = f"referral {number}" + ("; template updated" if updated else "")
            entry = self._log("settled", request, verifier, decision, detail=detail)
            return self._outcome(entry, template_updated=updated)

    def unlock(self, customer_id: str, *, actor: str) -> None:
        with self.store.transaction():
            self.vault(customer_id)
            self.store.lockouts.delete(self._tag(customer_id))
            self.store.audit.append("unlocked", actor=actor, customer=customer_id)

    def undo_updates(self, customer_id: str, *, actor: str) -> int:
        """Go back to the enrolment's references. Return how many updates that dropped."""
        with self.store.transaction():
            customer = self.vault(customer_id).customer()
            self.store.customers.put(replace(customer, updates=()))
            detail = f"{len(customer.updates)} updates"
            self.store.audit.append(
                "updates-undone", actor=actor, customer=customer_id, detail=detail
            )
            return len(customer.updates)

    def erase(self, customer_id: str, *, actor: str) -> None:
        digest = customer_digest(customer_id)
        with self.store.transaction():
            erasure = Erasure(digest, self.store.next_stamp(digest, erasing=True))
            if not self.store.erase(erasure, actor=actor):
                raise _unknown(customer_id)

    def _judge(
        self, request: Request, probe: Signature, verifier: Verifier, vault: Vault
    ) -> Outcome:
        known = current_template(verifier, vault)
        result = verifier.verify(known.template(), probe)
        decision: Decision = result.decision
        reasons = result.reasons
        history = _history(vault)
        if is_replay(probe, (*known.traces, *history.accepted, *history.failed)):
            decision, reasons = "reject", (REPLAY,)
        else:
            _remember(vault, Trace.of(probe), accepted=decision == "accept")

        updated, wait_s = False, 0
        if decision == "accept":
            updated = self._accept(request, Ink.of(probe) if result.confident else None)
        else:
            wait_s = self._count_failure(request.customer)
        detail = "replay" if REPLAY in reasons else "template updated" if updated else ""
        entry = self._log("verified", request, verifier, decision, result.score, detail)
        if decision == "refer":
            referral = Referral(
                number=entry.sequence,
                time=entry.time,
                customer=vault.customer_id,
                transaction=request.transaction,
                source=request.source,
                score=result.score,
                reasons=reasons,
                ink=Ink.of(probe),
            )
            self.referrals.add(vault, referral)
        return self._outcome(entry, reasons=reasons, wait_s=wait_s, template_updated=updated)

    def _accept(self, request: Request, sure_ink: Ink | None) -> bool:
        """Do what follows from an accept. Say whether the ink joined the references."""
        vault = self.vault(request.customer)
        self.store.lockouts.delete(self._tag(request.customer))
        # A transaction that has its accept must not get a second ruling.
        for referral in self.referrals.pending(vault) if request.transaction else []:
            if referral.transaction == request.transaction:
                self.referrals.remove(referral.number)
        may_update = self.settings.policy.update_templates and request.source in TRUSTED_SOURCES
        if not (sure_ink and may_update):
            return False
        customer = vault.customer()
        updates = tuple(with_update(customer.references, customer.updates, sure_ink))
        self.store.customers.put(replace(customer, updates=updates))
        return updates != customer.updates

    def _count_failure(self, customer_id: str) -> int:
        now = uptime.now()
        lockout = self.lockout(customer_id).after_failure(now)
        self.store.lockouts.put(lockout, self._tag(customer_id))
        return math.ceil(lockout.wait_s(now))

    def _tag(self, customer_id: str) -> str:
        return self.store.customers.tag(customer_digest(customer_id))

    def _log(
        self,
        event: str,
        request: Request,
        verifier: Verifier,
        decision: Decision,
        score: float | None = None,
        detail: str = "",
    ) -> Entry:
        return self.store.audit.append(
            event,
            actor=request.actor,
            customer=request.customer,
            transaction=request.transaction,
            source=request.source,
            bundle=verifier.bundle.digest,
            decision=decision,
            score=score,
            detail=detail,
        )

    def _outcome(self, entry: Entry, **facts: Any) -> Outcome:
        assert entry.decision
        return Outcome(
            decision=entry.decision,
            score=entry.score,
            sequence=entry.sequence,
            receipt=issue_receipt(entry, self.store.identity),
            **facts,
        )


def _history(vault: Vault) -> History:
    return vault.read("history", History) or History()


def _remember(vault: Vault, trace: Trace, *, accepted: bool) -> None:
    vault.write("history", _history(vault).with_attempt(trace, accepted=accepted))


def _unknown(customer_id: str) -> NotFound:
    return NotFound(f"unknown customer ID {customer_id!r}: nobody is enrolled under it")
