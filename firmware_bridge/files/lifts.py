"""Which rows of a file are ink, and where the pen was lifted between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.clock import PAUSE_S
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.hints import ZeroFlag
from firmware_bridge.signature import Floats

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# In usual steps. A busy phone drops one or two frames in the middle of a stroke.
GAP_STEPS = 3.5
# In steps that only a tenth of a signature's exceed. No pen goes so far and back in two samples.
MARKER_STEPS = 3


class InkedRows(NamedTuple):
    rows: Indices  # the rows in which the pen touches
    stroke_starts: Indices  # counted among those rows


def starts_where(follows_lift: Flags) -> Indices:
    """Stroke starts, given for each sample but the first whether it follows a lift."""
    return np.concatenate([[0], np.flatnonzero(follows_lift) + 1])


def starts_of(stroke_lengths: Sequence[int]) -> Indices:
    if not stroke_lengths:
        raise UnusableSignature("the file holds no ink")
    return np.cumsum([0, *stroke_lengths[:-1]])


def ink_between_hover(touching: Flags) -> InkedRows:
    rows = np.flatnonzero(touching)
    if not len(rows):
        raise UnusableSignature("the file holds no ink: the pen never touches")
    return InkedRows(rows, starts_where(np.diff(rows) > 1))


def pressed_ink(pressure: Floats | None, rows: int) -> InkedRows:
    """The rows that have pressure, or all of them where there is no pressure at all."""
    if pressure is None or not pressure.any():
        return ink_between_hover(np.ones(rows, dtype=bool))
    return ink_between_hover(pressure > 0)


def flagged_ink(zero: Flags, meaning: ZeroFlag) -> InkedRows:
    if meaning == "hover":
        return ink_between_hover(~zero)
    return InkedRows(np.arange(len(zero)), starts_where(zero[1:]))


def meaning_of_zero(zero: Flags, stamps_s: Floats | None, pressure: Floats | None) -> ZeroFlag:
    """Tell whether a pen status of 0 marks a row in the air or the first point of a stroke.

    Rows in the air come in runs, at the pen's usual rate. A first point stands alone, and the
    lift is the gap in time before it. Raises UnusableSignature where nothing tells them apart.
    """
    if not zero.any():
        return "hover"
    gap = np.zeros(len(zero) - 1, dtype=bool) if stamps_s is None else _gaps(stamps_s)
    in_runs = np.count_nonzero(zero[:-1] & zero[1:] & ~gap)
    if in_runs > 1 and 2 * in_runs >= zero.sum():
        return "hover"
    after_silence = zero[0] + np.count_nonzero(zero[1:] & gap)
    before_silence = zero[-1] + np.count_nonzero(zero[:-1] & gap)
    if after_silence != before_silence:
        return "start" if after_silence > before_silence else "hover"
    if pressure is not None and pressure[~zero].any():
        return "start" if pressure[zero].any() else "hover"
    raise UnusableSignature(
        "a pen status of 0 could mean a pen in the air or the first point of a stroke;"
        " give --zero-flag hover or --zero-flag start"
    )


def with_lifts_at_gaps(ink: InkedRows, stamps_s: Floats | None, x: Floats, y: Floats) -> InkedRows:
    """Where a file marks no lift, take each gap in time across which the pen moved for one.

    A pen that rests on the surface is silent too, but it goes on from where it stopped.
    """
    if stamps_s is None or len(ink.stroke_starts) > 1 or len(ink.rows) < 2:
        return ink
    moves = np.hypot(np.diff(x[ink.rows]), np.diff(y[ink.rows]))
    return InkedRows(ink.rows, starts_where(_gaps(stamps_s[ink.rows]) & (moves > np.median(moves))))


def without_markers(ink: InkedRows, x: Floats, y: Floats, may_mark: Flags) -> InkedRows:
    """Take rows at -1,-1 or 0,0 for lifts, if the pen would have had to leap there and back."""
    points = (x + 1j * y)[ink.rows]
    for place in (-1 - 1j, 0):
        there = (points == place) & may_mark[ink.rows]
        others = np.flatnonzero(~there)
        if not there.any() or len(others) < 2:
            continue
        steps = np.abs(np.diff(points[others]))[np.diff(others) == 1]
        after = np.searchsorted(others, np.flatnonzero(there))
        beside = others.take(np.stack([after - 1, after]), mode="clip")
        leap = np.abs(points[beside] - place).min(axis=0).max()
        if steps.any() and leap > MARKER_STEPS * np.quantile(steps[steps > 0], 0.9):
            strokes = np.searchsorted(ink.stroke_starts, others, "right") + there.cumsum()[others]
            return InkedRows(ink.rows[others], starts_where(np.diff(strokes) > 0))
    return ink


def _gaps(stamps_s: Floats) -> Flags:
    steps = np.diff(stamps_s)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    return steps > max(PAUSE_S, GAP_STEPS * float(usual))
