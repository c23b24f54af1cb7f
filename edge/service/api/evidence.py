"""A transaction's receipts and evidence, and legal holds."""

import asyncio

from aiohttp import web
from msgspec import Struct

from edge.kiosk import cases
from edge.kiosk.evidence_file import export_case
from edge.kiosk.receipts import issue_receipt
from edge.policy.evidence import Hold
from edge.policy.transactions import is_final
from edge.service.routing import Call, Routes

routes = Routes()

EVIDENCE = "/v1/customers/{customer_id}/evidence"
BYTES = "application/octet-stream"


class ReceiptQuery(Struct, forbid_unknown_fields=True):
    transaction: str
    customer: str | None = None


class IssuedReceipt(Struct):
    sequence: int
    event: str
    decision: str | None
    receipt: str
    customer: str
    final: bool


class HoldReason(Struct, forbid_unknown_fields=True):
    reason: str


@routes("GET /v1/receipts", "integrator", "teller")
async def list_receipts(call: Call, query: ReceiptQuery) -> list[IssuedReceipt]:
    """Get every receipt of one transaction, oldest first, a teller's ruling included."""
    store = call.kiosk.store

    def collect() -> list[IssuedReceipt]:
        whose = None if query.customer is None else call.kiosk.vault(query.customer).pseudonym
        return [
            IssuedReceipt(
                entry.sequence,
                entry.event,
                entry.decision,
                issue_receipt(entry, store.identity),
                entry.customer,
                is_final(entry.event, entry.decision),
            )
            for entry in store.audit.of_transaction(query.transaction)
            if entry.customer and entry.decision and whose in (None, entry.pseudonym)
        ]

    return await asyncio.to_thread(collect)


@routes(f"GET {EVIDENCE}", "teller")
async def list_evidence(call: Call, customer_id: str) -> list[cases.CaseSummary]:
    """List a customer's transactions whose evidence is held, newest first."""
    return await asyncio.to_thread(cases.list_cases, call.kiosk.store, customer_id)


@routes(f"POST {EVIDENCE}/{{transaction}}/export", "teller", media_type=BYTES)
async def export_evidence(call: Call, customer_id: str, transaction: str) -> web.StreamResponse:
    """Get a transaction's evidence, signed and encrypted. The audit log notes who took it."""
    sealed = await asyncio.to_thread(
        export_case, call.kiosk, customer_id, transaction, actor=call.caller.actor
    )
    return web.Response(body=sealed, content_type=BYTES)


@routes(f"PUT {EVIDENCE}/{{transaction}}/hold", "teller")
async def place_hold(call: Call, customer_id: str, transaction: str, body: HoldReason) -> Hold:
    """Keep a transaction's evidence through expiry and erasure."""
    names = call.kiosk.store, customer_id, transaction
    return await call.store_thread.run(
        cases.place_hold, *names, reason=body.reason, actor=call.caller.actor
    )


@routes(f"DELETE {EVIDENCE}/{{transaction}}/hold", "teller")
async def release_hold(call: Call, customer_id: str, transaction: str) -> None:
    """End a hold, and destroy what only it was keeping."""
    await call.store_thread.run(
        cases.release_hold, call.kiosk.store, customer_id, transaction, actor=call.caller.actor
    )


@routes("GET /v1/holds", "teller")
async def list_holds(call: Call) -> list[Hold]:
    """List the legal holds, those of erased customers too."""
    return await asyncio.to_thread(cases.list_holds, call.kiosk.store)
