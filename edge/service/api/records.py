"""The audit log, and the receipts that come from it."""

import asyncio
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from edge.kiosk.receipts import issue_receipt
from edge.service.routing import Call, Routes
from edge.store.audit import LAST, Entry, Head

routes = Routes()


class AuditQuery(Struct, forbid_unknown_fields=True):
    customer: str | None = None
    before: Annotated[int, Meta(ge=1, le=LAST)] = LAST
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class ReceiptQuery(Struct, forbid_unknown_fields=True):
    customer: str
    transaction: str


class IssuedReceipt(Struct):
    sequence: int
    event: str
    decision: str | None
    receipt: str


@routes("GET /v1/receipts", "integrator", "teller")
async def list_receipts(call: Call, query: ReceiptQuery) -> list[IssuedReceipt]:
    """Get every receipt of one transaction, oldest first, a teller's ruling included."""
    store = call.kiosk.store

    def collect() -> list[IssuedReceipt]:
        entries = store.audit.entries(pseudonym=call.kiosk.vault(query.customer).pseudonym)
        return [
            IssuedReceipt(e.sequence, e.event, e.decision, issue_receipt(e, store.identity))
            for e in entries
            if e.transaction == query.transaction
        ]

    return await asyncio.to_thread(collect)


@routes("GET /v1/audit", "teller")
async def browse_audit(call: Call, query: AuditQuery) -> list[Entry]:
    """List the entries before the one numbered `before`, newest first."""

    def collect() -> list[Entry]:
        pseudonym = call.kiosk.vault(query.customer).pseudonym if query.customer else None
        entries = call.kiosk.store.audit.entries(
            pseudonym=pseudonym, start=query.before - 1, newest_first=True
        )
        return list(islice(entries, query.limit))

    return await asyncio.to_thread(collect)


@routes("GET /v1/audit/check", "teller")
async def check_audit(call: Call) -> Head:
    """Walk the whole chain and get its head. A break is an error that says where it is."""
    return await asyncio.to_thread(call.kiosk.store.audit.check)
