"""What the pen does on the signing screen.

The compositor never hears the pen. A tablet is taken to have no screen: all its strokes are ink,
and it presses nothing. Once calibration has placed it on the window, one map decides where its
ink is drawn, which strokes are ink and which button a tap presses, so the three cannot disagree.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from msgspec import Struct

from edge.service.pads import TabletPad
from edge.service.pen_calibration import Cross, PenCalibration
from edge.store.pen_placement import (
    REQUEST_FILE,
    SavedPlacement,
    Window,
    load_placement,
    save_placement,
)
from firmware_bridge import PenproofError
from firmware_bridge.capture import Area, InkPoint, PenReader
from firmware_bridge.capture.placement import Placement, Point, Stroke

LOOK_S = 1.0  # between looks at the files that `penproof calibrate` changes
TAP_KEPT_S = 2.0  # a page that hears of a tap later may be showing something else by then
# A second tap this soon and this near, as a share of the window, makes a double tap.
DOUBLE_TAP_S, DOUBLE_TAP_DISTANCE = 0.5, 0.03

log = logging.getLogger(__name__)


class Tap(Struct, frozen=True):
    """A stroke's ends on the window. It presses a button if both are on the same one."""

    number: int
    landed: Point
    lifted: Point
    double: bool


class TabletView(Struct, frozen=True):
    ready: bool
    aspect: float | None = None  # width over height
    on_screen: bool = False  # its ink is then given in shares of the window
    # For the screen alone, since taps on the keypad spell out a customer's ID.
    taps: tuple[Tap, ...] = ()
    cross: Cross | None = None


class PenDisplay:
    """Runs on the event loop. `announce` tells of a change, and `busy` of an open session."""

    def __init__(
        self, reader: PenReader, state: Path, announce: Callable[[], None], busy: Callable[[], bool]
    ) -> None:
        self._reader, self._state, self._announce, self._busy = reader, state, announce, busy
        self._loop = asyncio.get_running_loop()
        self._saved: SavedPlacement | None = None
        self._file_problem: str | None = None
        self._window: Window | None = None
        self._signing_area: Area | None = None
        self._pad: TabletPad | None = None
        self._calibration: PenCalibration | None = None
        self._taps: tuple[Tap, ...] = ()
        self._tap_numbers = count(1)
        self._tapped_at = -math.inf
        reader.on_stroke = lambda stroke: self._loop.call_soon_threadsafe(self._hear, stroke)
        self._look()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            self._look()

    def view(self, for_screen: bool) -> TabletView:
        tablet, calibration = self._reader.status.tablet, self._calibration
        if tablet is None:
            return TabletView(ready=False)
        return TabletView(
            ready=True,
            aspect=tablet.width / tablet.height,
            on_screen=self._placement is not None,
            taps=self._taps if for_screen else (),
            cross=calibration.cross if for_screen and calibration and not self._busy() else None,
        )

    @property
    def problem(self) -> str | None:
        """Why a pen that writes on the screen does not ink or press where it should."""
        tablet = self._reader.status.tablet
        if tablet and tablet.presses_buttons and self._window and not self._placement:
            why = "the screen has changed" if tablet.placed else "nothing says where it lies"
            return f"{tablet.name} writes on the screen, but {why}; run `penproof calibrate`"
        return self._file_problem

    def set_layout(self, signing_area: Area, window: Window | None) -> None:
        self._signing_area, self._window = signing_area, window or self._window
        self.refresh()

    def refresh(self) -> None:
        """Follow a change of the tablet, its placement or the screen's layout."""
        if self._pad:
            self._pad.set_area(self._ink_area)
        self._announce()

    def open_pad(self, timeout_s: float, on_ink: Callable[[list[InkPoint]], None]) -> TabletPad:
        def show(points: list[InkPoint]) -> None:
            if placement := self._placement:
                points = [InkPoint(*placement.to_window(*p[:2]), *p[2:]) for p in points]
            on_ink(points)

        self._pad = TabletPad(self._reader, self._ink_area, timeout_s, show)
        return self._pad

    @property
    def _placement(self) -> Placement | None:
        """The saved placement, if it is this tablet's and the window is as it was."""
        tablet, saved, window = self._reader.status.tablet, self._saved, self._window
        if tablet and tablet.placed and saved and window and window.looks_like(saved.window):
            return saved.placement
        return None

    @property
    def _ink_area(self) -> Area | None:
        placement = self._placement
        if placement and self._signing_area and not self._reader.settings.area:
            return placement.area_on_surface(self._signing_area)
        return None

    def _look(self) -> None:
        before = self.view(for_screen=True)
        try:
            self._follow_request()
            self._saved, self._file_problem = load_placement(self._state), None
        except (PenproofError, OSError) as error:
            self._saved, self._file_problem = None, str(error)
        self._reader.place(self._saved.placement if self._saved else None)
        if self.view(for_screen=True) != before:
            self.refresh()

    def _follow_request(self) -> None:
        request = self._state / REQUEST_FILE
        if self._calibration and self._calibration.hopeless:
            self._calibration = None
            log.warning("the pen's calibration was given up, and nothing has changed")
            request.unlink(missing_ok=True)
        can_show = self._window and self._reader.status.ready and not self._busy()
        wanted = can_show and request.exists()
        self._calibration = (self._calibration or PenCalibration()) if wanted else None

    def _hear(self, stroke: Stroke) -> None:
        tablet = self._reader.status.tablet
        if not tablet:
            return
        if self._calibration and self._window and not self._busy():
            if placement := self._calibration.take(tablet.name, stroke.landed):
                self._keep(SavedPlacement(placement, self._window))
            self._look()
        elif (placement := self._placement) and not tablet.shared:
            self._tap(*(placement.to_window(*placement.orientation.upright(*p)) for p in stroke))
        self.refresh()

    def _keep(self, saved: SavedPlacement) -> None:
        try:
            save_placement(self._state, saved)
            (self._state / REQUEST_FILE).unlink(missing_ok=True)
        except OSError as error:
            log.error("the pen's calibration cannot be saved: %s", error)

    def _tap(self, landed: Point, lifted: Point) -> None:
        now = time.monotonic()
        near = any(math.dist(landed, tap.landed) < DOUBLE_TAP_DISTANCE for tap in self._taps[-1:])
        double = near and now - self._tapped_at < DOUBLE_TAP_S
        self._taps += (Tap(next(self._tap_numbers), landed, lifted, double),)
        self._tapped_at = now
        self._loop.call_later(TAP_KEPT_S, self._forget_oldest_tap)

    def _forget_oldest_tap(self) -> None:
        self._taps = self._taps[1:]
