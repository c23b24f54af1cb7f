"""Error rates, in percent, with one threshold for all writers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.bundle import OperatingPoint
from trainer.evaluation.protocol import Scores

BOOTSTRAP_DRAWS = 1000
TRIES = 5  # a kiosk allows this many failures in a row before it makes the signer wait

Interval = tuple[float, float]


@dataclass(frozen=True)
class DecisionRates:
    """How one kind of attempt ends at an operating point."""

    attempts: int
    accepted: float
    accepted_interval: Interval
    rejected: float
    rejected_interval: Interval
    accepted_in_five_tries: float


@dataclass(frozen=True)
class Evaluation:
    """Intervals hold 95%, by a bootstrap over writers. A kind with no attempts has None."""

    writers: int
    skilled_eer: float | None
    skilled_eer_interval: Interval | None
    random_eer: float | None
    random_eer_interval: Interval | None
    genuine: DecisionRates | None
    skilled: DecisionRates | None
    random: DecisionRates | None


def summarise(scores: Scores, point: OperatingPoint, *more_runs: Scores) -> Evaluation:
    """Return the figures of one run, or their mean over several runs on the same writers."""
    runs = [scores, *more_runs]
    return Evaluation(
        len(scores),
        *eer_with_interval(runs, "skilled"),
        *eer_with_interval(runs, "random"),
        genuine=_decision_rates(runs, "genuine", point),
        skilled=_decision_rates(runs, "skilled", point),
        random=_decision_rates(runs, "random", point),
    )


def equal_error_rate(genuine: Array, forged: Array) -> float:
    """Return the error rate, in percent, at the threshold where both errors are as common."""
    return EqualError([genuine], [forged])(np.ones(1))


def cllr(genuine: Array, forged: Array) -> float:
    """Return the bits lost by trusting scores as log-likelihood ratios: 0 is perfect, 1 useless."""
    return float((np.logaddexp(0, -genuine).mean() + np.logaddexp(0, forged).mean()) / np.log(4))


def writer_eers(scores: Scores) -> list[float]:
    """Return each writer's skilled EER at a threshold of their own, or NaN without forgeries."""
    return [equal_error_rate(writer.genuine, writer.skilled) for writer in scores]


class EqualError:
    """The EER for any weighting of the writers. It sorts once, so that a bootstrap is cheap."""

    def __init__(self, genuine: Sequence[Array], forged: Sequence[Array]) -> None:
        groups = [*genuine, *forged]
        scores = np.concatenate(groups)
        order = np.argsort(scores)
        group = np.repeat(np.arange(len(groups)), [len(each) for each in groups])[order]
        self._is_forged, self._writer = np.divmod(group, len(genuine))
        # A threshold cannot fall between equal scores.
        self._cuts = np.flatnonzero(np.diff(scores[order], append=np.inf))

    def __call__(self, weights: Array) -> float:
        weight = weights[self._writer]
        forged = np.append(0, np.cumsum(weight * self._is_forged)[self._cuts])
        genuine = np.append(0, np.cumsum(weight)[self._cuts]) - forged
        if not forged[-1]:
            return np.nan
        rejected, accepted = genuine / genuine[-1], 1 - forged / forged[-1]
        return float(100 * np.interp(0, rejected - accepted, rejected))


def eer_with_interval(runs: list[Scores], kind: str) -> tuple[float | None, Interval | None]:
    """Return the mean EER of the runs against one kind of forgery, or None without any."""
    if not any(len(getattr(writer, kind)) for writer in runs[0]):
        return None, None
    rates = [
        EqualError([writer.genuine for writer in run], [getattr(writer, kind) for writer in run])
        for run in runs
    ]
    return bootstrap(lambda weights: np.mean([rate(weights) for rate in rates]), len(runs[0]))


def _decision_rates(runs: list[Scores], kind: str, point: OperatingPoint) -> DecisionRates | None:
    scores = [np.array([getattr(w, kind) for w in writer]) for writer in zip(*runs, strict=True)]
    attempts = np.array([each.shape[1] for each in scores])
    if not attempts.any():
        return None
    accepted = np.array([(each >= point.accept).sum() for each in scores]) / len(runs)
    rejected = np.array([(each < point.reject).sum() for each in scores]) / len(runs)

    def share(counts: Array) -> tuple[float, Interval]:
        with np.errstate(invalid="ignore"):
            return bootstrap(lambda w: 100 * (w @ counts) / (w @ attempts), len(scores))

    # Writer by writer, because the accepted forgeries gather on a few of them.
    chance = accepted[attempts > 0] / attempts[attempts > 0]
    in_five = float(100 * np.mean(1 - (1 - chance) ** TRIES))
    return DecisionRates(int(attempts.sum()), *share(accepted), *share(rejected), in_five)


def resamples(writers: int) -> Array:
    """Return (draws, writers) counts of how often each writer is in each draw of a bootstrap."""
    even = np.full(writers, 1 / writers)
    return np.random.default_rng(0).multinomial(writers, even, BOOTSTRAP_DRAWS)


def bootstrap(
    figure: Callable[[Array], float | np.floating], writers: int
) -> tuple[float, Interval]:
    """Return a figure and its 95% interval. The figure is a function of the writers' weights."""
    draws = [float(figure(weights)) for weights in resamples(writers)]
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return float(figure(np.ones(writers))), (float(low), float(high))
