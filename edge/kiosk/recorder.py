"""Writing an enrolment, an attempt or a ruling into the audit log, and signing its outcome."""

from typing import Any, Unpack

from edge.kiosk.judging import Judgement
from edge.kiosk.receipts import issue_receipt
from edge.kiosk.requests import Outcome, Request
from edge.policy.evidence import ink_digest
from edge.policy.records import Decision
from edge.policy.texts import text_digest
from edge.store.audit import Entry, Particulars
from edge.store.store import Store
from edge.verifier import Verifier
from firmware_bridge import Signature


class Recorder:
    def __init__(self, store: Store, *, receipts: bool) -> None:
        self._store = store
        self._receipts = receipts

    def enrolment(self, event: str, request: Request, verifier: Verifier, detail: str) -> Entry:
        """Log an enrolment, and keep the text that the customer consented to, if any."""
        consent = text_digest(request.consent)
        if consent and request.consent:
            self._store.consent_texts.put(request.consent, consent)
        return self._log(event, request, verifier, "enrolled", detail, consent_sha256=consent)

    def unscored(
        self, request: Request, verifier: Verifier, decision: Decision, detail: str = ""
    ) -> Entry:
        return self._log("verified", request, verifier, decision, detail)

    def attempt(
        self,
        request: Request,
        verifier: Verifier,
        probe: Signature,
        judged: Judgement,
        detail: str,
        evidence_sha256: str | None,
    ) -> Entry:
        particulars = _about(probe) | Particulars(
            operating_point=verifier.operating_point,
            threshold=verifier.thresholds.accept,
            evidence_sha256=evidence_sha256,
        )
        what = judged.decision, detail, judged.score
        return self._log("verified", request, verifier, *what, **particulars)

    def ruling(
        self,
        request: Request,
        verifier: Verifier,
        signature: Signature,
        decision: Decision,
        detail: str,
        reason: str | None,
    ) -> Entry:
        particulars = _about(signature) | Particulars(reason=reason)
        return self._log("settled", request, verifier, decision, detail, **particulars)

    def outcome(self, entry: Entry, **facts: Any) -> Outcome:
        assert entry.decision
        return Outcome(
            decision=entry.decision,
            score=entry.score,
            sequence=entry.sequence,
            receipt=issue_receipt(entry, self._store.identity) if self._receipts else "",
            **facts,
        )

    def _log(
        self,
        event: str,
        request: Request,
        verifier: Verifier,
        decision: Decision,
        detail: str,
        score: float | None = None,
        **particulars: Unpack[Particulars],
    ) -> Entry:
        particulars["summary_sha256"] = text_digest(request.summary)
        particulars["document_sha256"] = request.document
        return self._store.audit.append(
            event,
            actor=request.actor,
            customer=request.customer,
            transaction=request.transaction,
            source=request.source,
            bundle=verifier.bundle.digest,
            decision=decision,
            score=score,
            detail=detail,
            **particulars,
        )


def _about(signature: Signature) -> Particulars:
    return Particulars(ink_sha256=ink_digest(signature), device=signature.device)
