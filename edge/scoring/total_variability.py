"""The total-variability model, which turns Baum-Welch statistics into an i-vector."""

import numpy as np

from edge.arrays import Array, total
from edge.scoring.ubm import Statistics


class TotalVariability:
    """Made from T, (components, features, rank), with rows divided by the UBM's deviations."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.rank = matrix.shape[2]
        self._rows = matrix.reshape(-1, self.rank)
        # Each component's T'T is symmetric. Keeping half of it halves the memory that is read.
        self.upper = np.triu_indices(self.rank)
        self._products = np.stack([(block.T @ block)[self.upper] for block in matrix])
        self._mirror = np.empty((self.rank, self.rank), np.intp)
        self._mirror[self.upper] = self._mirror.T[self.upper] = np.arange(len(self.upper[0]))
        self._prior = np.eye(self.rank, dtype=matrix.dtype)[self.upper]

    def unpack(self, halves: Array) -> Array:
        """Symmetric (..., rank, rank) matrices from their upper triangles."""
        return np.asarray(halves.take(self._mirror, axis=-1))

    def precision(self, counts: Array) -> Array:
        """The inverse of equation 10, for (..., components) counts."""
        return self.unpack(counts @ self._products + self._prior)

    def project(self, offsets: Array) -> Array:
        """The sum in equation 11, for (..., components * features) offsets."""
        return np.asarray(offsets @ self._rows)

    def ivector(self, statistics: Statistics) -> Array:
        return np.linalg.solve(self.precision(statistics.counts), self.project(statistics.offsets))


class QuickVariability:
    """Extracts i-vectors as if every signature used the components in the UBM's proportions.

    The precision then depends on the number of frames alone, so one eigendecomposition replaces
    a linear system for each signature.
    """

    def __init__(self, model: TotalVariability, weights: Array) -> None:
        values, self._axes = np.linalg.eigh(model.precision(weights))
        self._per_frame = values - 1  # less the prior
        self._rows = model.matrix.reshape(-1, model.rank) @ self._axes

    def ivector(self, statistics: Statistics) -> Array:
        precisions = 1 + total(statistics.counts) * self._per_frame
        return np.asarray(self._axes.dot(statistics.offsets.dot(self._rows) / precisions))
