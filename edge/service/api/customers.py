"""What a teller does with customers."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from edge.kiosk import lookup
from edge.service.pictures import Picture, reference_pictures
from edge.service.routing import Call, Routes

routes = Routes()


class Search(Struct, forbid_unknown_fields=True):
    search: str = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


@routes("GET /v1/customers", "teller")
async def find_customers(call: Call, query: Search) -> list[str]:
    """List the IDs that contain `search`."""
    return await call.search_thread.run(lookup.search, call.kiosk, query.search, query.limit)


@routes("GET /v1/customers/{customer_id}", "teller")
async def get_customer(call: Call, customer_id: str) -> lookup.CustomerSummary:
    """Get a customer's enrolment and lockout."""
    return await asyncio.to_thread(lookup.summarise, call.kiosk, customer_id)


@routes("GET /v1/customers/{customer_id}/references", "teller")
async def view_references(call: Call, customer_id: str) -> list[Picture]:
    """Get pictures of a customer's references. The audit log notes who looked."""
    record = await call.store_thread.run(
        lookup.view, call.kiosk, customer_id, actor=call.caller.actor
    )
    return reference_pictures(record.candidates[0])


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
        await call.sessions.cancel(session, by=call.caller.actor)
    await call.store_thread.run(call.kiosk.erase, customer_id, actor=call.caller.actor)
    await call.sessions.forget_erased()
