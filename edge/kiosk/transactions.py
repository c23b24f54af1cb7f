"""The kiosk's side of a transaction: keeping it to one final decision, and keeping its evidence."""

import secrets
from collections.abc import Callable
from contextlib import suppress

from edge.bundle import Bundle
from edge.errors import StoreError
from edge.kiosk.cases import renew_hold
from edge.kiosk.judging import Judgement
from edge.kiosk.requests import Request
from edge.policy.evidence import KeptAttempt, part_name
from edge.policy.ink import Ink
from edge.policy.texts import text_digest
from edge.policy.timekeeping import DAY_S
from edge.policy.transactions import (
    ATTEMPTS_AND_RULINGS,
    require_same_terms,
    require_undecided,
    used,
)
from edge.store.audit import Entry
from edge.store.clock import iso_time
from edge.store.referrals import Referrals
from edge.store.sealing import SealedTable
from edge.store.store import Store
from edge.store.vaults import Vault

SALT_BYTES = 16
# Evidence expires in steps of a thousandth of its time, to spare the card and the audit log.
EXPIRY_STEPS = 1000


class Transactions:
    def __init__(self, store: Store, referrals: Referrals, keep_days: float) -> None:
        self._store = store
        self._referrals = referrals
        self._keep_s = keep_days * DAY_S
        self._holds_due = SealedTable(store.database, store.sealer, "hold due", tuple[str, str])

    def admit(self, request: Request, bundle: Bundle) -> None:
        """Get ready to keep an attempt that this bundle will judge.

        Raises Conflict if its transaction is decided, or its reference was used for another.
        """
        if request.transaction is None:
            return
        store, customer = self._store, request.customer
        entries = store.audit.of_transaction(request.transaction)
        earlier = [entry for entry in entries if entry.event in ATTEMPTS_AND_RULINGS]
        require_same_terms(earlier, text_digest(request.summary), request.document)
        require_undecided(earlier, customer)
        if self._may_have_lost_entries(customer, request.transaction, earlier):
            raise used("before this kiosk was restored, and may have been decided then")
        if self._keep_s:
            store.evidence_folder.keep_bundle(bundle)

    def close_referrals(self, request: Request) -> None:
        """Close a transaction's referrals as it is decided, so that it gets no second decision."""
        if request.transaction:
            for entry in self._store.audit.of_transaction(request.transaction):
                if entry.customer == request.customer and entry.decision == "refer":
                    self._referrals.remove(entry.sequence)

    def keep(
        self, vault: Vault, request: Request, judged: Judgement, pack_ink: Callable[[], Ink]
    ) -> str | None:
        """Keep an attempt as evidence, if it names a transaction. Return its hash for the log."""
        if not (request.transaction and self._keep_s):
            return None
        enrolment, ink = judged.enrolment, pack_ink()
        references = [reference.packed for reference in enrolment.references]
        updates = [update.ink.packed for update in enrolment.updates]
        attempt = KeptAttempt(
            salt=secrets.token_bytes(SALT_BYTES),
            summary=request.summary,
            score=judged.score,
            reasons=judged.reasons,
            ink=part_name(ink.packed),
            references=tuple(map(part_name, references)),
            updates=tuple(map(part_name, updates)),
            personal=part_name(judged.personal) if judged.personal else None,
            enrolled=iso_time(enrolment.at),
            enrolled_at_kiosk=enrolment.kiosk,
        )
        parts = [ink.packed, *references, *updates, *filter(None, [judged.personal])]
        return self._store.evidence.add(vault, attempt, parts, self._store.clock.elapsed_s())

    def before_commit(self, request: Request) -> None:
        """If the transaction is held, note that the hold's copy lacks this attempt or ruling."""
        customer, transaction = request.customer, request.transaction
        if transaction and self._store.evidence_folder.is_held(customer, transaction):
            self._holds_due.put((customer, transaction), secrets.token_hex(8))

    def after_commit(self, request: Request, *, final: bool) -> None:
        """Update the files beside the database. The decision stands even if that fails."""
        if request.transaction and final:
            with suppress(OSError):
                self._store.evidence_folder.note_decided(request.customer, request.transaction)
        self.renew_holds()

    def renew_holds(self) -> None:
        """Bring the holds' copies up to date. What a kill or a full disk stops stays due."""
        for name in self._holds_due.names():
            with suppress(OSError, StoreError), self._store.transaction():
                if due := self._holds_due.get(name):
                    renew_hold(self._store, *due)
                self._holds_due.delete(name)

    def remove_expired(self) -> bool:
        """Destroy one batch of expired evidence. Say whether there was any."""
        self.renew_holds()
        store = self._store
        kept_before = store.clock.elapsed_s() - self._keep_s
        if step_s := self._keep_s / EXPIRY_STEPS:
            kept_before -= kept_before % step_s
        # A restore may have lost a hold, so nothing expires until somebody has taken stock.
        if not store.evidence.has_older(kept_before) or store.recovery.behind:
            return False
        with store.transaction():
            if count := store.evidence.expire(kept_before):
                store.audit.append("evidence-expired", actor="kiosk", detail=f"{count} items")
        store.tidy()
        return True

    def _may_have_lost_entries(self, customer: str, transaction: str, logged: list[Entry]) -> bool:
        """Whether a transaction that the log shows as new or open may have gone further."""
        folder, restored = self._store.evidence_folder, self._store.recovery.incarnation()
        if folder.was_decided(customer, transaction):
            return True
        if first := next((entry for entry in logged if entry.customer == customer), None):
            return first.sequence < restored.restore_entry
        return folder.is_held(customer, transaction)
