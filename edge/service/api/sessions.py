"""Starting, following and ending enrolments and verifications."""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from edge.errors import BadRequest, Conflict, NotFound
from edge.kiosk.guided import GuidedEnrolment
from edge.kiosk.kiosk import Request
from edge.policy.names import customer_digest, plain_form
from edge.policy.records import Source
from edge.service.pads import Pad
from edge.service.routing import Call, Forbidden, Routes
from edge.service.session import (
    Question,
    ScreenSession,
    Session,
    SessionKind,
    SessionView,
)
from edge.store.pen_placement import Window
from firmware_bridge import PenproofError, UnusableSignature

routes = Routes()

Share = Annotated[float, Meta(ge=0, le=1)]


class Start(Struct, forbid_unknown_fields=True):
    kind: SessionKind
    customer: str
    transaction: str | None = None
    source: Literal["tablet", "browser", "upload"] | None = None
    replace: bool = False
    summary: str | None = None
    document: str | None = None


class SelfService(Struct, forbid_unknown_fields=True):
    customer: str


class ScreenAnswer(Struct, forbid_unknown_fields=True):
    question: Question
    legible: bool = True


class Wait(Struct, forbid_unknown_fields=True):
    wait_s: Annotated[float, Meta(ge=0, le=300)] = 0


class SigningArea(Struct, forbid_unknown_fields=True):
    left: Share
    top: Share
    right: Share
    bottom: Share
    window: Window | None = None


@routes("POST /v1/sessions", "integrator", "teller")
async def start_session(call: Call, body: Start) -> SessionView:
    """Start an enrolment or a verification.

    The ink comes from the tablet unless `source` names another that the settings allow. Only a
    teller may `replace` an enrolment. For a locked customer the session is done at once.
    A verification may carry a `summary`, which the screen shows, and a `document`'s SHA-256.
    """
    if body.replace and body.kind != "enroll":
        raise BadRequest("`replace` belongs to an enrolment")
    if body.kind == "enroll" and (body.summary, body.document) != (None, None):
        raise BadRequest("`summary` and `document` belong to a verification")
    if body.replace and call.caller.role != "teller":
        raise Forbidden("only a teller may replace an enrolment")
    source = _source(call, body.source)
    request = Request(body.customer, call.caller.actor, source, body.transaction)
    if body.kind == "verify":
        session = Session(replace(request, summary=body.summary, document=body.document))
    else:
        # Nobody stands at the screen for an upload, so the log must not say that they consented.
        consent = None if source == "upload" else call.kiosk.settings.privacy.consent
        enrolment = GuidedEnrolment(call.kiosk.settings.policy.references)
        session = Session(replace(request, consent=consent), enrolment, body.replace)
    await call.sessions.start(session)
    return session.view()


@routes("POST /v1/screen/sessions", "screen")
async def start_self_service(call: Call, body: SelfService) -> ScreenSession:
    """Start a verification for an ID that a customer typed. An unknown one acts as a mismatch."""
    if not call.kiosk.settings.screen.self_service:
        raise Forbidden("screen.self_service is switched off")
    # A keypad may have another script's digits, while the bank's IDs have 0 to 9.
    as_typed = call.kiosk.store.customers.is_enrolled(customer_digest(body.customer))
    customer = body.customer if as_typed else plain_form(body.customer)
    session = Session(Request(customer, call.caller.actor, _source(call, None), self_service=True))
    await call.sessions.start(session)
    return session.screen_view()


@routes("POST /v1/screen/typing", "screen")
async def note_typing(call: Call) -> None:
    """Say that somebody is at the keypad. A teller's next session then asks whose turn it is."""
    call.sessions.note_typing()


@routes("PUT /v1/screen/area", "screen")
async def set_signing_area(call: Call, body: SigningArea) -> None:
    """Say where the pad is drawn, so that on a pen display a tap on a button is not ink."""
    if body.left >= body.right or body.top >= body.bottom:
        raise BadRequest("the signing area is empty")
    if display := call.sessions.pen_display:
        display.set_layout((body.left, body.top, body.right, body.bottom), body.window)


@routes("GET /v1/sessions/{session_id}", "integrator", "teller")
async def get_session(call: Call, session_id: str, query: Wait) -> SessionView:
    """Get a session, after waiting up to `wait_s` seconds for it to end."""
    session = _find(call, session_id)
    await call.sessions.wait_until(lambda: not session.open, query.wait_s)
    return session.view()


