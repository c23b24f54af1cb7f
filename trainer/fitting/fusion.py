"""Fit the fusion: a logistic regression in which a worse match can never raise the score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edge.arrays import Array, to_npz
from edge.scoring import alignment, habits, ivector
from edge.scoring.fusion import Weighing
from edge.scoring.model import REFERENCE_COUNT
from edge.scoring.scorer import Evidence

MIN_TRIALS = 200  # with pressure, for it to get weights of its own
FLOOR_PERCENTILE = 0.5


@dataclass(frozen=True)
class FusionPlan:
    evidence: tuple[str, ...] = (
        *ivector.MEASURES,
        *alignment.MEASURES,
        *alignment.PRESSURE_MEASURES,
        "steadiness",
        *habits.MEASURES,
    )
    # A strong pull spreads the weight over all the evidence, which carries best to new tablets.
    ridge: float = 0.03
    reference_counts: tuple[int, ...] = (5, 5, 3, 10)  # one rehearsal for each, for each writer


@dataclass(frozen=True)
class Trial:
    evidence: Evidence
    genuine: bool
    weight: float = 1.0


def fit_fusion(trials: Sequence[Trial], plan: FusionPlan) -> bytes:
    """A rule for ink with pressure, where there is enough of it, and one for any ink."""
    always = [name for name in plan.evidence if name not in alignment.PRESSURE_MEASURES]
    rules = [fit_rule(trials, always, plan.ridge)]
    pressed = [trial for trial in trials if all(name in trial.evidence for name in plan.evidence)]
    if len(always) < len(plan.evidence) and len(pressed) >= MIN_TRIALS:
        rules.insert(0, fit_rule(pressed, plan.evidence, plan.ridge))
    return fusion_file(rules)


def fusion_file(rules: Sequence[Weighing]) -> bytes:
    """Return the file from which `Fusion` reads these rules."""
    arrays: dict[str, Array] = {"usual_scores": np.array([rule.usual_score for rule in rules])}
    for index, rule in enumerate(rules):
        arrays[f"names_{index}"] = np.array(rule.names)
        arrays[f"rule_{index}"] = np.array([rule.weights, rule.usual, rule.least])
    return to_npz(**arrays)


def fit_rule(trials: Sequence[Trial], mismatches: Sequence[str], ridge: float) -> Weighing:
    names = [*mismatches, REFERENCE_COUNT]
    values = np.array([[trial.evidence[name] for name in names] for trial in trials])
    genuine = np.array([trial.genuine for trial in trials])
    weights = np.array([trial.weight for trial in trials])
    least, usual = np.percentile(values[genuine], [FLOOR_PERCENTILE, 50], axis=0)
    scales = values.std(axis=0) + 1e-3
    scaled = (np.maximum(values, least) - usual) / scales

    # The ridge settles the proportions, but leaves scores too timid; a second fit sets their scale.
    direction, _ = _logistic(scaled[:, :-1], genuine, weights, ridge)
    combined = np.column_stack([-scaled[:, :-1] @ direction, scaled[:, -1]])
    (gain, per_reference), bias = _logistic(combined, genuine, weights, ridge=1e-4)
    return Weighing(names, bias, np.append(-gain * direction, per_reference) / scales, usual, least)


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
