"""The combined method's shared scorer, for a customer who has no network of their own."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from edge.arrays import Array, Arrays, from_npz
from edge.scoring.scorer import SPREAD_REFERENCES, Evidence, Files

WHOLE = "whole.npz"
CLOSENESS = "closeness"


class WholeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class WholeScorer:
    """How far a signature's global features lie from the references', in their own spreads."""

    def __init__(self, settings: WholeSettings, files: Files) -> None:
        self._usual_variance = from_npz(files[WHOLE])["variance"]

    def enroll(self, references: Sequence[Array]) -> Arrays:
        variance = (np.var(references[:SPREAD_REFERENCES], axis=0) + self._usual_variance) / 2
        return {"usual": np.mean(references, axis=0), "variance": variance + 1e-12}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        squares = (probe - template["usual"]) ** 2 / template["variance"]
        return {CLOSENESS: -float(np.nanmean(np.log1p(squares)))}
