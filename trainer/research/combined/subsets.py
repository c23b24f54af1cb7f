"""Best subsets of regressors by Mallows' Cp, with the search of Hocking, Leslie and LaMotte."""

from itertools import combinations

import numpy as np

from edge.arrays import Array

SIZES = range(3, 10)  # those of the paper's Table 2
RIDGE = 1e-9  # for features that repeat each other exactly


class Regression:
    """Least squares of (n,) targets on (n, k) values and a constant, where n > k + 1."""

    def __init__(self, values: Array, targets: Array) -> None:
        self.samples, self.width = values.shape
        scaled, centred = (values - values.mean(0)) / values.std(0), targets - targets.mean()
        self._inverse = np.linalg.inv(scaled.T @ scaled + RIDGE * np.eye(self.width))
        self._slopes = self._inverse @ scaled.T @ centred
        self.residual = float(((centred - scaled @ self._slopes) ** 2).sum()) + RIDGE

    def losses(self, dropped: Array) -> Array:
        """How much the residual sum of squares grows without each row of (sets, r) columns."""
        slopes = self._slopes[dropped]
        blocks = self._inverse[dropped[:, :, None], dropped[:, None, :]]
        return np.asarray(np.vecdot(slopes, np.linalg.solve(blocks, slopes[..., None])[..., 0]))

    def cp(self, size: int, loss: float) -> float:
        """Equation 1, in which p counts the constant too."""
        variance = self.residual / (self.samples - self.width - 1)
        return float((self.residual + loss) / variance - (self.samples - 2 * (size + 1)))


def best_subset(regression: Regression, size: int) -> tuple[Array, float]:
    """The `size` columns that fit best, and the loss from dropping the others.

    Dropping a set loses at least as much as dropping any part of it. So sets are tried in the
    order of their dearest column, until that column alone loses more than the best set so far
    (Hocking and Leslie), and a set is passed over if one of its pairs does (LaMotte and Hocking).
    """
    columns = np.arange(regression.width)
    singles = regression.losses(columns[:, None])
    pairs, upper = np.zeros((len(columns), len(columns))), np.triu_indices(len(columns), 1)
    pairs[upper] = regression.losses(np.column_stack(upper))
    order, count = singles.argsort(), len(columns) - size
    best, least = order[:count], np.inf
    for stage in range(count - 1, len(columns)):
        if singles[order[stage]] >= least:
            break
        sets = np.array(
            [(*cheaper, order[stage]) for cheaper in combinations(order[:stage], count - 1)]
        )
        sets = sets[pairs[sets[:, :, None], sets[:, None, :]].max(axis=(1, 2)) < least]
        if (losses := regression.losses(sets)).min(initial=np.inf) < least:
            best, least = sets[losses.argmin()], losses.min()
    return np.setdiff1d(columns, best), float(least)


def select(genuine: Array, forged: Array, features: Array) -> Array:
    """Of the best subsets of `features`, one for each size, that whose Cp is closest to p."""
    values = np.concatenate([genuine, forged])[:, features]
    targets = (np.arange(len(values)) < len(genuine)).astype(float)
    varying = np.flatnonzero(np.ptp(values, axis=0) > 0)
    # The full regression must leave a residual, so the least telling features make room.
    telling = np.abs(np.corrcoef(targets, values[:, varying], rowvar=False)[0, 1:])
    usable = np.sort(varying[np.argsort(-telling)[: len(values) - 3]])
    regression = Regression(values[:, usable], targets)
    # The full set is no contender, since its Cp equals p whatever the data.
    subsets = [best_subset(regression, size) for size in SIZES if size < len(usable)]
    if not subsets:
        return np.asarray(features[usable])
    gaps = [abs(regression.cp(len(kept), loss) - len(kept) - 1) for kept, loss in subsets]
    return np.asarray(features[usable[subsets[np.argmin(gaps)][0]]])
