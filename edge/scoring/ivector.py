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
from edge.scoring.scorer import Evidence, Files
from edge.scoring.total_variability import TotalVariability
from edge.scoring.ubm import Ubm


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
        mean = np.mean(references, axis=0)
        return {"mean": mean, "direction": unit(mean @ self._wccn)}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        return {
            "cosine": float(unit(probe @ self._wccn) @ template["direction"]),
            "svm": float(self._svm((probe - template["mean"])[None])[0, 0]),
        }
