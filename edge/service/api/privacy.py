"""A customer's rights: a report of what is held, and proof of an erasure."""

import asyncio

from aiohttp import web

from edge.kiosk.access_report import AccessReport, as_text, make_access_report
from edge.kiosk.privacy import ErasureConfirmation, IdleCustomer, confirm_erasure, idle_customers
from edge.service.routing import Call, Routes

routes = Routes()


@routes("GET /v1/customers/{customer_id}/access-report", "teller")
async def get_access_report(call: Call, customer_id: str) -> AccessReport:
    """Get what is held about a customer, each decision, who looked and where it was sent."""
    return await asyncio.to_thread(
        make_access_report, call.kiosk, customer_id, actor=call.caller.actor
    )


@routes("GET /v1/customers/{customer_id}/access-report.txt", "teller", media_type="text/plain")
async def get_access_report_text(call: Call, customer_id: str) -> web.StreamResponse:
    """Get the access report as plain text, for the customer to read."""
    return web.Response(text=as_text(await get_access_report(call, customer_id)) + "\n")


@routes("GET /v1/customers/{customer_id}/erasure", "teller")
async def get_erasure(call: Call, customer_id: str) -> ErasureConfirmation:
    """Get the signed confirmation of a customer's latest erasure, which names any legal holds."""
    return await asyncio.to_thread(confirm_erasure, call.kiosk.store, customer_id)


@routes("GET /v1/idle-customers", "teller")
async def list_idle_customers(call: Call) -> list[IdleCustomer]:
    """List the customers who have not signed for `privacy.idle_days`."""
    return await call.search_thread.run(lambda: list(idle_customers(call.kiosk)))
