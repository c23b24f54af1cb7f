"""The combined method's shared scorer, for a customer who has no network of their own."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array, Arrays, from_npz
from edge.features.trajectory import Trajectory
from edge.features.whole import global_features, size_factors
from edge.scoring.scorer import SPREAD_REFERENCES, Evidence, Files, Scorer, ScorerSettings

WHOLE = "whole.npz"
CLOSENESS = "closeness"


class WholeSettings(ScorerSettings, frozen=True):
    spread_references: int = SPREAD_REFERENCES
    # The usual variance is that of ink of size 1, and so holds in any tablet's units.
    variance_by_size: bool = True

    def scorer(self, files: Files) -> "WholeScorer":
        return WholeScorer(self, files)


class WholeScorer(Scorer[Array]):
    """How far a signature's global features lie from the references', in their own spreads."""

    def __init__(self, settings: WholeSettings, files: Files) -> None:
        self._usual_variance = from_npz(files[WHOLE])["variance"]
        self._settings = settings

    def describe(self, trajectory: Trajectory) -> Array:
        return global_features(trajectory)

    def enroll(self, references: Sequence[Array], weights: Array) -> Arrays:
        first = references[: self._settings.spread_references]
        scale = size_factors(np.mean(first, axis=0)) if self._settings.variance_by_size else 1
        variance = (np.var(first, axis=0) + self._usual_variance * scale**2) / 2
        return {"usual": weights @ references, "variance": variance + 1e-12}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        squares = (probe - template["usual"]) ** 2 / template["variance"]
        return {CLOSENESS: -float(np.nanmean(np.log1p(squares)))}
