"""Where a pen display lies on the kiosk's window, worked out from a few taps.

No driver can be trusted to say whether a tablet has a screen, and none knows how the desktop has
turned that screen or where the window is. Positions run from 0 to 1 from the top left.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from firmware_bridge.capture.settings import Area
from firmware_bridge.errors import PenproofError

Point = tuple[float, float]
Row = tuple[float, float, float]

# Three would fix the map, and the others check it. They form no regular figure, so that taps made
# blind on a tablet with no screen do not fit by luck.
CROSSES: tuple[Point, ...] = ((0.08, 0.14), (0.9, 0.24), (0.78, 0.9), (0.16, 0.72), (0.6, 0.1))
# As a share of the window: 3 mm across a 7 inch display, and well under half a button.
GREATEST_MISS = 0.02
# A window fills far more of a pen display than this, in each direction.
SMALLEST_SHARE = 0.2
# A digitiser is glued straight onto its screen. This allows about 5 degrees for the hand.
GREATEST_SKEW = 0.1


class BadTaps(PenproofError):
    """The taps do not show a pen that writes on this window."""


class Orientation(msgspec.Struct, frozen=True):
    """One of the eight ways in which a surface can be turned or mirrored. It swaps, then flips."""

    swap: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def turned(cls, degrees_clockwise: int) -> "Orientation":
        turns = degrees_clockwise // 90
        return cls(swap=turns in (1, 3), flip_x=turns in (1, 2), flip_y=turns in (2, 3))

    def upright(self, x: float, y: float, span: float = 1.0) -> Point:
        """Return a position as the signer sees it. For a direction, `span` is 0."""
        x, y = (y, x) if self.swap else (x, y)
        return span - x if self.flip_x else x, span - y if self.flip_y else y


class Stroke(NamedTuple):
    """Where the pen landed and where it lifted, before any turning."""

    landed: Point
    lifted: Point


class Placement(msgspec.Struct, frozen=True):
    """`matrix` is the affine map to the window from the upright surface of the named tablet."""

    tablet: str
    orientation: Orientation
    matrix: tuple[Row, Row]

    def to_window(self, x: float, y: float) -> Point:
        (a, b, c), (d, e, f) = self.matrix
        return a * x + b * y + c, d * x + e * y + f

    def area_on_surface(self, area: Area) -> Area:
        """Return the least part of the upright surface that covers this part of the window."""
        left, top, right, bottom = area
        corners = np.array([[left, right] * 2, [top, top, bottom, bottom], [1.0] * 4])
        x, y, _ = np.linalg.solve(np.array([*self.matrix, (0, 0, 1)]), corners).tolist()
        return min(x), min(y), max(x), max(y)


def fit_placement(tablet: str, taps: Sequence[Point]) -> Placement:
    """Return the placement that takes each tap to its cross. Raises BadTaps if there is none."""
    (x_by_x, x_by_y, _), (y_by_x, y_by_y, _) = _least_squares(taps)
    swap = abs(x_by_y * y_by_x) > abs(x_by_x * y_by_y)
    across, down = (x_by_y, y_by_x) if swap else (x_by_x, y_by_y)
    orientation = Orientation(swap, flip_x=across < 0, flip_y=down < 0)
    upright = [orientation.upright(*tap) for tap in taps]
    placement = Placement(tablet, orientation, _least_squares(upright))

    misses = np.subtract([placement.to_window(*tap) for tap in upright], CROSSES)
    scale, skew = (np.diag(np.array(placement.matrix)[:, order]) for order in ([0, 1], [1, 0]))
    if not (
        np.abs(misses).max() < GREATEST_MISS
        and (scale < 1 / SMALLEST_SHARE).all()
        and (np.abs(skew) < GREATEST_SKEW * scale).all()
    ):
        raise BadTaps("the taps do not match the crosses")
    return placement


def _least_squares(taps: Sequence[Point]) -> tuple[Row, Row]:
    design = np.column_stack([taps, np.ones(len(taps))])
    (a, d), (b, e), (c, f) = np.linalg.lstsq(design, np.array(CROSSES))[0].tolist()
    return (a, b, c), (d, e, f)
