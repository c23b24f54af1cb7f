"""Fit the fusion: a logistic regression in which a worse match can never raise the score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edge.arrays import Array, to_npz
from edge.scoring import alignment, grip, habits, ivector
from edge.scoring.fusion import Weighing
from edge.scoring.measures import PRESSURE_MEASURES
from edge.scoring.model import REFERENCE_COUNT
from edge.scoring.scorer import Evidence

MIN_TRIALS = 200  # with a channel, for it to get weights of its own
# Each rule adds one of these to the rule before it.
CHANNEL_EVIDENCE = (PRESSURE_MEASURES, (grip.FORCE,), (grip.TILT,))
FLOOR_PERCENTILE = 0.5


@dataclass(frozen=True)
class FusionPlan:
    evidence: tuple[str, ...] = (
        *ivector.MEASURES,
        *alignment.AlignmentSettings().measures,
        alignment.STEADINESS,
        grip.FORCE,
        grip.TILT,
        *habits.HabitSettings().evidence,
    )
    # A strong pull spreads the weight over all the evidence, which carries best to new tablets.
    ridge: float = 0.04
    reference_counts: tuple[int, ...] = (5, 5)  # one rehearsal for each, for each writer
    # On the development corpora, ten references lift the best forgeries by 0.2 more than five do.
    # Synthetic writers would ask for several times this weight, which turned customers away.
    reference_count_weight: float = -2.0
    # Real forgers happen on the writer's force or tilt more often than synthetic ones do. With this
    # off the score for each, every rule lets in as many of Task 2's forgeries at one threshold.
    grip_discount: float = 0.3


@dataclass(frozen=True)
class Trial:
    evidence: Evidence
    genuine: bool
    weight: float = 1.0


def fit_fusion(trials: Sequence[Trial], plan: FusionPlan) -> bytes:
    """Fit a rule for any ink, and one for each further channel that enough trials have."""
    rules: list[Weighing] = []
    for used in range(len(CHANNEL_EVIDENCE) + 1):
        absent = {name for names in CHANNEL_EVIDENCE[used:] for name in names}
        names = [name for name in plan.evidence if name not in absent]
        able = [trial for trial in trials if all(name in trial.evidence for name in names)]
        if not rules or (len(able) >= MIN_TRIALS and rules[0].names[:-1] != names):
            rules.insert(0, fit_rule(able, names, plan))
    return fusion_file(rules)


def fusion_file(rules: Sequence[Weighing]) -> bytes:
    """Return the file from which `Fusion` reads these rules."""
    arrays: dict[str, Array] = {"usual_scores": np.array([rule.usual_score for rule in rules])}
    for index, rule in enumerate(rules):
        arrays[f"names_{index}"] = np.array(rule.names)
        arrays[f"rule_{index}"] = np.array([rule.weights, rule.usual, rule.least])
    return to_npz(**arrays)


def fit_rule(trials: Sequence[Trial], names: Sequence[str], plan: FusionPlan) -> Weighing:
    values = np.array([[trial.evidence[name] for name in names] for trial in trials])
    genuine = np.array([trial.genuine for trial in trials])
    weights = np.array([trial.weight for trial in trials])
    least, usual = np.percentile(values[genuine], [FLOOR_PERCENTILE, 50], axis=0)
    scales = values.std(axis=0) + 1e-3
    scaled = (np.maximum(values, least) - usual) / scales

    # The ridge settles the proportions, but leaves scores too timid; a second fit sets their scale.
    direction, _ = _logistic(scaled, genuine, weights, plan.ridge)
    (gain,), bias = _logistic(-scaled @ direction[:, None], genuine, weights, ridge=1e-4)
    count = float(np.median([trial.evidence[REFERENCE_COUNT] for trial in trials]))
    return Weighing(
        [*names, REFERENCE_COUNT],
        bias - plan.grip_discount * len({grip.FORCE, grip.TILT} & set(names)),
        np.append(-gain * direction / scales, plan.reference_count_weight),
        np.append(usual, count),
        np.append(least, count),
    )


def _logistic(values: Array, genuine: Array, weights: Array, ridge: float) -> tuple[Array, float]:
    """Slopes of at most 0, and a bias. Both classes weigh the same, so log odds are a ratio."""
    shares = weights / np.where(genuine, weights[genuine].sum(), weights[~genuine].sum()) / 2
    signed = np.where(genuine, 1, -1)[:, None] * np.column_stack([values, np.ones(len(values))])
    pull = np.append(np.full(values.shape[1], ridge), 0)

    def loss(slopes: Array) -> tuple[float, Array]:
        margins = signed @ slopes
        gradient = 2 * pull * slopes - (shares * expit(-margins)) @ signed
        return shares @ np.logaddexp(0, -margins) + pull @ slopes**2, gradient

    bounds = [*[(None, 0)] * values.shape[1], (None, None)]
    *slopes, bias = minimize(loss, np.zeros(len(pull)), jac=True, bounds=bounds).x
    return np.array(slopes), float(bias)
