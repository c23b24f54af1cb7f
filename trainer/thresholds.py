"""Set operating points from the scores of writers that the model has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import astuple
from scipy.stats import binom

from edge.arrays import Array
from edge.bundle import OperatingPoint
from edge.bundle.manifest import Agreement
from trainer.evaluation.protocol import Scores, pooled

CONFIDENCE = 0.9  # that the true rate is within the limit, were the attempts independent
# Twenty writers' forgers can all happen to be poor. So `train` lowers the starter's thresholds
# by at most this much, and with twenty writers only half of the way.
MOST_LOOSENING = 1.5
HALF_WAY_WRITERS = 20
LEAST_ODDS_AT_1_PERCENT = 60  # and pro rata; they held the limits on the development corpora
UPDATE_MARGIN = 0.6  # over `accept`, in deviations of the genuine scores: about the starter's


@dataclass(frozen=True)
class Limits:
    """The most that may go wrong, in percent."""

    skilled_accepted: float
    random_accepted: float
    genuine_rejected: float = 1.0


LIMITS = {
    "strict": Limits(skilled_accepted=0.5, random_accepted=0.02),
    "standard": Limits(skilled_accepted=2, random_accepted=0.1),
    "lenient": Limits(skilled_accepted=5, random_accepted=0.5),
}


def attempts_needed(percent: float) -> int:
    """Return the fewest attempts that can show a rate to be this low."""
    return int(np.ceil(np.log(1 - CONFIDENCE) / np.log1p(-percent / 100)))


def ceiling(scores: Array, percent: float) -> float:
    """Return a threshold that at most `percent` of such scores reach.

    With too few scores to show that, it goes beyond the highest along an exponential tail.
    """
    falling = np.sort(scores)[::-1]
    needed = attempts_needed(percent)
    if len(falling) >= needed:
        allowed = binom.cdf(np.arange(len(falling)), len(falling), percent / 100) <= 1 - CONFIDENCE
        return float(np.nextafter(falling[max(allowed.sum() - 1, 0)], np.inf))
    tail = falling[: max(len(falling) // 20, 10)]
    return float(falling[0] + (tail - tail[-1]).mean() * np.log(needed / len(falling)) + 1e-6)


def fit_operating_point(
    scores: Scores, limits: Limits, before: OperatingPoint | None = None
) -> tuple[OperatingPoint, list[str]]:
    """Return the thresholds, and a sentence for each rate that the scores are too few to show.

    Too few scores can make the thresholds of `before` safer, but never less safe.
    """
    genuine, skilled, random = (pooled(scores, kind) for kind in ("genuine", "skilled", "random"))
    shortfalls = []

    def bound(values: Array, percent: float, what: str, known: float | None) -> float:
        if len(values) >= (needed := attempts_needed(percent)):
            return ceiling(values, percent)
        shortfalls.append(f"{len(values)} {what} are too few to show {percent:g}%: {needed} needed")
        if known is not None:
            return float(np.max(np.nextafter(values, np.inf), initial=known))
        return ceiling(values, percent) if len(values) else -np.inf

    accepted_before = before.accept if before else None
    accept = max(
        bound(skilled, limits.skilled_accepted, "skilled forgeries", accepted_before),
        bound(random, limits.random_accepted, "random forgeries", accepted_before),
    )
    rejected_before = -before.reject if before else None
    reject = -bound(-genuine, limits.genuine_rejected, "genuine signatures", rejected_before)
    margin = before.update - before.accept if before else UPDATE_MARGIN * float(genuine.std())
    return OperatingPoint(min(reject, accept), accept, accept + margin), shortfalls


def safe_point(
    forms: list[Scores], limits: Limits, before: OperatingPoint | None = None
) -> tuple[OperatingPoint, list[str]]:
    """Return `fit_operating_point`'s result for customers both with and without their own model."""
    fits = [fit_operating_point(scores, limits, before) for scores in forms]
    rejects, accepts, updates = zip(*(astuple(point) for point, _ in fits), strict=True)
    return OperatingPoint(min(rejects), max(accepts), max(updates)), fits[0][1]


def moved_points(points: Mapping[str, OperatingPoint], scores: Scores) -> dict[str, OperatingPoint]:
    """Return trusted points, raised where the scores break a limit and lowered where they allow."""
    forged_writers = sum(len(writer.skilled) > 0 for writer in scores)
    share = forged_writers / (forged_writers + HALF_WAY_WRITERS)
    moved, more_lenient = {}, -np.inf
    for name in sorted(points, key=lambda name: points[name].accept):
        point, limits = points[name], LIMITS[name]
        safe = fit_operating_point(scores, limits, point)[0].accept
        needed = max(
            _just_enough(pooled(scores, "skilled"), limits.skilled_accepted),
            _just_enough(pooled(scores, "random"), limits.random_accepted),
        )
        lowered = point.accept - share * float(np.clip(point.accept - safe, 0, MOST_LOOSENING))
        accept = more_lenient = max(needed, lowered, more_lenient, point.reject)
        # What joins a template does lasting harm, so that bar only ever rises.
        moved[name] = OperatingPoint(point.reject, accept, no_lower_than(point, accept).update)
    return {name: moved[name] for name in points}


def _just_enough(scores: Array, percent: float) -> float:
    """The lowest threshold that at most `percent` of these very scores reach."""
    falling = np.append(np.sort(scores)[::-1], -np.inf)
    return float(np.nextafter(falling[int(len(scores) * percent / 100)], np.inf))


def no_lower_than(point: OperatingPoint, accept: float) -> OperatingPoint:
    """Return the point, with `accept` raised if need be and `update` as far above it as before."""
    rise = max(accept - point.accept, 0)
    return OperatingPoint(point.reject, point.accept + rise, point.update + rise)


def fit_agreement(scores: Scores) -> Agreement:
    """Set what references must score: one is out of place when only strangers score as low."""
    genuine, random = pooled(scores, "genuine"), pooled(scores, "random")
    each = min(np.percentile(random, 99.5), genuine.min())
    return Agreement(each=float(each), median=float(np.percentile(genuine, 1)))


def with_least_odds(point: OperatingPoint, limits: Limits) -> OperatingPoint:
    """Raise a log-likelihood ratio's threshold, if need be, to the least odds for its limit.

    A few held-out writers can all happen to have poor forgers, however many their attempts.
    """
    return no_lower_than(point, float(np.log(LEAST_ODDS_AT_1_PERCENT / limits.skilled_accepted)))
