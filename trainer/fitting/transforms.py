"""Fit the transform that comes before the cosine: none, NAP, WCCN or LDA."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array, Arrays
from edge.scoring.compensation import wccn, within_covariance
from edge.scoring.ivector import IVectorSettings


def fit_transform(writers: Sequence[Array], settings: IVectorSettings) -> Arrays:
    """From each writer's genuine (signatures, rank) i-vectors."""
    within = within_covariance(writers)
    if settings.transform == "none":
        return {"transform": np.eye(len(within), dtype=np.float32)}
    if settings.transform == "lda":
        return {"transform": lda(writers, settings.shrinkage)}
    arrays = {"transform": settings.compensation(within)}
    if settings.per_writer:
        arrays |= {"within": within.astype(np.float32), "writers": np.array(len(writers))}
    return arrays


def lda(writers: Sequence[Array], shrinkage: float) -> Array:
    """The directions, one fewer than the writers, in which they differ most after WCCN."""
    whitening = wccn(within_covariance(writers), shrinkage)
    means = np.array([vectors.mean(axis=0) for vectors in writers]) @ whitening
    directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False).Vh
    return np.asarray(whitening @ directions[: len(writers) - 1].T)
