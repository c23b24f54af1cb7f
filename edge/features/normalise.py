"""Put each feature of one signature on a standard scale."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edge.arrays import Array


def standardise(features: Array) -> Array:
    """Zero mean and unit variance in each column of (n, d)."""
    centred = features - np.add.reduce(features) / len(features)
    variances = np.vecdot(centred.T, centred.T) / len(features)
    return np.asarray(centred / np.sqrt(variances + 1e-12))


def warp(features: Array, window: int) -> Array:
    """Feature warping: each value of (n, d) becomes the normal quantile of its rank in a window.

    The window is centred, and cut short at the signature's ends. Ties share their mean rank.
    """
    samples, width = features.shape
    reach = window // 2
    padded = np.full((samples + 2 * reach, width), np.nan, np.float32)
    # Rounding makes values that differ only by arithmetic noise tie on every processor.
    padded[reach : reach + samples] = np.rint(features * 1e5)
    # One long row per shift lets numpy compare and add whole rows at once.
    shifted = as_strided(padded, (2 * reach + 1, samples * width), padded.strides)
    below = (shifted < shifted[reach]).view(np.int8)
    above = (shifted > shifted[reach]).view(np.int8)
    balance = (below - above).sum(axis=0, dtype=np.int8).reshape(samples, width)
    index = np.arange(samples)
    others = np.minimum(index, reach) + np.minimum(index[::-1], reach)
    quantiles = _quantiles(2 * reach)
    return np.asarray(quantiles.take(balance + (others * quantiles.shape[1] + others)[:, None]))


@cache
def _quantiles(most_others: int) -> Array:
    """Indexed by the number of other values in the window, and by twice the rank among them."""
    table = np.zeros((most_others + 1, 2 * most_others + 1), np.float32)
    quantile = NormalDist().inv_cdf
    for others in range(most_others + 1):
        ranks = range(2 * others + 1)
        table[others, ranks] = [quantile((rank + 1) / (2 * others + 2)) for rank in ranks]
    return table
