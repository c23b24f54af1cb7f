"""The two ways in which a session comes by a signature: from the tablet, or sent over HTTP."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from edge.errors import Conflict
from firmware_bridge import PenproofError, Signature, parse_signature
from firmware_bridge.capture import Area, CaptureCancelled, CaptureTimeout, InkPoint, PenReader

# Long enough to see a bad start and reach Clear. Whoever has finished presses Done.
SCREEN_PAUSE_S = 5.0


class Pad:
    """Waits for one signature."""

    pause_s: float | None = None  # the lift that ends a signature, if any does

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._result: asyncio.Future[Signature] = self._loop.create_future()

    async def signature(self) -> Signature:
        return await self._result

    def done(self) -> None:
        raise Conflict("this session does not read the tablet")

    def send(self, content: bytes) -> None:
        raise Conflict("this session takes ink from the tablet alone")

    def extend(self) -> None:
        """Start the time-out again, and keep the ink."""
        raise NotImplementedError

    def clear(self) -> None:
        """Start the time-out again, and forget the ink."""
        self.extend()

    def cancel(self) -> None:
        self._end(CaptureCancelled("the session was cancelled"))

    async def quiet(self) -> None:
        """Return once nothing more of this pad's signer is on its way."""

    def _end(self, outcome: Signature | BaseException) -> None:
        if self._result.done():
            return
        if isinstance(outcome, Signature):
            self._result.set_result(outcome)
        else:
            self._result.set_exception(outcome)

    def _follow(self, source: "asyncio.Future[Signature]") -> None:
        source.add_done_callback(lambda ended: self._end(ended.exception() or ended.result()))


class TabletPad(Pad):
    def __init__(
        self,
        reader: PenReader,
        area: Area | None,
        timeout_s: float,
        on_ink: Callable[[list[InkPoint]], None],
    ) -> None:
        super().__init__()
        self._on_ink = on_ink
        self._wipes = 0
        self._capture = reader.capture(self._hand_over, area, timeout_s, SCREEN_PAUSE_S)
        self.pause_s = self._capture.pause_s
        self._ended = asyncio.wrap_future(self._capture.future)
        self._follow(self._ended)

    def extend(self) -> None:
        self._capture.extend()

    def set_area(self, area: Area | None) -> None:
        self._capture.set_area(area)

    def done(self) -> None:
        self._capture.done()

    def clear(self) -> None:
        self._capture.clear()
        self._wipes += 1

    def cancel(self) -> None:
        super().cancel()
        # Whoever is still writing goes on into this capture, and not into the next customer's.
        self._capture.abandon()

    async def quiet(self) -> None:
        with suppress(PenproofError):
            await asyncio.shield(self._ended)

    def _hand_over(self, points: list[InkPoint]) -> None:
        self._loop.call_soon_threadsafe(self._show, points, self._wipes)

    def _show(self, points: list[InkPoint], wipes: int) -> None:
        if wipes == self._wipes and not self._result.done():
            self._on_ink(points)


class PostedPad(Pad):
    """Takes a file."""

    def __init__(self, timeout_s: float) -> None:
        super().__init__()
        self._timeout_s = timeout_s
        self._sent = False
        self._timer = self._start_timer()
        self._result.add_done_callback(lambda _: self._timer.cancel())

    def send(self, content: bytes) -> None:
        if self._sent:
            raise Conflict("a signature is being checked already")
        self._sent = True
        self._timer.cancel()
        self._follow(self._loop.run_in_executor(None, self._parse, content))

    def extend(self) -> None:
        if not (self._sent or self._result.done()):
            self._timer.cancel()
            self._timer = self._start_timer()

    def _parse(self, content: bytes) -> Signature:
        return parse_signature(content)

    def _start_timer(self) -> asyncio.TimerHandle:
        timeout = CaptureTimeout(f"nobody signed within {self._timeout_s:g} s")
        return self._loop.call_later(self._timeout_s, self._end, timeout)


class BrowserPad(PostedPad):
    """Takes what the screen drew. A browser cannot tell its pen's model, so the settings do."""

    def __init__(self, timeout_s: float, model: str | None) -> None:
        super().__init__(timeout_s)
        self._model = model

    def _parse(self, content: bytes) -> Signature:
        return replace(parse_signature(content), device=self._model)
