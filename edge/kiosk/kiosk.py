"""Enrol, verify, settle and erase under one policy, for the command line and the daemon alike.

Each operation is one transaction with its audit entry, and answers only once that is on the disk.
Any of them raises StoreError if the store fails, and NotFound for an ID that is not enrolled.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Self

from edge.errors import BadRequest, Conflict, DamagedRecord, NotFound
from edge.kiosk.counting import attempt_counts
from edge.kiosk.judging import IN_CONFLICT, doubts_about, judge
from edge.kiosk.recorder import Recorder
from edge.kiosk.requests import Outcome, Request
from edge.kiosk.templates import candidates
from edge.kiosk.transactions import Transactions
from edge.policy import acts
from edge.policy.enrolment import check_references
from edge.policy.ink import Ink
from edge.policy.lockout import Lockout
from edge.policy.names import checked_new_name, customer_digest, plain_form
from edge.policy.records import Decision, Enrolment, Record, SpentAs
from edge.policy.replay import Trace
from edge.policy.texts import REASON
from edge.store import uptime
from edge.store.customers import Stored
from edge.store.referrals import Referral, Referrals
from edge.store.served import ActiveVerifier, note_what_is_served
from edge.store.settings import load_settings
from edge.store.store import Store
from edge.store.structure import StructureWatch
from edge.store.tallies import Counts, Event
from edge.store.vaults import Vault
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES, Verifier
from firmware_bridge import Signature

__all__ = ["Kiosk", "Outcome", "Request"]


class Kiosk:
    def __init__(self, state: Path, *, create: bool = False, receipts: bool = True) -> None:
        """Without `receipts`, outcomes carry none, which spares a short command a slow import."""
        self.state = state
        self.settings = load_settings(state)
        self.verifier = ActiveVerifier(state, self.settings.operating_point)
        self.store = Store.open(state, create=create)
        self.referrals = Referrals(self.store, self.settings.policy.referral_days)
        self.transactions = Transactions(
            self.store, self.referrals, self.settings.evidence.keep_days
        )
        self._recorder = Recorder(self.store, receipts=receipts)
        self.structure = StructureWatch(state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.database.close()

    def vault(self, customer_id: str) -> Vault:
        """Return what is sealed under a customer's key."""
        if vault := self.store.customers.vault(customer_digest(customer_id)):
            return vault
        raise _unknown(customer_id)

    def record(self, customer_id: str) -> Record:
        """Return a customer's record. Raises DamagedRecord unless it is whole."""
        if record := self.store.customers.get(customer_id):
            return record
        raise _unknown(customer_id)

    def require_new(self, customer_id: str) -> None:
        """Raises Conflict if the ID or one that reads alike is enrolled, and else BadRequest."""
        for name in (customer_id, plain_form(checked_new_name(customer_id, "a customer ID"))):
            if self.store.customers.is_enrolled(customer_digest(name)):
                raise Conflict(f"{name!r} is enrolled already; use --replace, or Re-enrol")

    def lockout(self, customer_id: str) -> Lockout:
        return self.store.lockouts.get(self._tag(customer_id)) or Lockout()

    def wait_s(self, customer_id: str) -> int:
        return math.ceil(self.lockout(customer_id).wait_s(uptime.now()))

    def enroll(
        self, request: Request, references: Sequence[Signature], *, replacing: bool = False
    ) -> Outcome:
        """Enrol a customer. With `replacing`, this also ends any conflict or damage.

        Raises UnusableSignature for poor references, and Conflict if the ID is taken.
        """
        store, verifier = self.store, self._served()
        if request.summary or request.document:
            raise BadRequest("a summary and a document belong to a verification")
        if not MIN_REFERENCES <= len(references) <= MAX_REFERENCES:
            verifier.enroll(references)  # raises, with the count as the cause
        check_references(verifier, references)
        enrolment = acts.new_enrolment(request.customer, references, request.source, store.origin())
        with self._changing():
            held = store.customers.read(digest := customer_digest(request.customer))
            if not (replacing and held.enrolled):
                self.require_new(request.customer)
            store.merge(acts.enrol(held.to_supersede(), enrolment), actor=request.actor)
            store.customers.vouch_for(digest)
            store.lockouts.delete(self._tag(request.customer))
            event = "re-enrolled" if held.enrolled else "enrolled"
            detail = f"{len(references)} references"
            self.count("enrolled")
            entry = self._recorder.enrolment(event, request, verifier, detail)
            return self._recorder.outcome(entry)

    def admit(self, request: Request, *, conceal_unknown: bool = False) -> Outcome | None:
        """Before anybody signs: refuse an unknown ID, and end the attempt if it is locked.

        Raises Conflict if the transaction is decided, or had another summary or document.
        """
        return self._admit(request, self._served(), conceal_unknown)

    def prepare(self, customer_id: str) -> None:
        """Do now what the next attempt would have to wait for: the template and the journal."""
        verifier = self._served()
        with self._reading(customer_id) as held:
            if held.vault and held.enrolled:
                candidates(verifier, held.vault, held.record)
        self.store.database.checkpoint()

    def verify(
        self, request: Request, signature: Signature, *, conceal_unknown: bool = False
    ) -> Outcome:
        """Judge an attempt. With `conceal_unknown`, an unknown ID fails as a mismatch does.

        Raises UnusableSignature for ink that cannot be scored, which does not count as a failure.
        """
        verifier = self._served()
        self.referrals.remove_expired()
        self.transactions.remove_expired()
        # Scoring inside the transaction keeps parallel attempts from slipping past the lockout.
        with self._reading(request.customer) as held:
            if locked := self._admit(request, verifier, conceal_unknown):
                return locked
            if not (held.vault and held.enrolled):
                verifier.prepare(signature)  # refuses the same unusable ink
                self.count("reject")
                entry = self._recorder.unscored(request, verifier, "reject", detail="unknown ID")
                return self._recorder.outcome(entry, wait_s=self._count_failure(request.customer))
            outcome = self._decide(request, signature, verifier, held, held.vault)
            self.transactions.before_commit(request)
        self.transactions.after_commit(request, final=outcome.decision == "accept")
        return outcome

    def settle(
        self, number: int, *, genuine: bool, actor: str, reason: str | None = None
    ) -> Outcome:
        """Record a teller's ruling on a referred signature, which is final for its transaction.

        Raises Conflict for an accept while the customer is in conflict: the signature may well
        match the references, and those be an impostor's.
        """
        verifier = self._served()
        if reason is not None:
            REASON.check(reason)
        with self.store.transaction():
            referral = self.referrals.get(number)
            self.referrals.remove(number)
            who = referral.customer, actor, referral.source
            terms = referral.summary, referral.document
            request = Request(*who, referral.transaction, referral.self_service, *terms)
            signature, updated = referral.ink.signature(), False
            self.transactions.close_referrals(request)
            if genuine:
                record = self.record(referral.customer)
                if record.in_conflict:
                    raise Conflict(IN_CONFLICT)
                (enrolment,) = record.candidates
                self._spend(request, record, enrolment, signature, "accepted")
                self.store.lockouts.delete(self._tag(request.customer))
                self.store.customers.vouch_for(record.digest)
                updated = self._update(request, record, enrolment, referral.ink, confirmed=True)
            decision: Decision = "accept" if genuine else "reject"
            detail = f"referral {number}" + ("; template updated" if updated else "")
            self.count("ruled_genuine" if genuine else "ruled_forged")
            entry = self._recorder.ruling(request, verifier, signature, decision, detail, reason)
            outcome = self._recorder.outcome(entry, template_updated=updated)
            self.transactions.before_commit(request)
        self.transactions.after_commit(request, final=True)
        return outcome

    def choose(self, customer_id: str, enrolment_id: str, *, actor: str) -> None:
        """End a conflict in favour of one enrolment. Raises Conflict if there is none to end."""
        with self._changing():
            record = self.record(customer_id)
            if not record.in_conflict:
                raise Conflict(f"{customer_id!r} is not in conflict: somebody may have ruled")
            chosen = next((e for e in record.candidates if e.id == enrolment_id), None)
            if chosen is None:
                raise NotFound(f"{customer_id!r} has no enrolment {enrolment_id!r} to choose")
            self.store.merge(acts.choose(record, chosen), actor=actor)
            self.store.lockouts.delete(self._tag(customer_id))
            detail = f"kept the enrolment of kiosk {chosen.kiosk}"
            self.store.audit.append(
                "conflict-ended", actor=actor, customer=customer_id, detail=detail
            )

    def unlock(self, customer_id: str, *, actor: str) -> None:
        """End a customer's wait, and forget their failures."""
        with self.store.transaction():
            self.vault(customer_id)
            self.store.lockouts.delete(self._tag(customer_id))
            self.store.audit.append("unlocked", actor=actor, customer=customer_id)

    def undo_updates(self, customer_id: str, *, actor: str) -> int:
        """Go back to the enrolment's references. Return how many updates that dropped here."""
        with self._changing():
            record = self.record(customer_id)
            self.store.merge(acts.undo_updates(record), actor=actor)
            dropped = sum(len(enrolment.updates) for enrolment in record.enrolments)
            detail = f"{dropped} updates"
            self.store.audit.append(
                "updates-undone", actor=actor, customer=customer_id, detail=detail
            )
            return dropped

    def erase(self, customer_id: str, *, actor: str) -> None:
        """Erase a customer, damaged or not, and return once no file holds their key."""
        self.transactions.renew_holds()
        with self.store.transaction():
            held = self.store.customers.read(customer_digest(customer_id))
            if held.pseudonym is None:
                raise _unknown(customer_id)
            self.store.merge(acts.erase(held.to_supersede(), self.store.origin()), actor=actor)
        self.store.require_wiped()

    def count(self, event: Event) -> None:
        """Add one to the day's tally, for field reports and metrics."""
        self.verifier.tally(self.store, Counts.of([event]))

    def keep_house(self) -> None:
        """Do what is due from time to time, for a daemon to call every few seconds."""
        self._served()  # so that no customer waits while a new bundle loads
        self.store.clock.tick_if_due()
        self.referrals.remove_expired()
        self.transactions.remove_expired()
        self.store.tidy()

    def remove_expired(self) -> None:
        """Destroy all that has expired, for a command that runs where no daemon keeps house."""
        self.referrals.remove_expired()
        while self.transactions.remove_expired():
            pass

    def _served(self) -> Verifier:
        return note_what_is_served(self.store, self.verifier)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.store.transaction():
            yield
        self.store.tidy()

    @contextmanager
    def _reading(self, customer_id: str) -> Iterator[Stored]:
        """Yield a whole record inside a transaction. Damage is noted for `status`, and raised."""
        with self.store.transaction():
            held = self.store.customers.read(customer_digest(customer_id))
            if not held.damage:
                yield held
                return
        self.store.customers.note_damage(held.pseudonym)
        raise DamagedRecord(held.damage)

    def _admit(self, request: Request, verifier: Verifier, conceal_unknown: bool) -> Outcome | None:
        with self.store.transaction():
            digest = customer_digest(request.customer)
            if not (conceal_unknown or self.store.customers.is_enrolled(digest)):
                raise _unknown(request.customer)
            self.transactions.admit(request, verifier.bundle)
            if wait_s := self.wait_s(request.customer):
                self.count("locked")
                entry = self._recorder.unscored(request, verifier, "locked")
                return self._recorder.outcome(
                    entry, wait_s=wait_s, reasons=("too many failures in a row",)
                )
        return None

    def _decide(
        self, request: Request, probe: Signature, verifier: Verifier, held: Stored, vault: Vault
    ) -> Outcome:
        record, doubts = held.record, doubts_about(held, behind=self.store.recovery.behind)
        judged = judge(verifier, probe, record, candidates(verifier, vault, record), doubts)
        accepted = judged.decision == "accept"
        first_try = not (doubts or self.lockout(request.customer).failures)
        if not judged.replay:
            kind: SpentAs = "accepted" if accepted else "failed"
            self._spend(request, record, judged.enrolment, probe, kind)

        ink = cache(lambda: Ink.of(probe))  # packing is slow, and often not needed
        updated, wait_s = False, 0
        if accepted:
            self.store.lockouts.delete(self._tag(request.customer))
            self.transactions.close_referrals(request)
            if judged.confident:
                updated = self._update(request, record, judged.enrolment, ink(), confirmed=False)
        else:
            wait_s = self._count_failure(request.customer)
        counts = attempt_counts(request, probe, judged, first_try=first_try, locked_out=wait_s > 0)
        self.verifier.tally(self.store, counts)
        detail = "replay" if judged.replay else "template updated" if updated else ""
        kept = self.transactions.keep(vault, request, judged, ink)
        entry = self._recorder.attempt(request, verifier, probe, judged, detail, kept)
        if judged.decision == "refer":
            referral = Referral(
                number=entry.sequence,
                time=entry.time,
                customer=vault.customer_id,
                transaction=request.transaction,
                source=request.source,
                score=judged.score,
                reasons=judged.reasons,
                ink=ink(),
                enrolment=judged.enrolment.id,
                self_service=request.self_service,
                summary=request.summary,
                document=request.document,
            )
            self.referrals.add(vault, referral)
        return self._recorder.outcome(
            entry, reasons=judged.reasons, wait_s=wait_s, template_updated=updated
        )

    def _spend(
        self, request: Request, record: Record, enrolment: Enrolment, ink: Signature, kind: SpentAs
    ) -> None:
        self.store.merge(acts.spend(record, enrolment, Trace.of(ink), kind), actor=request.actor)

    def _update(
        self, request: Request, record: Record, enrolment: Enrolment, ink: Ink, *, confirmed: bool
    ) -> bool:
        """Let a signature join the references, if it may and there is room. Say whether it did."""
        if not (self.settings.policy.update_templates and request.may_update_template):
            return False
        update = acts.add_update(record, enrolment, ink, confirmed=confirmed)
        return self.store.merge(update, actor=request.actor).effect == "updated"

    def _count_failure(self, customer_id: str) -> int:
        now = uptime.now()
        lockout = self.lockout(customer_id).after_failure(now)
        self.store.lockouts.put(lockout, self._tag(customer_id))
        return math.ceil(lockout.wait_s(now))

    def _tag(self, customer_id: str) -> str:
        return self.store.customers.tag(customer_digest(customer_id))


def _unknown(customer_id: str) -> NotFound:
    return NotFound(f"unknown customer ID {customer_id!r}: nobody is enrolled under it")
