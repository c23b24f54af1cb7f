"""Weigh many kinds of evidence into one log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, from_npz
from edge.scoring.scorer import Evidence


@dataclass(frozen=True, eq=False)
class Weighing:
    """A linear rule. Each array has an entry for each kind of evidence."""

    names: Sequence[str]
    usual_score: float
    weights: Array
    usual: Array  # the median for genuine signatures
    least: Array  # a floor, so that no single kind can outweigh the rest in a signer's favour

    def contributions(self, evidence: Evidence) -> Array:
        values = np.maximum([evidence[name] for name in self.names], self.least)
        return np.asarray(self.weights * (values - self.usual))

    def score(self, evidence: Evidence) -> float:
        return self.usual_score + float(self.contributions(evidence).sum())


class Fusion:
    """Rules in order of preference. The first whose evidence is all at hand applies."""

    def __init__(self, file: bytes) -> None:
        arrays = from_npz(file)
        self.rules = [
            Weighing(
                arrays[f"names_{index}"].tolist(), float(usual_score), *arrays[f"rule_{index}"]
            )
            for index, usual_score in enumerate(arrays["usual_scores"])
        ]

    def rule(self, evidence: Evidence) -> Weighing:
        return next(rule for rule in self.rules if all(name in evidence for name in rule.names))
