"""The i-vector method of Zeinali and BabaAli (2018), with both of its back ends."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array, Arrays, from_npz, unit
from edge.features.local import local_features
from edge.features.normalise import warp
from edge.features.trace import Trace
from edge.scoring.graph import Graph
from edge.scoring.scorer import SPREAD_REFERENCES, Evidence, Files, mismatch
from edge.scoring.total_variability import TotalVariability
from edge.scoring.ubm import Ubm

MEASURES = ("style_angle", "style_margin")


class IVectorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    warp_window: Annotated[int, Meta(ge=3, le=127)] = 31  # samples


def frames(trace: Trace, settings: IVectorSettings) -> Array:
    """The (n, features) that the UBM models."""
    return warp(local_features(trace), settings.warp_window)


class IVectorScorer:
    def __init__(self, settings: IVectorSettings, files: Files) -> None:
        self._settings = settings
        self._ubm = Ubm(**from_npz(files["ubm.npz"]))
        self._variability = TotalVariability(**from_npz(files["t_matrix.npz"]))
        self._wccn = from_npz(files["wccn.npz"])["transform"]
        self._svm = Graph(files["svm.onnx"])

    def describe(self, trace: Trace) -> Array:
        statistics = self._ubm.statistics(frames(trace, self._settings))
        return unit(self._variability.ivector(statistics))

    def enroll(self, references: Sequence[Array]) -> Arrays:
        first = np.array(references[:SPREAD_REFERENCES])
        others = (first.sum(axis=0) - first) / (len(first) - 1)
        spread = _distances(*self._back_ends(others, first)).mean(axis=1)
        return {"mean": np.mean(references, axis=0), "spread": spread}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        cosine, svm = self._back_ends(template["mean"][None], probe[None])
        mismatches = mismatch(_distances(cosine, svm)[:, 0], template["spread"])
        scores = {"cosine": float(cosine[0]), "svm": float(svm[0])}
        return scores | dict(zip(MEASURES, mismatches.tolist(), strict=True))

    def _back_ends(self, means: Array, probes: Array) -> tuple[Array, Array]:
        """The cosine after WCCN and the SVM's decision, for (n, rank) pairs."""
        cosine = np.vecdot(unit(means @ self._wccn), unit(probes @ self._wccn))
        return cosine, self._svm(probes - means)[:, 0]


def _distances(cosine: Array, svm: Array) -> Array:
    """The two scores as MEASURES, which grow with the difference."""
    return np.array([np.log(1.001 - cosine), -svm])