@routes("POST /v1/sessions/{session_id}/confirm", "screen")
async def confirm(call: Call, session_id: str, body: ScreenAnswer) -> None:
    """Answer the session's `question` with yes. No ink is taken until none is left.

    With `legible` false, the screen cannot show the summary or the consent, and the session fails.
    """
    call.sessions.confirm(_find(call, session_id), body.question, legible=body.legible)


@routes("POST /v1/sessions/{session_id}/extend", "screen")
async def extend_time(call: Call, session_id: str) -> None:
    """Give the customer the whole time limit again."""
    call.sessions.extend(_find(call, session_id))


@routes("POST /v1/sessions/{session_id}/done", "screen", "integrator", "teller")
async def press_done(call: Call, session_id: str) -> SessionView | ScreenSession:
    """End the tablet's ink without waiting for a pause, and get what comes of it."""
    session = _find(call, session_id)
    await _log_if_anothers(call, session, "session-ended")
    return await _submit(call, session, lambda pad: pad.done())


@routes("POST /v1/sessions/{session_id}/ink", "screen")
async def send_browser_ink(call: Call, session_id: str, body: bytes) -> SessionView | ScreenSession:
    """Send what was drawn in the browser, to a session whose source is `browser`."""
    return await _send(call, session_id, "browser", body)


@routes("POST /v1/sessions/{session_id}/file", "integrator", "teller")
async def upload_file(call: Call, session_id: str, body: bytes) -> SessionView | ScreenSession:
    """Send a signature file, to a session whose source is `upload`."""
    return await _send(call, session_id, "upload", body)


@routes("POST /v1/sessions/{session_id}/clear", "screen", "integrator", "teller")
async def clear_ink(call: Call, session_id: str) -> None:
    """Wipe the ink so far."""
    session = _find(call, session_id)
    await _log_if_anothers(call, session, "session-cleared")
    call.sessions.clear(session)


@routes("POST /v1/sessions/{session_id}/cancel", "screen", "integrator", "teller")
async def cancel_session(call: Call, session_id: str) -> SessionView | ScreenSession:
    """Cancel a session. One whose signature is being judged still ends with its outcome."""
    session = _find(call, session_id)
    await _log_if_anothers(call, session, "session-cancelled")
    await call.sessions.cancel(session, by=call.caller.actor)
    return session.view_for(call.caller)


def _source(call: Call, asked: Source | None) -> Source:
    sources, reader = call.kiosk.settings.sources, call.sessions.reader
    source: Source = asked or ("tablet" if sources.tablet else "browser")
    if not getattr(sources, source):
        raise Forbidden(f"sources.{source} is switched off in this kiosk's settings")
    if source == "tablet" and reader and not reader.status.ready:
        raise PenproofError(f"the tablet is not ready: {reader.status.message}")
    return source


def _find(call: Call, session_id: str) -> Session:
    session = call.sessions.find(session_id)
    if not session.visible_to(call.caller):
        raise NotFound("another caller started this session")
    return session


async def _log_if_anothers(call: Call, session: Session, event: str) -> None:
    """The log names a teller who steps into a session that somebody else started."""
    request = session.request
    if session.open and call.caller.role == "teller" and call.caller.actor != request.actor:
        await call.store_thread.run(
            call.kiosk.store.audit.append,
            event,
            actor=call.caller.actor,
            customer=request.customer,
            transaction=request.transaction,
            detail=f"started by {request.actor}",
        )


async def _send(
    call: Call, session_id: str, source: Source, content: bytes
) -> SessionView | ScreenSession:
    session = _find(call, session_id)
    if session.request.source != source:
        raise Forbidden(f"this session's source is {session.request.source}, not {source}")
    await _log_if_anothers(call, session, "session-uploaded")
    # Answering with an outcome that other ink earned would vouch for this ink.
    if session.state == "checking" or (session.outcome and session.outcome.decision != "locked"):
        raise Conflict("this session has its signature already")

    def hand_in(pad: Pad) -> None:
        pad.send(content)
        session.uploaded_by = call.caller.actor if source == "upload" else None

    return await _submit(call, session, hand_in)


async def _submit(
    call: Call, session: Session, hand_in: Callable[[Pad], None]
) -> SessionView | ScreenSession:
    await call.sessions.submit(session, hand_in)
    if call.caller.role != "screen":
        if session.error:
            raise session.error
        if session.notice and session.open:
            raise UnusableSignature(session.notice.message)
    return session.view_for(call.caller)
