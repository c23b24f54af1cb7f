"""From a signature and a customer's record to a decision. Nothing here counts or logs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from edge.kiosk.templates import Candidate
from edge.policy.orientation import orientation_reasons
from edge.policy.records import Decision, Enrolment, Record
from edge.policy.replay import is_replay
from edge.store.customers import Stored
from edge.verifier import Result, Verifier
from firmware_bridge import Signature

REPLAY = "a replay: this is a copy of a reference or of an earlier attempt"
IN_CONFLICT = "branches disagree about this customer's enrolment; a teller must rule on that first"
BEHIND = "this kiosk was restored from a backup, and has not caught up yet"
LOST_TRACES = "this customer's record was mended after damage; a teller must confirm one signature"


class Judgement(NamedTuple):
    decision: Decision
    score: float
    reasons: tuple[str, ...]
    enrolment: Enrolment  # the one that it was judged against
    personal: bytes | None  # the per-writer model that took part
    confident: bool = False  # sure enough to join the references

    @property
    def replay(self) -> bool:
        return REPLAY in self.reasons


def doubts_about(stored: Stored, *, behind: bool) -> tuple[str, ...]:
    """Return the reasons why not even a perfect signature is accepted without a teller."""
    holds = {
        IN_CONFLICT: stored.record.in_conflict,
        BEHIND: behind,
        LOST_TRACES: stored.header.lost_traces,
    }
    return tuple(reason for reason, held in holds.items() if held)


def judge(
    verifier: Verifier,
    probe: Signature,
    record: Record,
    candidates: Sequence[Candidate],
    doubts: tuple[str, ...],
) -> Judgement:
    """Judge by the enrolment that fits best. Raises UnusableSignature for unusable ink."""
    result, best = _best(verifier, probe, candidates)
    model = record.model_for(best.enrolment, verifier.bundle.digest)
    against = best.enrolment, model if best.personal else None
    traces = [*(trace for each in candidates for trace in each.traces), *record.traces()]
    if is_replay(probe, traces):
        return Judgement("reject", result.score, (REPLAY,), *against)
    if probe.may_be_upside_down and result.decision != "accept":
        turned_over, _ = _best(verifier, probe.upside_down(), candidates)
        if turned_over.decision != "reject" and is_replay(probe.upside_down(), traces):
            return Judgement("reject", result.score, (REPLAY,), *against)
        result = replace(result, reasons=orientation_reasons(result, turned_over) + result.reasons)
    if doubts and result.decision != "reject":
        return Judgement("refer", result.score, (*doubts, *result.reasons), *against)
    return Judgement(result.decision, result.score, result.reasons, *against, result.confident)


def _best(
    verifier: Verifier, probe: Signature, candidates: Sequence[Candidate]
) -> tuple[Result, Candidate]:
    prepared = verifier.prepare(probe)
    results = [(verifier.verify(each.template, prepared), each) for each in candidates]
    return max(results, key=lambda pair: pair[0].score)
