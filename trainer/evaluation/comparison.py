"""Compare two bundles on the same attempts. Pairing them by writer removes most of the noise."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.bundle import OperatingPoint
from trainer.evaluation.figures import EqualError, Interval, resamples
from trainer.evaluation.protocol import KINDS, Scores

RATE_LABELS = {
    "skilled_eer": "skilled EER",
    "random_eer": "random EER",
    "genuine_accepted": "genuine signatures accepted",
    "skilled_accepted": "skilled forgeries accepted",
    "random_accepted": "random forgeries accepted",
}


class RateChange(NamedTuple):
    """One rate under two bundles, in percent."""

    old: float
    new: float
    interval: Interval  # holds 95% of new - old, by a bootstrap over writers
    error: float  # the standard error of new - old


def rate_changes(
    old: Scores, old_point: OperatingPoint, new: Scores, new_point: OperatingPoint
) -> dict[str, RateChange]:
    """Return the change in each rate of `RATE_LABELS` for which there are attempts."""
    weights = np.vstack([np.ones(len(old)), resamples(len(old))])
    before, after = _rates(old, old_point, weights), _rates(new, new_point, weights)
    changes = {}
    for name in filter(before.__contains__, RATE_LABELS):
        draws = (after[name] - before[name])[1:]
        low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
        rates = float(before[name][0]), float(after[name][0])
        changes[name] = RateChange(*rates, (low, high), float(np.nanstd(draws)))
    return changes


def _rates(scores: Scores, point: OperatingPoint, weights: Array) -> dict[str, Array]:
    """Each rate, for each row of (draws, writers) weights."""
    rates = {}
    for kind in KINDS:
        by_writer = [getattr(writer, kind) for writer in scores]
        attempts = np.array([len(each) for each in by_writer])
        if not attempts.any():
            continue
        accepted = np.array([(each >= point.accept).sum() for each in by_writer])
        with np.errstate(invalid="ignore"):
            rates[f"{kind}_accepted"] = 100 * (weights @ accepted) / (weights @ attempts)
        if kind != "genuine":
            equal_error = EqualError([writer.genuine for writer in scores], by_writer)
            rates[f"{kind}_eer"] = np.array([equal_error(row) for row in weights])
    return rates
