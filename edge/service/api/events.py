"""The stream of state and live ink."""

import asyncio
import time
from contextlib import suppress

import msgspec
from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from edge.service.pen_display import TabletView
from edge.service.routing import Call, Routes
from edge.service.session import ScreenSession, SessionView
from edge.store.sync_status import StickProgress
from firmware_bridge import PenproofError
from firmware_bridge.capture import InkPoint

routes = Routes()

MAX_STREAMS = 8  # for one credential
HEARTBEAT_S = 3.0  # a page that misses a few says that the kiosk does not answer
FRAME_S = 0.008  # ink goes out in batches, twice for each frame that a screen draws


class KioskView(Struct, frozen=True):
    tablet: TabletView | None  # null where the settings switch it off
    self_service: bool
    busy: bool
    session: SessionView | ScreenSession | None
    audit_sequence: int | None  # for tellers: it rises with every change to the store
    stick: StickProgress | None
    pages_version: str
    clock_s: float = 0.0  # a clock that only runs forwards, read as the event is sent


@routes("GET /v1/events", "screen", "integrator", "teller", media_type="text/event-stream")
async def follow_events(call: Call) -> web.StreamResponse:
    """Follow the kiosk's state and live ink, as server-sent events.

    `state` comes first, on every change and at least every three seconds. It holds `tablet`,
    `self_service`, `busy` and `session`. `ink` holds points as `[x, y, pressure, starts_stroke]`,
    with x and y from 0 to 1 from the top left; a change of the session's `id` or `turn` wipes them.
    Ink goes to the screen and to the caller that started the session.
    """
    # One whose reader has left ends only at its next write, and does not count meanwhile.
    connected = [other.caller for other in call.streams.values() if other.request.transport]
    if connected.count(call.caller) >= MAX_STREAMS:
        raise PenproofError(f"this credential has {MAX_STREAMS} event streams open already")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    task = asyncio.current_task()
    call.streams[task] = call
    try:
        await response.prepare(call.request)
        with suppress(ConnectionError, PenproofError):
            await _stream(call, response)
    finally:
        del call.streams[task]
    return response


async def _stream(call: Call, response: web.StreamResponse) -> None:
    # Each pass sends the difference to what is true now, so a slow reader queues nothing.
    shown: KioskView | None = None
    ink: list[InkPoint] = []
    sent = 0

    def behind() -> bool:
        return _view(call) != shown or len(_ink(call)) > (sent if _ink(call) is ink else 0)

    while call.credentials.holder(call.caller.token):
        view, events = _view(call), []
        if view != shown or not behind():
            events.append(_event("state", replace(view, clock_s=time.monotonic())))
        if _ink(call) is not ink:
            ink, sent = _ink(call), 0
        if len(ink) > sent:
            events.append(_event("ink", ink[sent:]))
        shown, sent = view, len(ink)
        await response.write(b"".join(events))
        await asyncio.sleep(FRAME_S)
        await call.sessions.wait_until(behind, HEARTBEAT_S)


def _view(call: Call) -> KioskView:
    session, display = call.sessions.current, call.sessions.pen_display
    return KioskView(
        display.view(for_screen=call.caller.role == "screen") if display else None,
        call.kiosk.settings.screen.self_service,
        busy=bool(session and session.open),
        session=session.view_for(call.caller)
        if session and session.visible_to(call.caller)
        else None,
        audit_sequence=call.watcher.audit_sequence if call.caller.role == "teller" else None,
        stick=call.watcher.stick,
        pages_version=call.site.version,
    )


def _ink(call: Call) -> list[InkPoint]:
    session, caller = call.sessions.current, call.caller
    theirs = session and (caller.role == "screen" or caller.actor == session.request.actor)
    return session.ink if session and theirs else []


def _event(name: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
