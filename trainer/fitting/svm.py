"""The writer-independent SVM on bias-removed i-vectors (the paper's section 3.4)."""

import warnings
from collections.abc import Sequence

import numpy as np
from skl2onnx import to_onnx
from sklearn.svm import SVC

from edge.arrays import Array
from trainer.episodes import Episode


def examples(ivectors: Array, episodes: Sequence[Episode]) -> tuple[Array, Array]:
    """Each probe less the mean of its references, as at a kiosk, and whether it is genuine."""
    offsets = [ivectors[each.probes] - ivectors[each.references].mean(axis=0) for each in episodes]
    return np.concatenate(offsets), np.concatenate([each.genuine for each in episodes])


def fit_svm(offsets: Array, genuine: Array) -> SVC:
    return SVC(kernel="rbf", gamma="scale", class_weight="balanced").fit(offsets, genuine)


def export_svm(svm: SVC) -> bytes:
    """A graph whose last output is (n, 2), with the decision function in column 0."""
    example = svm.support_vectors_[:1].astype(np.float32)
    # skl2onnx reads attributes that scikit-learn has deprecated; pyproject.toml caps its version.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        graph = to_onnx(svm, example, name="svm", options={"zipmap": False}, target_opset=17)
    return bytes(graph.SerializeToString())
