"""The i-vector method of Zeinali and BabaAli (2018), with both of its back ends."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from edge.arrays import Array, Arrays, from_npz, unit
from edge.features.local import local_features
from edge.features.motion import MOVEMENT, SOFTENING, motion_channels
from edge.features.normalise import standardise, warp
from edge.features.trajectory import Trajectory
from edge.scoring.compensation import nap, wccn, within_covariance
from edge.scoring.graph import Graph
from edge.scoring.scorer import (
    SPREAD_POWER,
    SPREAD_REFERENCES,
    Evidence,
    Files,
    Positive,
    Scorer,
    ScorerSettings,
    Share,
    mean_of_others,
)
from edge.scoring.total_variability import QuickVariability, TotalVariability
from edge.scoring.ubm import Ubm

SCORES = ("cosine", "svm")
MEASURES = ("style_angle", "style_margin")


class IVectorSettings(ScorerSettings, frozen=True):
    # The paper's local features, or the alignment's channels, which are standardised already.
    features: Literal["local", "motion"] = "local"
    softening: Positive = SOFTENING  # of the motion channels
    frame_step: Annotated[int, Meta(ge=1, le=4)] = 1  # samples
    normalisation: Literal["warping", "mvn"] = "warping"
    warp_window: Annotated[int, Meta(ge=3, le=127)] = 31  # samples
    quick: bool = False  # an approximate i-vector, which needs no linear system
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

    @property
    def framing(self) -> tuple[object, ...]:
        """All that `frames` depends on."""
        return self.features, self.softening, self.frame_step, self.normalisation, self.warp_window

    def scorer(self, files: Files) -> "IVectorScorer":
        return IVectorScorer(self, files)

    def compensation(self, within: Array) -> Array:
        """The NAP or WCCN matrix for a within-writer covariance."""
        if self.transform == "nap":
            return nap(within, self.nap_directions)
        return wccn(within, self.shrinkage)

    def extractor(self, matrix: Array, weights: Array) -> TotalVariability | QuickVariability:
        """What makes i-vectors, from the T-matrix and the UBM's weights."""
        exact = TotalVariability(matrix)
        return QuickVariability(exact, weights) if self.quick else exact

    def scaled(self, ivectors: Array) -> Array:
        return unit(ivectors) if self.unit_length else ivectors


def frames(trajectory: Trajectory, settings: IVectorSettings) -> Array:
    """The (n, features) that the UBM models."""
    if settings.features == "motion":
        features = trajectory.once(motion_channels, settings.softening)[:, MOVEMENT]
    elif settings.normalisation == "mvn":
        features = standardise(local_features(trajectory))
    else:
        features = warp(local_features(trajectory), settings.warp_window)
    return features[:: settings.frame_step]


class IVectorScorer(Scorer[Array]):
    evidence_by_reason: ClassVar = {"different handwriting style": MEASURES}

    def __init__(self, settings: IVectorSettings, files: Files) -> None:
        self._settings = settings
        self._ubm = Ubm(**from_npz(files["ubm.npz"]))
        self._variability = settings.extractor(
            from_npz(files["t_matrix.npz"])["matrix"], self._ubm.weights
        )
        self._shared = from_npz(files[f"{settings.transform}.npz"])
        self._svm = Graph(files["svm.onnx"]) if settings.svm else None

    def describe(self, trajectory: Trajectory) -> Array:
        statistics = self._ubm.statistics(frames(trajectory, self._settings))
        return self._settings.scaled(self._variability.ivector(statistics))

    def enroll(self, references: Sequence[Array], weights: Array) -> Arrays:
        first = np.array(references[: self._settings.spread_references])
        transform, others = self._shared["transform"], mean_of_others(first)
        scores = (self._scores(transform, *pair) for pair in zip(others, first, strict=True))
        spread = np.mean([*map(_distances, scores)], axis=0)
        template = {"mean": weights @ references, "spread": spread}
        if self._settings.per_writer:
            # The writer joins the training writers as one more (section 6.3).
            writers, own = self._shared["writers"], within_covariance([np.array(references)])
            within = (writers * self._shared["within"] + own) / (writers + 1)
            template["transform"] = self._settings.compensation(within)
        return template

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        transform = template.get("transform", self._shared["transform"])
        scores = self._scores(transform, template["mean"], probe)
        evidence = dict(zip(SCORES, scores, strict=False))
        spreads = template["spread"].tolist()
        for name, distance, spread in zip(MEASURES, _distances(scores), spreads, strict=False):
            evidence[name] = distance - self._settings.spread_power * spread
        return evidence

    def _scores(self, transform: Array, mean: Array, probe: Array) -> list[float]:
        """Each of SCORES that is switched on."""
        pair = np.array([mean, probe]).dot(transform)
        (first, both), (_, second) = pair.dot(pair.T).tolist()
        cosine = both / math.sqrt(first * second + 1e-40)
        return [cosine, self._svm((probe - mean)[None]).item(0)] if self._svm else [cosine]


def _distances(scores: list[float]) -> list[float]:
    """SCORES as MEASURES, which grow with the difference."""
    cosine, *margin = scores
    return [math.log(1.001 - cosine), *(-each for each in margin)]
