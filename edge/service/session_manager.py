"""One session at a time, from its start to its outcome.

All of this runs on the event loop. The pen has a thread of its own, and so has the store.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from edge.errors import Conflict, NotFound, StoreError
from edge.kiosk.kiosk import Kiosk, Outcome
from edge.policy.enrolment import EnrolmentRefused
from edge.policy.names import customer_digest
from edge.service.metrics import Metrics
from edge.service.pads import BrowserPad, Pad, PostedPad
from edge.service.pen_display import PenDisplay
from edge.service.session import Notice, Question, Session, SessionState
from edge.service.work_thread import WorkThread
from edge.store.tallies import Event
from firmware_bridge import PenproofError, Signature, UnusableSignature
from firmware_bridge.capture import CaptureCancelled, CaptureTimeout, InkPoint, PenReader

MAX_TRIES = 20  # signatures in one session, usable or not
SHOWN_FOR_S = 8.0  # an ended session stays on the screen
KEPT_FOR_S = 600.0  # and stays to be asked about; its receipt stays in the audit log
KEPT_SESSIONS = 100
# An unknown ID is quicker to turn down than a mismatch, so the screen hears of both equally late.
SELF_SERVICE_FAILURE_S = 0.5
STILL_THERE_S = 30.0  # somebody who has touched the keypad may stand at the screen this long

log = logging.getLogger(__name__)


class SessionManager:
    def __init__(self, kiosk: Kiosk, store_thread: WorkThread, metrics: Metrics) -> None:
        self.kiosk = kiosk
        self.current: Session | None = None  # the open one, or the last while it is still shown
        self.reader: PenReader | None = None
        self.pen_display: PenDisplay | None = None
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._store_thread = store_thread
        self._change: asyncio.Future[None] = self._loop.create_future()
        self._pad: Pad | None = None
        self._last_tablet_pad: Pad | None = None
        self._running: asyncio.Task[None] | None = None
        self._occupied_until = 0.0
        self._starting = asyncio.Lock()
        self._ended: deque[Session] = deque(maxlen=KEPT_SESSIONS)

    def announce(self) -> None:
        self._change.set_result(None)
        self._change = self._loop.create_future()

    async def wait_until(self, condition: Callable[[], bool], seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await asyncio.wait([self._change])

    def find(self, session_id: str) -> Session:
        for session in self._known():
            if session.id == session_id:
                return session
        raise NotFound("there is no such session, or it ended more than ten minutes ago")

    async def start(self, session: Session) -> None:
        async with self._starting:
            if self.current and self.current.open:
                raise Conflict("the kiosk is busy with another session")
            locked = await self._store_thread.run(self._admit, session)
            self.current, session.questions = session, self._questions(session)
            self._occupied_until = 0.0
            if locked:
                session.outcome = locked
                self._end(session, "done")
            else:
                self._running = asyncio.create_task(self._run(session))
        await self.wait_until(lambda: session.state != "waiting", 0.1)

    def note_typing(self) -> None:
        """Somebody is at the keypad, so a session that they do not start is not theirs."""
        self._occupied_until = time.monotonic() + STILL_THERE_S

    def confirm(self, session: Session, question: Question, *, legible: bool) -> None:
        """Take the screen's answer. Raises Conflict unless this is what the session asks now."""
        if session.question != question or session.error:
            raise Conflict(f"the session does not ask about the {question} now")
        if legible:
            session.questions.remove(question)
        else:
            session.error = PenproofError(
                f"the screen cannot show the {question}: it is too wide to be read there, "
                "or the kiosk lacks a font for one of its characters"
            )
        self._renew_time_limit(session)

    async def submit(self, session: Session, hand_in: Callable[[Pad], None]) -> None:
        """End the ink, and wait for what comes of it."""
        turn = session.turn
        if self._pad and session.state == "signing":
            hand_in(self._pad)
        elif session.state not in ("checking", "done"):
            raise Conflict(f"the session takes no ink now: it is {session.state}")
        await self.wait_until(lambda: session.turn != turn or not session.open, None)

    def clear(self, session: Session) -> None:
        if self._pad and session.state == "signing":
            self._pad.clear()
            session.wipe()
            self._renew_time_limit(session)

    def extend(self, session: Session) -> None:
        """Start the time limit again, and keep the ink."""
        if self._pad and session.state == "signing":
            self._pad.extend()
        self._renew_time_limit(session)

    async def cancel(self, session: Session, *, by: str) -> None:
        """A signature that is being judged still gets its outcome."""
        if session.open:
            session.cancelled_by = by
            if self._pad:
                self._pad.cancel()
            self.announce()
            await self.wait_until(lambda: not session.open, None)

    def forget_old(self) -> None:
        for session in self._known():
            if session.ended_at and time.monotonic() - session.ended_at > KEPT_FOR_S:
                self._forget(session)

    async def forget_erased(self) -> None:
        """End and drop the sessions of customers who have been erased, by whatever route."""
        sessions = self._known()
        # On the store's thread, so that no session enrols its customer during the look.
        erased = await self._store_thread.run(lambda: list(filter(self._is_erased, sessions)))
        for session in erased:
            await self.cancel(session, by="kiosk")
            self._forget(session)

    def _known(self) -> list[Session]:
        return [*self._ended, *([self.current] if self.current and self.current.open else [])]

    def _forget(self, session: Session) -> None:
        if session in self._ended:
            self._ended.remove(session)
        self._stop_showing(session.id)

    def _is_erased(self, session: Session) -> bool:
        pseudonym = self._pseudonym(session)
        session.pseudonym = session.pseudonym or pseudonym
        return session.pseudonym != pseudonym

    def _pseudonym(self, session: Session) -> int | None:
        return self.kiosk.store.customers.pseudonym(customer_digest(session.request.customer))

    def _questions(self, session: Session) -> list[Question]:
        if session.request.source == "upload":
            return []
        needed: dict[Question, object] = {
            "turn": not session.request.self_service and time.monotonic() < self._occupied_until,
            "consent": session.request.consent,
            "summary": session.request.summary,
        }
        return [question for question in needed if needed[question]]

    def _renew_time_limit(self, session: Session) -> None:
        session.expires_at = time.monotonic() + self.kiosk.settings.screen.timeout_s
        self.announce()

    def _admit(self, session: Session) -> Outcome | None:
        request = session.request
        session.started = self.kiosk.store.clock.now()
        session.pseudonym = self._pseudonym(session)
        if session.enrolment:
            self.kiosk.store.database.check_writable()
            if not session.replacing:
                self.kiosk.require_new(request.customer)
            return None
        locked = self.kiosk.admit(request, conceal_unknown=session.request.self_service)
        if session.request.self_service:
            # Not waited for, since the time that it takes would tell whether the ID exists.
            self._store_thread.submit(self.kiosk.prepare, request.customer)
        elif not locked:
            self.kiosk.prepare(request.customer)
        return locked

    async def _run(self, session: Session) -> None:
        try:
            await self._await_answers(session)
            for _ in range(MAX_TRIES):
                session.outcome = await self._take_turn(session)
                if session.outcome:
                    return self._end(session, "done")
            raise Conflict(f"gave up after {MAX_TRIES} tries")
        except CaptureCancelled:
            self._end(session, "cancelled")
        except CaptureTimeout:
            self._end(session, "timed-out")
        except Exception as error:
            expected = isinstance(error, PenproofError | OSError)
            log.error("a session failed: %s", _loggable(error), exc_info=not expected)
            session.error = error
            self._end(session, "failed")

    async def _await_answers(self, session: Session) -> None:
        self._renew_time_limit(session)
        while session.questions and not session.cancelled_by:
            if session.error:
                raise session.error
            if (left_s := session.expires_at - time.monotonic()) <= 0:
                raise CaptureTimeout("the screen did not confirm in time")
            await asyncio.wait([self._change], timeout=left_s)

    async def _take_turn(self, session: Session) -> Outcome | None:
        """Take one signature. There is no outcome yet if another is needed."""
        signature = None
        try:
            signature = await self._collect(session)
            session.state, session.notice = "checking", None
            self.announce()
            return await self._use(session, signature)
        except UnusableSignature as error:
            self._metrics.unusable.inc()
            session.notice = Notice(_notice_code(error, session, signature), str(error))
            if session.request.source == "tablet" and self.reader:
                if not self.reader.status.ready:
                    await self.count("device_faults")
                elif session.notice.code in ("interrupted", "unusable"):
                    await self.count("void_captures")
            return None

    async def count(self, event: Event) -> None:
        """Add to the day's tally. A store that cannot take it must not end the session."""
        with suppress(StoreError):
            await self._store_thread.run(self.kiosk.count, event)

    async def _collect(self, session: Session) -> Signature:
        if session.request.source == "tablet" and self._last_tablet_pad:
            quiet = asyncio.create_task(self._last_tablet_pad.quiet())
            quiet.add_done_callback(lambda _: self.announce())
            await self.wait_until(lambda: quiet.done() or bool(session.cancelled_by), None)
        if session.cancelled_by:
            raise CaptureCancelled("the session was cancelled")
        self._pad = self._open_pad(session)
        session.wipe()
        session.state, session.pause_s = "signing", self._pad.pause_s
        self._renew_time_limit(session)
        try:
            return await self._pad.signature()
        finally:
            self._pad = None

    def _open_pad(self, session: Session) -> Pad:
        settings = self.kiosk.settings
        if session.request.source == "browser":
            return BrowserPad(settings.screen.timeout_s, settings.sources.browser_model)
        if not (self.pen_display and session.request.source == "tablet"):
            return PostedPad(settings.screen.timeout_s)

        def show(points: list[InkPoint]) -> None:
            session.ink += points
            self.announce()

        self._last_tablet_pad = self.pen_display.open_pad(settings.screen.timeout_s, show)
        return self._last_tablet_pad

    async def _use(self, session: Session, signature: Signature) -> Outcome | None:
        kiosk = self.kiosk
        request = replace(session.request, actor=session.uploaded_by or session.request.actor)
        if enrolment := session.enrolment:
            try:
                await self._store_thread.run(
                    lambda: enrolment.offer(kiosk.verifier.get(), signature)
                )
            finally:
                session.signed = len(enrolment.references)
            if enrolment.missing:
                return None
            outcome = await self._store_thread.run(
                kiosk.enroll, request, enrolment.references, replacing=session.replacing
            )
            session.pseudonym = await self._store_thread.run(self._pseudonym, session)
            return outcome

        started = time.monotonic()
        conceal = session.request.self_service
        outcome = await self._store_thread.run(
            kiosk.verify, request, signature, conceal_unknown=conceal
        )
        self._metrics.decision_seconds.observe(time.monotonic() - started)
        if conceal and outcome.decision != "accept":
            await asyncio.sleep(started + SELF_SERVICE_FAILURE_S - time.monotonic())
        session.signed = 1
        return outcome

    def _end(self, session: Session, state: SessionState) -> None:
        session.state, session.ended_at = state, time.monotonic()
        session.wipe()
        if session.enrolment:
            session.enrolment.references = []
        ending = session.outcome.decision if session.outcome else state
        self._metrics.sessions.labels(ending).inc()
        log.info(
            "session from %s, ink by %s: %s", session.request.actor, session.request.source, ending
        )
        self._ended.append(session)
        self._loop.call_later(SHOWN_FOR_S, self._stop_showing, session.id)
        self.announce()

    def _stop_showing(self, session_id: str) -> None:
        if self.current and self.current.id == session_id:
            self.current = None
            self.announce()


def _notice_code(error: UnusableSignature, session: Session, signature: Signature | None) -> str:
    if isinstance(error, EnrolmentRefused):
        return error.kind
    if signature or session.request.source != "tablet":
        return "unusable"
    return "interrupted" if session.ink else "empty"


def _loggable(error: Exception) -> str:
    """The journal outlives an erasure, so an error that may name a customer gives only its kind."""
    return type(error).__name__ if isinstance(error, NotFound | Conflict) else str(error)
