"""What a teller does with customers and referrals."""

import asyncio
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, convert

from edge.kiosk import lookup
from edge.kiosk.kiosk import Kiosk, Outcome
from edge.policy.records import Ink, Source
from edge.service.routing import Call, Routes

routes = Routes()

PICTURE_POINTS = 2000


class Search(Struct, forbid_unknown_fields=True):
    search: str = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class Picture(Struct):
    """Enough of a signature to draw it: strokes of [seconds, x, y], with y upwards."""

    role: Literal["enrolled", "update", "referred"]
    strokes: list[list[tuple[float, float, float]]]


class ReferralSummary(Struct):
    number: int
    time: str
    customer: str
    transaction: str | None
    source: Source
    score: float
    reasons: tuple[str, ...]


class ReferralView(Struct):
    referral: ReferralSummary
    signature: Picture
    references: list[Picture]


class Ruling(Struct, forbid_unknown_fields=True):
    decision: Literal["accept", "reject"]


@routes("GET /v1/customers", "teller")
async def find_customers(call: Call, query: Search) -> list[str]:
    """List the IDs that contain `search`."""
    return await asyncio.to_thread(lookup.search, call.kiosk, query.search, query.limit)


@routes("GET /v1/customers/{customer_id}", "teller")
async def get_customer(call: Call, customer_id: str) -> lookup.CustomerSummary:
    """Get a customer's enrolment and lockout."""
    return await asyncio.to_thread(lookup.summarise, call.kiosk, customer_id)


@routes("GET /v1/customers/{customer_id}/references", "teller")
async def view_references(call: Call, customer_id: str) -> list[Picture]:
    """Get pictures of a customer's references. The audit log notes who looked."""
    return await call.store_thread.run(_references, call.kiosk, customer_id, call.caller.actor, "")


@routes("POST /v1/customers/{customer_id}/unlock", "teller")
async def unlock_customer(call: Call, customer_id: str) -> None:
    """End a customer's wait and forget their failures."""
    await call.store_thread.run(call.kiosk.unlock, customer_id, actor=call.caller.actor)


@routes("POST /v1/customers/{customer_id}/undo-updates", "teller")
async def undo_updates(call: Call, customer_id: str) -> None:
    """Take a customer's references back to those of the enrolment."""
    await call.store_thread.run(call.kiosk.undo_updates, customer_id, actor=call.caller.actor)


@routes("DELETE /v1/customers/{customer_id}", "teller")
async def erase_customer(call: Call, customer_id: str) -> None:
    """Erase a customer for good."""
    if (session := call.sessions.current) and session.request.customer == customer_id:
        await call.sessions.cancel(session)
    await call.store_thread.run(call.kiosk.erase, customer_id, actor=call.caller.actor)
    call.sessions.forget(customer_id)


@routes("GET /v1/referrals", "teller")
async def list_referrals(call: Call) -> list[ReferralSummary]:
    """List the newest 200 referrals that wait for a teller."""
    pending = await asyncio.to_thread(call.kiosk.referrals.pending)
    return convert(pending, list[ReferralSummary], from_attributes=True)


@routes("GET /v1/referrals/{number}", "teller")
async def view_referral(call: Call, number: int) -> ReferralView:
    """Get a referred signature with the references. The audit log notes who looked."""

    def look() -> ReferralView:
        referral = call.kiosk.referrals.get(number)
        return ReferralView(
            convert(referral, ReferralSummary, from_attributes=True),
            _picture("referred", referral.ink),
            _references(call.kiosk, referral.customer, call.caller.actor, f"referral {number}"),
        )

    return await call.store_thread.run(look)


@routes("POST /v1/referrals/{number}/settle", "teller")
async def settle_referral(call: Call, number: int, body: Ruling) -> Outcome:
    """Rule on a referred signature. An accepted one from the tablet joins the references."""
    genuine = body.decision == "accept"
    return await call.store_thread.run(
        call.kiosk.settle, number, genuine=genuine, actor=call.caller.actor
    )


def _references(kiosk: Kiosk, customer_id: str, actor: str, occasion: str) -> list[Picture]:
    with kiosk.store.transaction():
        customer = kiosk.vault(customer_id).customer()
        kiosk.store.audit.append("viewed", actor=actor, customer=customer_id, detail=occasion)
    enrolled = [_picture("enrolled", ink) for ink in customer.references]
    return enrolled + [_picture("update", ink) for ink in customer.updates]


def _picture(role: Literal["enrolled", "update", "referred"], ink: Ink) -> Picture:
    signature = ink.signature()
    points = np.column_stack([signature.t - signature.t[0], signature.x, signature.y])
    step = 1 + len(signature) // PICTURE_POINTS
    return Picture(role, [points[stroke][::step].tolist() for stroke in signature.strokes])
