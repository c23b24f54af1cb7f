"""Weigh many kinds of evidence into one log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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

    @cached_property
    def needs(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _terms(self) -> list[tuple[str, float, float, float]]:
        # For twenty numbers, Python's own arithmetic is faster than numpy's.
        columns = (each.tolist() for each in (self.weights, self.usual, self.least))
        return [*zip(self.names, *columns, strict=True)]

    def contributions(self, evidence: Evidence) -> list[float]:
        """What each kind of evidence adds to `usual_score`. NaN stays NaN."""
        return [
            weight * ((least if evidence[name] < least else evidence[name]) - usual)
            for name, weight, usual, least in self._terms
        ]

    def score(self, evidence: Evidence) -> float:
        return self.usual_score + sum(self.contributions(evidence))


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
        return next(rule for rule in self.rules if evidence.keys() >= rule.needs)
