"""What each threshold would do, and how well the scores are calibrated. Rates are in percent."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from trainer.evaluation.figures import resamples
from trainer.evaluation.protocol import KINDS, Scores, WriterScores, pooled

FIXED_RATES = (0.1, 0.5, 1, 2, 5, 10)
LEAST_ERRORS = 3  # a rate that rests on fewer is a guess
CALIBRATION_BINS = 12


class ErrorRate(NamedTuple):
    value: float
    low: float
    high: float


class ThresholdErrors(NamedTuple):
    threshold: float
    errors: dict[str, ErrorRate]  # genuine not accepted, and forgeries accepted


def merged(runs: list[Scores]) -> Scores:
    """Return each writer's scores from all runs together."""
    return [
        WriterScores(same[0].name, *(pooled(list(same), kind) for kind in KINDS))
        for same in zip(*runs, strict=True)
    ]


def errors_at(runs: list[Scores], thresholds: Array) -> list[ThresholdErrors]:
    """Return the error rates, with their intervals, at each of the thresholds."""
    scores, rates = merged(runs), {}
    weights = np.vstack([np.ones(len(scores)), resamples(len(scores))])
    for kind in KINDS:
        attempts = np.array([len(getattr(writer, kind)) for writer in scores])
        if not attempts.any():
            continue
        below = np.array([np.sort(getattr(w, kind)).searchsorted(thresholds) for w in scores])
        errors = below if kind == "genuine" else attempts[:, None] - below
        with np.errstate(invalid="ignore"):
            shares = 100 * (weights @ errors) / (weights @ attempts)[:, None]
        low, high = np.nanpercentile(shares[1:], [2.5, 97.5], axis=0)
        # Where no error was seen, a bootstrap would promise that there can be none.
        high = np.maximum(high, min(100, 100 * LEAST_ERRORS * len(runs) / attempts.sum()))
        rates[kind] = np.column_stack([shares[0], low, high]).tolist()
    return [
        ThresholdErrors(threshold, {kind: ErrorRate(*rows[index]) for kind, rows in rates.items()})
        for index, threshold in enumerate(thresholds.tolist())
    ]


def at_fixed_rates(runs: list[Scores], kind: str) -> dict[float, ThresholdErrors | None]:
    """Return the lowest threshold that holds each of FIXED_RATES, or None with too few scores."""
    falling = np.sort(pooled(merged(runs), kind))[::-1]
    allowed = [int(len(falling) * rate / 100) for rate in FIXED_RATES]
    found = errors_at(runs, np.nextafter(falling[allowed], np.inf))
    return {
        rate: choice if errors >= LEAST_ERRORS * len(runs) else None
        for rate, errors, choice in zip(FIXED_RATES, allowed, found, strict=True)
    }


def reliability(genuine: Array, forged: Array) -> tuple[Array, Array]:
    """Return each band's mean score, and its genuine share were both kinds as common."""
    scores = np.append(genuine, forged)
    is_genuine = np.arange(len(scores)) < len(genuine)
    weights = np.where(is_genuine, 1 / len(genuine), 1 / len(forged))
    bands = np.array_split(scores.argsort(), min(CALIBRATION_BINS, len(scores)))
    return (
        np.array([np.average(scores[band], weights=weights[band]) for band in bands]),
        np.array([np.average(is_genuine[band], weights=weights[band]) for band in bands]),
    )
