"""Rates from the field, and whether two of them really differ. All are shares from 0 to 1."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from edge.store.tallies import Counts, Moments

Z_95 = 1.96


class Rate(NamedTuple):
    hits: int
    out_of: int


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


def turned_away(counts: Counts) -> Rate:
    """Return the first tries that were not accepted. Later tries would count one trouble twice."""
    tries = counts["first_tries"]
    return Rate(max(tries - counts["first_try_accepts"], 0), tries)


def captures_lost(counts: Counts) -> Rate:
    """Return the captures that were void or cut off by the device, out of all captures."""
    lost = counts["void_captures"] + counts["device_faults"]
    return Rate(lost, lost + counts["accept"] + counts["refer"] + counts["reject"])


def interval(rate: Rate, z: float = Z_95) -> Estimate | None:
    """Return a rate with Wilson's interval, or None if nothing was counted."""
    count, n = rate
    if not n:
        return None
    centre = (count + z * z / 2) / (n + z * z)
    half = z * math.sqrt(count * (n - count) / n + z * z / 4) / (n + z * z)
    return Estimate(count / n, max(centre - half, 0), min(centre + half, 1))


def increase(pairs: Iterable[tuple[Rate, Rate]], z: float = Z_95) -> Estimate | None:
    """Return how far a rate rose from before to after, given that pair for each of some groups.

    Each group is compared only with itself, under Mantel and Haenszel's weights. So a release is
    not blamed for having gone first to a branch whose customers always did worse.
    """
    weights = difference = variance = 0.0
    for before, after in pairs:
        if before.out_of and after.out_of:
            weight = before.out_of * after.out_of / (before.out_of + after.out_of)
            weights += weight
            difference += weight * (after.hits / after.out_of - before.hits / before.out_of)
            variance += weight**2 * (_variance(before) + _variance(after))
    if not weights:
        return None
    return _around(difference / weights, z * math.sqrt(variance) / weights)


def relative_change(before: Moments, after: Moments, z: float = Z_95) -> Estimate | None:
    """Return how far a mean moved, as a share of what it was."""
    if min(before.count, after.count) < 2 or not before.total:
        return None
    was, now = before.total / before.count, after.total / after.count
    variance = sum(
        max(part.squares / part.count - mean * mean, 0) / (part.count - 1)
        for part, mean in ((before, was), (after, now))
    )
    return _around(now / was - 1, z * math.sqrt(variance) / was)


def _variance(rate: Rate) -> float:
    # One more of each outcome, so that "none in five" does not pass for certainty.
    share = (rate.hits + 1) / (rate.out_of + 2)
    return share * (1 - share) / rate.out_of


def _around(value: float, half: float) -> Estimate:
    return Estimate(value, value - half, value + half)
