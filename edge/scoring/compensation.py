"""Transforms that damp the variation among one writer's i-vectors (the paper's section 2.6)."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array


def within_covariance(writers: Sequence[Array]) -> Array:
    """Equation 14, from each writer's (signatures, rank) i-vectors."""
    return np.asarray(sum(np.cov(each, rowvar=False, bias=True) for each in writers) / len(writers))


def wccn(within: Array, shrinkage: float) -> Array:
    """B of equation 15. Few signatures cannot fill the covariance, so it is shrunk to a sphere."""
    sphere = np.diag(within).mean() * np.eye(len(within))
    shrunk = (1 - shrinkage) * within + shrinkage * sphere
    return np.linalg.cholesky(np.linalg.inv(shrunk)).astype(np.float32)


def nap(within: Array, directions: int) -> Array:
    """P of equation 16, which removes the directions in which a writer varies most."""
    nuisance = np.linalg.eigh(within).eigenvectors[:, -directions:]
    return np.asarray(np.eye(len(within)) - nuisance @ nuisance.T, np.float32)
