"""The i-vector method of Zeinali and BabaAli (2018), with both of its back ends."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from edge.arrays import Array, Arrays, from_npz, unit
from edge.features.local import local_features
from edge.features.normalise import standardise, warp
from edge.features.trajectory import Trajectory
from edge.scoring.compensation import nap, wccn, within_covariance
from edge.scoring.graph import Graph
from edge.scoring.scorer import (
    SPREAD_POWER,
    SPREAD_REFERENCES,
    Evidence,
    Files,
    Scorer,
    ScorerSettings,
    Share,
    mean_of_others,
    mismatch,
)
from edge.scoring.total_variability import TotalVariability
from edge.scoring.ubm import Ubm

SCORES = ("cosine", "svm")
MEASURES = ("style_angle", "style_margin")


class IVectorSettings(ScorerSettings, frozen=True):
    normalisation: Literal["warping", "mvn"] = "warping"
    warp_window: Annotated[int, Meta(ge=3, le=127)] = 31  # samples
    unit_length: bool = True
    transform: Literal["none", "nap", "wccn", "lda"] = "wccn"  # before the cosine
    per_writer: bool = False  # refit the transform with each writer's references
    shrinkage: Annotated[float, Meta(ge=0.001, le=1)] = 0.5  # of WCCN and LDA
    nap_directions: Annotated[int, Meta(ge=1)] = 10
    svm: bool = True
    spread_references: Annotated[int, Meta(ge=2)] = SPREAD_REFERENCES
    spread_power: Share = SPREAD_POWER

    def __post_init__(self) -> None:
        if self.per_writer and self.transform not in ("nap", "wccn"):
            raise ValueError("only the transforms nap and wccn have a per-writer form")

    def scorer(self, files: Files) -> "IVectorScorer":
        return IVectorScorer(self, files)

    def compensation(self, within: Array) -> Array:
        """The NAP or WCCN matrix for a within-writer covariance."""
        if self.transform == "nap":
            return nap(within, self.nap_directions)
        return wccn(within, self.shrinkage)

    def scaled(self, ivectors: Array) -> Array:
        return unit(ivectors) if self.unit_length else ivectors


def frames(trajectory: Trajectory, settings: IVectorSettings) -> Array:
    """The (n, features) that the UBM models."""
    if settings.normalisation == "mvn":
        return standardise(local_features(trajectory))
    return warp(local_features(trajectory), settings.warp_window)


class IVectorScorer(Scorer[Array]):
    evidence_by_reason: ClassVar = {"different handwriting style": MEASURES}

    def __init__(self, settings: IVectorSettings, files: Files) -> None:
        self._settings = settings
        self._ubm = Ubm(**from_npz(files["ubm.npz"]))
        self._variability = TotalVariability(**from_npz(files["t_matrix.npz"]))
        self._shared = from_npz(files[f"{settings.transform}.npz"])
        self._svm = Graph(files["svm.onnx"]) if settings.svm else None

    def describe(self, trajectory: Trajectory) -> Array:
        statistics = self._ubm.statistics(frames(trajectory, self._settings))
        return self._settings.scaled(self._variability.ivector(statistics))

    def enroll(self, references: Sequence[Array]) -> Arrays:
        first = np.array(references[: self._settings.spread_references])
        others = mean_of_others(first)
        spread = _distances(self._scores(self._shared["transform"], others, first)).mean(axis=1)
        template = {"mean": np.mean(references, axis=0), "spread": spread}
        if self._settings.per_writer:
            # The writer joins the training writers as one more (section 6.3).
            writers, own = self._shared["writers"], within_covariance([np.array(references)])
            within = (writers * self._shared["within"] + own) / (writers + 1)
            template["transform"] = self._settings.compensation(within)
        return template

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        transform = template.get("transform", self._shared["transform"])
        scores = self._scores(transform, template["mean"][None], probe[None])[:, 0]
        mismatches = mismatch(_distances(scores), template["spread"], self._settings.spread_power)
        evidence = dict(zip(SCORES, scores.tolist(), strict=False))
        return evidence | dict(zip(MEASURES, mismatches.tolist(), strict=False))

    def _scores(self, transform: Array, means: Array, probes: Array) -> Array:
        """A row for each of SCORES that is switched on, for (n, rank) pairs."""
        cosine = np.vecdot(unit(means @ transform), unit(probes @ transform))
        return np.array([cosine, self._svm(probes - means)[:, 0]] if self._svm else [cosine])


def _distances(scores: Array) -> Array:
    """SCORES as MEASURES, which grow with the difference."""
    return np.concatenate([np.log(1.001 - scores[:1]), -scores[1:]])
