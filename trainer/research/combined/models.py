"""The six models of the paper's Table 3, each with 1 to 5 hidden units, for one writer."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from edge.arrays import Array
from trainer.research.combined.networks import MAX_UNITS, NetworkBatch, train_networks
from trainer.research.combined.pleiades import cores, links
from trainer.research.combined.subsets import select

FOLDS = 10
RANDOM_FORGERIES, REGRESSION_FORGERIES = 15, 10
RANDOM_BY_CASE = {1: 15, 2: 9}  # only case 2 has skilled forgeries too
COMMON, VARIANT_1, VARIANT_2 = "common", "variant 1", "variant 2"
MODELS = {  # the feature set and the case
    1: (COMMON, 1),
    2: (VARIANT_1, 1),
    3: (VARIANT_2, 1),
    4: (VARIANT_2, 2),
    5: (VARIANT_1, 2),
    6: (COMMON, 2),
}
WITHOUT_SKILLED, CASE_2 = (1, 2), (4, 5, 6)


@dataclass(frozen=True, eq=False)
class WriterExamples:
    """One writer's (signatures, features), by kind."""

    genuine: Array
    random: Array
    skilled: Array
    skilled_in_case_2: int = 6  # as in the paper

    @property
    def rows(self) -> Array:
        return np.concatenate([self.genuine, self.random, self.skilled])

    def of_case(self, case: int) -> Array:
        """The rows that the case trains on, with the genuine ones first."""
        random, skilled = RANDOM_BY_CASE[case], self.skilled_in_case_2 if case == 2 else 0
        forged = len(self.genuine) + len(self.random) + np.arange(len(self.skilled))
        return np.append(
            np.arange(len(self.genuine) + min(random, len(self.random))), forged[:skilled]
        )


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    model: int
    units: int
    features: Array
    network: NetworkBatch  # one, trained on all of its case's examples; it takes unscaled features
    genuine: Array  # the logits of its examples, each from the fold that left it out
    forged: Array

    @property
    def validation_loss(self) -> tuple[float, float]:
        """The cross-validated error rate, and the cross-entropy to break ties."""
        margins = np.append(self.genuine, -self.forged)
        return float(np.mean(margins <= 0)), float(np.logaddexp(0, -margins).mean())

    @property
    def threshold(self) -> float:
        """The middle of the widest gap among those that give the fewest cross-validated errors."""
        logits = np.sort(np.append(self.genuine, self.forged))
        cuts = (logits[1:, None] + logits[:-1, None]) / 2
        errors = (self.genuine < cuts).sum(axis=1) + (self.forged >= cuts).sum(axis=1)
        return float(cuts[np.lexsort([-np.diff(logits), errors])[0], 0])

    def scores(self, signatures: Array) -> Array:
        """Above 0 for genuine."""
        logits = self.network.logits(self.network.activations(signatures[:, self.features]))
        return np.asarray(logits[:, 0] - self.threshold)


def best(candidates: Iterable[FittedNetwork], models: Collection[int] = MODELS) -> FittedNetwork:
    return min(
        (each for each in candidates if each.model in models), key=lambda c: c.validation_loss
    )


def feature_sets(examples: WriterExamples, common: Array) -> dict[str, Array]:
    """Variant 2 is there only where there are skilled forgeries."""
    common = common[~np.isnan(examples.rows[:, common]).any(axis=0)]
    own = cores(links(examples.genuine), common)
    forgeries = {VARIANT_1: examples.random[:REGRESSION_FORGERIES], VARIANT_2: examples.skilled}
    return {COMMON: common} | {
        name: select(examples.genuine, rows, own) for name, rows in forgeries.items() if len(rows)
    }


def cross_validate(
    examples: WriterExamples, sets: dict[str, Array], rng: Generator
) -> list[FittedNetwork]:
    """Every model that the examples allow, in every size."""
    common, own = sets[COMMON], len(examples.genuine)
    values = examples.rows[:, common]
    unskilled = values[examples.of_case(1)]
    mean, scale = unskilled.mean(axis=0), unskilled.std(axis=0) + 1e-12
    inputs = (values - mean) / scale

    models = MODELS if len(examples.skilled) else WITHOUT_SKILLED
    designs = list(product(models, range(1, MAX_UNITS + 1)))
    folds = {case: _folds(examples, case, rng) for case in RANDOM_BY_CASE}
    # A design has a network for each fold, and a last one that sees them all.
    plan = [(*MODELS[model], units, fold) for model, units in designs for fold in range(FOLDS + 1)]
    masks = {name: np.isin(common, features) for name, features in sets.items()}
    networks = train_networks(
        inputs,
        genuine=np.arange(len(inputs)) < own,
        seen=np.array([(folds[case] >= 0) & (folds[case] != f) for _, case, _, f in plan]).T,
        features=np.array([masks[name] for name, *_ in plan]).T,
        units=np.array([units for _, _, units, _ in plan]),
        rng=rng,
    )
    logits = networks.logits(networks.activations(inputs))
    weights = networks.hidden[:-1] / scale[:, None, None]
    biases = networks.hidden[-1:] - np.tensordot(mean, weights, 1)

    candidates = []
    for index, (model, units) in enumerate(designs):
        name, case = MODELS[model]
        rows, first = examples.of_case(case), index * (FOLDS + 1)
        unseen, last = logits[rows, first + folds[case][rows]], [first + FOLDS]
        hidden = np.concatenate([weights[..., last][masks[name]], biases[..., last]])
        network = NetworkBatch(hidden, networks.output[:, last])
        candidates.append(
            FittedNetwork(model, units, sets[name], network, unseen[:own], unseen[own:])
        )
    return candidates


def _folds(examples: WriterExamples, case: int, rng: Generator) -> Array:
    """Each row's fold, or -1 outside the case. Both classes are spread over the folds."""
    classes = np.split(examples.of_case(case), [len(examples.genuine)])
    dealt = np.concatenate([rng.permutation(rows) for rows in classes])
    folds = np.full(len(examples.rows), -1)
    folds[dealt] = np.arange(len(dealt)) % FOLDS
    return folds
