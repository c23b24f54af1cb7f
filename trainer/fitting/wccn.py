"""Within-class covariance normalisation (the paper's equations 14 and 15)."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array


def fit_wccn(writers: Sequence[Array], shrinkage: float) -> Array:
    """B, from each writer's genuine (signatures, rank) i-vectors.

    A small corpus cannot fill a rank x rank covariance, so it is shrunk towards a sphere.
    """
    within = sum(np.cov(vectors, rowvar=False, bias=True) for vectors in writers) / len(writers)
    sphere = np.diag(within).mean() * np.eye(writers[0].shape[1])
    shrunk = (1 - shrinkage) * within + shrinkage * sphere
    return np.linalg.cholesky(np.linalg.inv(shrunk)).astype(np.float32)
