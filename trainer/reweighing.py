"""Move a fused bundle's weights a little towards what a bank's own writers show.

Its scorers stay as they are. A few dozen writers cannot teach them anything, but they can show
which evidence is steadier or more telling on the bank's tablets.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edge import Verifier
from edge.arrays import Array
from edge.bundle import Bundle
from edge.scoring.fusion import Fusion, Weighing
from trainer.corpus import Corpus, Writer
from trainer.export import revise, self_test_vectors
from trainer.fitting.fusion import MIN_TRIALS, Trial, fusion_file
from trainer.scale.shards import shards
from trainer.scale.workers import each

# The pull towards the old weights. On the development corpora a weaker one learnt the marks of
# made-up forgeries, and let more real ones in; no number of writers mends that.
MADE_UP_PULL = 0.3
REAL_PULL = 3.0  # divided by the number of writers who have forgeries
# Evidence that a corpus seldom shows, such as that of tampering, must keep most of its weight.
FACTOR_BOUNDS = (0.5, 2.0)
MOST_PROBES = 20  # of each kind, so that no writer outweighs the rest
# The shares of the scores that lie near the thresholds.
BEST_FORGERIES, WORST_GENUINE = 0.1, 0.3


def rehearse(verifier: Verifier, writers: Corpus, references: int) -> list[list[Trial]]:
    """Return each writer's evidence, from enrolling the first signatures and then the last."""
    work = partial(_rehearse_shard, verifier, references)
    return [*chain.from_iterable(each(work, shards(writers), "rehearsing"))]


def _rehearse_shard(verifier: Verifier, references: int, writers: Corpus) -> list[list[Trial]]:
    return [_rehearse(verifier, references, writer) for writer in writers]


def _rehearse(verifier: Verifier, references: int, writer: Writer) -> list[Trial]:
    own = [*map(verifier.prepare, writer.genuine)]
    forged = [*map(verifier.prepare, writer.forgeries[:MOST_PROBES])]
    trials = []
    for series in (own, own[::-1]):
        template = verifier.enroll(series[:references])
        for genuine, probes in ((True, series[references:][-MOST_PROBES:]), (False, forged)):
            trials += [Trial(verifier.verify(template, p).evidence, genuine) for p in probes]
    return trials


def reweigh(bundle: Bundle, by_writer: Sequence[Sequence[Trial]], real_forgeries: bool) -> Bundle:
    """Return the bundle with new weights in each rule that decided enough of the trials."""
    forged_writers = sum(not all(trial.genuine for trial in trials) for trials in by_writer)
    pull = REAL_PULL / max(forged_writers, 1) if real_forgeries else MADE_UP_PULL
    fusion = Fusion(bundle.files["fusion.npz"])
    trials = [trial for own in by_writer for trial in own]
    rules = [
        _reweigh_rule(rule, [t for t in trials if fusion.rule(t.evidence) is rule], pull)
        for rule in fusion.rules
    ]
    files = bundle.files | {"fusion.npz": fusion_file(rules)}
    files |= self_test_vectors(bundle.manifest.settings, files)
    return revise(replace(bundle, files=files))


def _reweigh_rule(rule: Weighing, trials: Sequence[Trial], pull: float) -> Weighing:
    genuine = np.array([trial.genuine for trial in trials], bool)
    if min(genuine.sum(), (~genuine).sum()) < MIN_TRIALS / 2:
        return rule
    contributions = np.array([rule.contributions(trial.evidence) for trial in trials])
    factors = _factors(contributions, genuine, pull)

    # The old thresholds keep their meaning if the scores keep their spread and their place.
    old = contributions.sum(axis=1)
    varying = np.ptp(contributions, axis=0) > 1e-9
    factors = np.where(varying, factors * old.std() / (contributions @ factors).std(), 1)
    new = contributions @ factors
    for_forgeries = _top(old[~genuine], BEST_FORGERIES) - _top(new[~genuine], BEST_FORGERIES)
    for_genuine = _top(-new[genuine], WORST_GENUINE) - _top(-old[genuine], WORST_GENUINE)
    # Other forgers will do better than those that were fitted on, so half of the gain is kept back.
    shift = min(for_forgeries, (for_forgeries + for_genuine) / 2)
    return replace(rule, weights=rule.weights * factors, usual_score=rule.usual_score + shift)


def _top(scores: Array, share: float) -> float:
    """The mean of the highest `share` of the scores."""
    return float(scores[scores >= np.quantile(scores, 1 - share)].mean())


def _factors(contributions: Array, genuine: Array, pull: float) -> Array:
    """A factor for each weight, by a logistic regression that is pulled towards factors of 1."""
    signs = np.where(genuine, 1, -1)
    shares = 0.5 / np.where(genuine, genuine.sum(), (~genuine).sum())
    pulls = pull * contributions.var(axis=0) + 1e-9
    centred = contributions - shares @ contributions

    def loss(parameters: Array) -> tuple[float, Array]:
        # The gain and bias are free, so that the pull holds only the proportions.
        factors, (gain, bias) = parameters[:-2], parameters[-2:]
        scores = centred @ factors
        margins = signs * (gain * scores + bias)
        slopes = -shares * signs * expit(-margins)
        by_factor = gain * slopes @ centred + 2 * pulls * (factors - 1)
        total = shares @ np.logaddexp(0, -margins) + pulls @ (factors - 1) ** 2
        return total, np.append(by_factor, [slopes @ scores, slopes.sum()])

    start = np.append(np.ones(len(pulls)), [1, 0])
    bounds = [*[FACTOR_BOUNDS] * len(pulls), (0.2, 3), (None, None)]
    return np.asarray(minimize(loss, start, jac=True, bounds=bounds).x[:-2])
