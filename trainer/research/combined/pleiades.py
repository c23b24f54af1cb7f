"""Correlation pleiades: of the features that vary together, keep one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from edge.arrays import Array

SIGNIFICANCE = 0.01
COMMON_SHARE = 0.25


def links(genuine: Array) -> Array:
    """Which pairs of columns are significantly correlated. Constant and absent ones never are."""
    freedom = len(genuine) - 2
    with np.errstate(invalid="ignore", divide="ignore"):
        r = np.corrcoef(genuine, rowvar=False)
        p_values = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r**2)))
    return np.asarray((p_values < SIGNIFICANCE) & ~np.eye(len(r), dtype=bool))


def cores(linked: Array, features: Array) -> Array:
    """Keep the feature with the most links, drop its pleiad, and repeat with the rest."""
    kept = []
    while len(features):
        core = features[linked[np.ix_(features, features)].sum(axis=1).argmax()]
        kept.append(core)
        features = features[~linked[core, features] & (features != core)]
    return np.sort(np.array(kept, np.intp))


def common_features(writers: Sequence[Array]) -> Array:
    """The common set, from each writer's genuine (signatures, features)."""
    share = np.mean([links(genuine) for genuine in writers if len(genuine) > 2], axis=0)
    present = ~np.isnan(np.concatenate(writers)).all(axis=0)
    return cores(share > COMMON_SHARE, np.flatnonzero(present))
