"""The universal background model: a Gaussian mixture with diagonal covariances."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array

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
        powers = np.concatenate([np.ones((len(frames), 1), np.float32), frames, frames**2], axis=1)
        density = self._linear @ powers.T  # (components, n)
        best = density.max(axis=0)
        density -= best
        np.exp(np.maximum(density, LOG_FLOOR, out=density), out=density)
        total = density.sum(axis=0)
        return density @ (powers / total[:, None]), float((best + np.log(total)).sum())

    def statistics(self, frames: Array) -> Statistics:
        moments, _ = self.moments(frames)
        counts, sums = moments[:, :1], moments[:, 1 : 1 + frames.shape[1]]
        return Statistics(counts.ravel(), ((sums - counts * self.means) / self._deviations).ravel())
