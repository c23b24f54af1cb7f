"""Set operating points from the scores of writers that the model has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from edge.arrays import Array
from edge.bundle import OperatingPoint
from edge.bundle.manifest import Agreement
from trainer.evaluation.protocol import Scores, pooled

CONFIDENCE = 0.9  # that the true rate is within the limit, were the attempts independent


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
    """The fewest attempts that can show a rate to be this low."""
    return int(np.ceil(np.log(1 - CONFIDENCE) / np.log1p(-percent / 100)))


def ceiling(scores: Array, percent: float) -> float:
    """A threshold that at most `percent` of such scores reach.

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
    """The thresholds, and a sentence for each rate that the scores are too few to show.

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
    if before is None and not len(skilled):
        # Strangers alone would set the bar far too low for a practised forger.
        accept = max(accept, float(np.percentile(genuine, 15)))
    rejected_before = -before.reject if before else None
    reject = -bound(-genuine, limits.genuine_rejected, "genuine signatures", rejected_before)
    margin = before.update - before.accept if before else 0.6 * float(genuine.std())
    return OperatingPoint(min(reject, accept), accept, accept + margin), shortfalls


def fit_agreement(scores: Scores) -> Agreement:
    """A reference is out of place when it scores as strangers do, and as no genuine one does."""
    genuine, random = pooled(scores, "genuine"), pooled(scores, "random")
    each = min(np.percentile(random, 99.5), genuine.min())
    return Agreement(each=float(each), median=float(np.percentile(genuine, 1)))


def with_least_odds(point: OperatingPoint, limits: Limits) -> OperatingPoint:
    """For log-likelihood ratios: accept at no less than 30 to 1 for a limit of 2%, and pro rata.

    A few held-out writers can all happen to have poor forgers, however many their attempts.
    """
    rise = max(float(np.log(60 / limits.skilled_accepted)) - point.accept, 0)
    return OperatingPoint(point.reject, point.accept + rise, point.update + rise)
