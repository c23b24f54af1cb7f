"""What a teller puts right at an offline kiosk: conflicts, its time, and being behind."""

import asyncio
from datetime import datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct

from edge.errors import NotFound
from edge.kiosk import lookup
from edge.kiosk.setting_time import set_time
from edge.service.pictures import Picture, picture
from edge.service.routing import Call, Routes
from edge.store.clock import iso_time
from edge.store.roster import current_members
from firmware_bridge import PenproofError

routes = Routes()

CONFLICTS_LISTED = 1000


class EnrolmentView(lookup.ActSummary, frozen=True):
    references: list[Picture]


class ConflictView(Struct):
    enrolments: list[EnrolmentView]
    erasures: list[lookup.ActSummary]
    kiosk_names: dict[str, str]  # by ID, as far as the roster has them


class Choice(Struct, forbid_unknown_fields=True):
    enrolment: str


class TrueTime(Struct, forbid_unknown_fields=True):
    time: datetime


@routes("GET /v1/conflicts", "teller")
async def list_conflicts(call: Call) -> list[str]:
    """List the first 1,000 IDs about which branches disagree."""
    ids = call.kiosk.store.customers.ids("conflict")
    return await asyncio.to_thread(list, islice(ids, CONFLICTS_LISTED))


@routes("GET /v1/conflicts/{customer_id}", "teller")
async def view_conflict(call: Call, customer_id: str) -> ConflictView:
    """Get the enrolments and erasures of a conflict. The audit log notes who looked."""

    def look() -> ConflictView:
        if not call.kiosk.record(customer_id).in_conflict:
            raise NotFound(f"{customer_id!r} is not in conflict: somebody may have ruled")
        record = lookup.view(call.kiosk, customer_id, actor=call.caller.actor, occasion="conflict")
        return ConflictView(
            [
                EnrolmentView(
                    each.id,
                    iso_time(each.at),
                    each.kiosk,
                    [picture("enrolled", ink.signature()) for ink in each.references],
                )
                for each in record.candidates
            ],
            [lookup.ActSummary(e.id, iso_time(e.at), e.kiosk) for e in record.erasures],
            _kiosk_names(call.kiosk.state),
        )

    return await call.store_thread.run(look)


@routes("POST /v1/conflicts/{customer_id}/choose", "teller")
async def choose_enrolment(call: Call, customer_id: str, body: Choice) -> None:
    """End a conflict in favour of one enrolment. Re-enrolling or erasing also ends it."""
    choose, actor = call.kiosk.choose, call.caller.actor
    await call.store_thread.run(choose, customer_id, body.enrolment, actor=actor)


@routes("POST /v1/caught-up", "teller")
async def state_caught_up(call: Call) -> None:
    """State, in the audit log, that this restored kiosk lacks nothing."""
    await call.store_thread.run(call.kiosk.store.recovery.catch_up, actor=call.caller.actor)


@routes("PUT /v1/clock", "teller")
async def correct_clock(call: Call, body: TrueTime) -> None:
    """Confirm or correct the kiosk's time. The audit log notes the change."""
    await call.store_thread.run(set_time, call.kiosk.store, body.time, actor=call.caller.actor)


def _kiosk_names(state: Path) -> dict[str, str]:
    try:
        return {member.id: name for name, member in current_members(state).items()}
    except PenproofError:  # a damaged roster must not keep a teller from ruling
        return {}
