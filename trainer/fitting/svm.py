"""The writer-independent SVM on bias-removed i-vectors (the paper's section 3.4)."""

import warnings
from collections.abc import Sequence

import numpy as np
from skl2onnx import to_onnx
from sklearn.svm import SVC

from edge.arrays import Array
from trainer.corpus import Corpus
from trainer.episodes import Episode, spans


def examples(ivectors: Array, episodes: Sequence[Episode]) -> tuple[Array, Array]:
    """Each probe less the mean of its references, as at a kiosk, and whether it is genuine."""
    offsets = [ivectors[each.probes] - ivectors[each.references].mean(axis=0) for each in episodes]
    return np.concatenate(offsets), np.concatenate([each.genuine for each in episodes])


def whole_writers(corpus: Corpus) -> list[Episode]:
    """The paper's examples: all of a writer's signatures, less the mean of the genuine ones."""
    writers = list(spans(corpus))
    # Where a writer has no skilled forgeries, the previous writer's signatures stand in.
    return [
        Episode(index, own, own, forged, forged[:0] if len(forged) else writers[index - 1][0])
        for index, (own, forged) in enumerate(writers)
    ]


def fit_svm(offsets: Array, genuine: Array, cost: float = 1.0, sharpness: float = 1.0) -> SVC:
    gamma = float(sharpness / (offsets.shape[1] * offsets.var()))
    return SVC(C=cost, kernel="rbf", gamma=gamma, class_weight="balanced").fit(offsets, genuine)


def export_svm(svm: SVC) -> bytes:
    """A graph whose last output is (n, 2), with the decision function in column 0."""
    example = svm.support_vectors_[:1].astype(np.float32)
    # skl2onnx reads attributes that scikit-learn has deprecated; pyproject.toml caps its version.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        graph = to_onnx(svm, example, name="svm", options={"zipmap": False}, target_opset=17)
    # They come from a set, whose order would give one model different hashes in different runs.
    graph.opset_import.sort(key=lambda opset: opset.domain)
    return bytes(graph.SerializeToString())
