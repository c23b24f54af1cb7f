"""Fit the universal background model by expectation-maximisation."""

from collections.abc import Iterable

import numpy as np
from sklearn.cluster import kmeans_plusplus

from edge.arrays import Array
from edge.scoring.ubm import Ubm

MIN_VARIANCE = 0.01  # features are on a unit scale
BLOCK_FRAMES = 1024  # small enough to stay in the processor's cache


def initial(frames: Array, components: int, seed: int) -> Ubm:
    """Equal components, spread over a sample of (n, features) frames."""
    means, _ = kmeans_plusplus(frames, components, random_state=seed, n_local_trials=1)
    variances = np.tile(np.maximum(frames.var(axis=0), MIN_VARIANCE), (components, 1))
    return Ubm(np.full(components, 1 / components, np.float32), means, variances)


def e_step(ubm: Ubm, frames: Array) -> tuple[Array, float]:
    """Moments and log-likelihood. Both add up over parts of a corpus."""
    starts = range(0, len(frames), BLOCK_FRAMES)
    return add(ubm.moments(frames[start : start + BLOCK_FRAMES]) for start in starts)


def add(parts: Iterable[tuple[Array, float]]) -> tuple[Array, float]:
    moments, log_likelihoods = zip(*parts, strict=True)
    return np.array(moments, np.float64).sum(axis=0), sum(log_likelihoods)


def m_step(moments: Array) -> Ubm:
    counts = moments[:, :1] + 1e-6
    means, squares = np.split(moments[:, 1:] / counts, 2, axis=1)
    variances = np.maximum(squares - means**2, MIN_VARIANCE)
    weights = counts.ravel() / counts.sum()
    return Ubm(*(array.astype(np.float32) for array in (weights, means, variances)))
