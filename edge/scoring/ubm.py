"""The universal background model: a Gaussian mixture with diagonal covariances."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, total

# Components this far below the best count for nothing, and their subnormal posteriors are slow.
LOG_FLOOR = np.float32(-50)


class Statistics(NamedTuple):
    """Baum-Welch statistics of one signature (the paper's equations 2 and 3)."""

    counts: Array  # (components,)
    offsets: Array  # (components * features,), from the means, in standard deviations


class Ubm:
    """Made from (components,) weights and (components, features) means and variances."""

    def __init__(self, weights: Array, means: Array, variances: Array) -> None:
        self.weights, self.means, self.variances = weights, means, variances
        self._deviations = np.sqrt(variances)
        # A log density is linear in (1, x, x squared), so one product scores every component.
        constant = np.log(weights) - 0.5 * (
            np.log(2 * np.pi * variances) + means**2 / variances
        ).sum(1)
        self._linear = np.column_stack([constant, means / variances, -0.5 / variances]).astype(
            np.float32
        )

    def moments(self, frames: Array) -> tuple[Array, float]:
        """Posterior-weighted sums of (1, x, x squared) per component, and the log-likelihood."""
        moments, best, sums = self._accumulate(frames)
        return moments, total(best + np.log(sums))

    def statistics(self, frames: Array) -> Statistics:
        moments, _, _ = self._accumulate(frames)
        counts, sums = moments[:, :1], moments[:, 1 : 1 + frames.shape[1]]
        return Statistics(counts.ravel(), ((sums - counts * self.means) / self._deviations).ravel())

    def _accumulate(self, frames: Array) -> tuple[Array, Array, Array]:
        """The moments, each frame's best log density, and its densities' sum relative to that."""
        count, width = frames.shape
        powers = np.empty((2 * width + 1, count), np.float32)
        powers[0], powers[1 : 1 + width] = 1, frames.T
        np.square(powers[1 : 1 + width], out=powers[1 + width :])
        density = self._linear.dot(powers)  # (components, n)
        best = np.maximum.reduce(density)
        density -= best
        np.exp(np.maximum(density, LOG_FLOOR, out=density), out=density)
        sums = np.add.reduce(density)
        return density.dot((powers / sums).T), best, sums
