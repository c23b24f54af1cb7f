"""Signatures that were too close to call, and the tellers' rulings on them."""

import asyncio
from typing import Literal

from msgspec import Struct, convert

from edge.bundle.manifest import OperatingPoint
from edge.kiosk import lookup
from edge.kiosk.kiosk import Outcome
from edge.policy.names import plain_form
from edge.policy.records import Source
from edge.service.pictures import MarkedSpan, Picture, marks, picture, reference_pictures
from edge.service.routing import Call, Routes

routes = Routes()

LISTED_REFERRALS = 200
SEARCHED_REFERRALS = 5000  # far more than a branch leaves open in the week that they are kept


class ReferralQuery(Struct, forbid_unknown_fields=True):
    search: str = ""


class ReferralSummary(Struct):
    number: int
    time: str
    customer: str
    transaction: str | None
    source: Source
    score: float
    reasons: tuple[str, ...]
    summary: str | None
    document: str | None


class ReferralView(Struct):
    referral: ReferralSummary
    signature: Picture
    references: list[Picture]
    marks: list[MarkedSpan]
    thresholds: OperatingPoint


class Ruling(Struct, forbid_unknown_fields=True):
    decision: Literal["accept", "reject"]
    reason: str | None = None


@routes("GET /v1/referrals", "teller")
async def list_referrals(call: Call, query: ReferralQuery) -> list[ReferralSummary]:
    """List the newest 200 open referrals whose customer ID or transaction contains `search`."""
    wanted = plain_form(query.search).casefold()
    limit = SEARCHED_REFERRALS if wanted else LISTED_REFERRALS
    pending = await asyncio.to_thread(call.kiosk.referrals.pending, limit=limit)
    found = [
        referral
        for referral in pending
        if wanted in plain_form(f"{referral.customer} {referral.transaction or ''}").casefold()
    ]
    return convert(found[:LISTED_REFERRALS], list[ReferralSummary], from_attributes=True)


@routes("GET /v1/referrals/{number}", "teller")
async def view_referral(call: Call, number: int) -> ReferralView:
    """Get a referred signature with the references. The audit log notes who looked."""

    def look() -> ReferralView:
        kiosk, referral = call.kiosk, call.kiosk.referrals.get(number)
        occasion = f"referral {number}"
        record = lookup.view(kiosk, referral.customer, actor=call.caller.actor, occasion=occasion)
        # In a conflict there are several: show the one that gave the score.
        enrolment = max(record.candidates, key=lambda each: each.id == referral.enrolment)
        verifier, signature = kiosk.verifier.get(), referral.ink.signature()
        template = verifier.enroll(enrolment.signatures())
        return ReferralView(
            convert(referral, ReferralSummary, from_attributes=True),
            picture("referred", signature),
            reference_pictures(enrolment),
            marks(signature, verifier.differences(template, signature)),
            verifier.thresholds,
        )

    return await call.store_thread.run(look)


@routes("POST /v1/referrals/{number}/settle", "teller")
async def settle_referral(call: Call, number: int, body: Ruling) -> Outcome:
    """Rule on a referred signature. An accepted one from the tablet joins the references."""
    genuine = body.decision == "accept"
    return await call.store_thread.run(
        call.kiosk.settle, number, genuine=genuine, actor=call.caller.actor, reason=body.reason
    )
