"""The audit log."""

import asyncio
from datetime import datetime
from itertools import islice, takewhile
from typing import Annotated

from msgspec import Meta, Struct

from edge.policy.names import plain_form
from edge.service.routing import Call, Routes
from edge.store.audit import LAST, Entry, Head

routes = Routes()

Instant = Annotated[datetime, Meta(tz=True)]


class AuditQuery(Struct, forbid_unknown_fields=True):
    customer: str | None = None
    pseudonym: Annotated[int, Meta(ge=1, le=LAST)] | None = None  # which outlives an erasure
    transaction: str | None = None
    since: Instant | None = None
    until: Instant | None = None
    after: Annotated[int, Meta(ge=0)] = 0
    before: Annotated[int, Meta(ge=1, le=LAST)] = LAST
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


@routes("GET /v1/audit", "teller")
async def browse_audit(call: Call, query: AuditQuery) -> list[Entry]:
    """List the entries numbered between `after` and `before`, newest first.

    `transaction` is a whole reference or, failing that, any part of one in any letter case.
    `since` and `until` go by the kiosk's clock.
    """
    audit, wanted = call.kiosk.store.audit, _folded(query.transaction)

    def matches(entry: Entry, whose: int | None) -> bool:
        time = datetime.fromisoformat(entry.time)
        return (
            entry.sequence < query.before
            and whose in (None, entry.pseudonym)
            and (query.since or time) <= time <= (query.until or time)
            and (not wanted or wanted in _folded(entry.transaction))
        )

    def collect() -> list[Entry]:
        whose = call.kiosk.vault(query.customer).pseudonym if query.customer else query.pseudonym
        # A whole reference is in an index. Any other search reads the log until it has enough.
        indexed = audit.of_transaction(query.transaction)[::-1] if query.transaction else []
        entries = indexed or audit.entries(
            pseudonym=whose, start=query.before - 1, newest_first=True
        )
        in_range = takewhile(lambda entry: entry.sequence > query.after, entries)
        return list(islice((entry for entry in in_range if matches(entry, whose)), query.limit))

    if query.transaction or query.since or query.until:
        return await call.search_thread.run(collect)
    return await asyncio.to_thread(collect)


@routes("GET /v1/audit/check", "teller")
async def check_audit(call: Call) -> Head:
    """Walk the whole chain and get its head. A break is an error that says where it is."""
    return await call.search_thread.run(call.kiosk.store.audit.check)


def _folded(text: str | None) -> str:
    return plain_form(text or "").casefold()
