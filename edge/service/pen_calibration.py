"""The taps on crosses by which an administrator shows where a pen display lies."""

import math
import time

from msgspec import Struct

from firmware_bridge.capture.placement import CROSSES, BadTaps, Placement, Point, fit_placement

PATIENCE_S = 120.0  # for each tap; then the screen goes back to its customers
ROUNDS = 3
BOUNCE = 0.02  # of the surface: a tap this near the last one is the same tap again


class Cross(Struct, frozen=True):
    """What the screen shows. `again` says that the last round's taps did not fit."""

    at: Point
    number: int
    of: int
    again: bool


class PenCalibration:
    def __init__(self) -> None:
        self._taps: list[Point] = []
        self._failed_rounds = 0
        self._gives_up_at = time.monotonic() + PATIENCE_S

    @property
    def cross(self) -> Cross:
        done = len(self._taps)
        return Cross(CROSSES[done], done + 1, len(CROSSES), self._failed_rounds > 0)

    @property
    def hopeless(self) -> bool:
        return self._failed_rounds >= ROUNDS or time.monotonic() > self._gives_up_at

    def take(self, tablet: str, tap: Point) -> Placement | None:
        """Take a tap on the cross that is shown, and return the placement once all of them fit."""
        self._gives_up_at = time.monotonic() + PATIENCE_S
        if not (self._taps and math.dist(tap, self._taps[-1]) < BOUNCE):
            self._taps.append(tap)
        if len(self._taps) < len(CROSSES):
            return None
        taps, self._taps = self._taps, []
        try:
            return fit_placement(tablet, taps)
        except BadTaps:
            self._failed_rounds += 1
            return None
