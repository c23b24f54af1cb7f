"""One caller's wait for one signature."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractContextManager, suppress

from firmware_bridge.capture.mounting import Mounting
from firmware_bridge.capture.segmenter import USUAL_PAUSE_S, InkPoint, Segmenter
from firmware_bridge.capture.settings import Area, PenSettings
from firmware_bridge.errors import PenproofError, UnusableSignature
from firmware_bridge.pen import Report
from firmware_bridge.signature import Signature

OnInk = Callable[[list[InkPoint]], object]


class CaptureTimeout(PenproofError):
    """Nobody signed in time."""


class CaptureCancelled(PenproofError):
    """The capture was cancelled, or its reader closed."""


class Capture:
    """Made by `PenReader.capture`. Its methods may be called from any thread.

    `future` ends with a Signature, or with UnusableSignature, CaptureTimeout or CaptureCancelled.
    """

    def __init__(
        self,
        settings: PenSettings,
        area: Area | None,
        timeout_s: float,
        pause_s: float | None,
        on_ink: OnInk | None,
        changing: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.future: Future[Signature] = Future()
        self.pause_s = settings.pause_s or pause_s or USUAL_PAUSE_S
        # Changes at each Clear, and is None when a pad with a screen is to show no ink for it.
        self.sheet: object | None = object()
        self._settings = settings
        self._area = area
        self._timeout_s = timeout_s
        self._started_at = time.monotonic()
        self._gives_up_at = self._started_at + timeout_s
        self._on_ink = on_ink
        self._changing = changing
        self._segmenter: Segmenter | None = None

    def result(self) -> Signature:
        """Block until the capture ends."""
        return self.future.result()

    @property
    def has_ink(self) -> bool:
        segmenter = self._segmenter
        return segmenter is not None and segmenter.has_ink

    def extend(self) -> None:
        """Start the time-out again."""
        with self._changing():
            self._gives_up_at = time.monotonic() + self._timeout_s

    def set_area(self, area: Area | None) -> None:
        """Change where a stroke must begin to be ink."""
        with self._changing():
            self._area = area
            if self._segmenter:
                self._segmenter.area = area

    def done(self) -> None:
        """End the signature now, without waiting for a pause."""
        with self._changing():
            if self._segmenter:
                self._segmenter.done(time.monotonic())
            else:
                self._end(UnusableSignature("there is no ink: the pad is not ready"))

    def clear(self) -> None:
        """Forget the ink so far, and start the time-out again."""
        with self._changing():
            self.extend()
            self.sheet = object()
            if self._segmenter:
                self._segmenter.clear()

    def abandon(self) -> None:
        """Cancel, but if somebody is writing, first take the rest of their ink unseen."""
        with self._changing():
            self.sheet = None
            if self._segmenter and self.has_ink:
                self._segmenter.pause_s = self._settings.pause_s or USUAL_PAUSE_S
            else:
                self.cancel()

    def cancel(self) -> None:
        with self._changing():
            self._end(CaptureCancelled("the capture was cancelled"))

    # The rest is for the reader, which holds its lock.

    def attach(self, mounting: Mounting | None) -> None:
        """Take ink from another device, or from none. Ink from the last one is void."""
        if self.has_ink:
            self._end(UnusableSignature("the pad was disconnected while signing; sign again"))
        self._segmenter = None
        if mounting:
            self._segmenter = Segmenter(
                mounting.tablet, self._settings, self._area, mounting.pen_down, self._started_at
            )
            self._segmenter.pause_s = self.pause_s

    def advance(self, reports: list[Report], now: float) -> None:
        try:
            if self._segmenter:
                ink = self._segmenter.feed(reports, now)
                if ink and self._on_ink:
                    self._on_ink(ink)
                if now >= self._segmenter.deadline:
                    self._end(self._segmenter.finish(now))
            if now >= self.deadline:
                self._end(CaptureTimeout(f"nobody signed within {self._timeout_s:g} s"))
        except Exception as error:  # It is this caller's to handle; the reader must go on.
            self._end(error)

    @property
    def deadline(self) -> float:
        if self._segmenter is None:
            return self._gives_up_at
        gives_up_at = math.inf if self._segmenter.has_ink else self._gives_up_at
        return min(gives_up_at, self._segmenter.deadline)

    def _end(self, outcome: Signature | Exception) -> None:
        with suppress(InvalidStateError):  # The first outcome stands.
            if isinstance(outcome, Signature):
                self.future.set_result(outcome)
            else:
                self.future.set_exception(outcome)
