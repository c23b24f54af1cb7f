"""Fit the T-matrix by expectation-maximisation (the paper's equations 10 to 13)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs, solve

from edge.arrays import Array
from edge.scoring.total_variability import TotalVariability

BLOCK_SIGNATURES = 128


@dataclass
class Expectations:
    """Sums over signatures, so those of two parts of a corpus add up."""

    first: Array  # (components * features, rank): offsets times E[w]
    second: Array  # (components, triangle): counts times E[ww']
    log_likelihood: float  # less the terms that do not depend on T

    def __add__(self, other: "Expectations") -> "Expectations":
        return Expectations(
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
        )


def initial(components: int, features: int, rank: int, seed: int) -> TotalVariability:
    matrix = np.random.default_rng(seed).normal(
        0, 0.3 / np.sqrt(rank), (components, features, rank)
    )
    return TotalVariability(matrix.astype(np.float32))


def e_step(model: TotalVariability, counts: Array, offsets: Array) -> Expectations:
    """From (signatures, components) counts and (signatures, components * features) offsets."""
    blocks = (slice(at, at + BLOCK_SIGNATURES) for at in range(0, len(counts), BLOCK_SIGNATURES))
    parts = (_expect(model, counts[block], offsets[block]) for block in blocks)
    return sum(parts, start=next(parts))


def _expect(model: TotalVariability, counts: Array, offsets: Array) -> Expectations:
    precisions, projections = model.precision(counts), model.project(offsets)
    factorise, invert = get_lapack_funcs(("potrf", "trtri"), [precisions])
    means = np.empty_like(projections)
    moments = np.empty((len(counts), len(model.upper[0])), precisions.dtype)
    triangle = np.ravel_multi_index(model.upper, precisions.shape[1:])
    log_determinant = 0.0
    for row, precision in enumerate(precisions):
        # The transpose is the same matrix, in the column order that LAPACK works on in place.
        root, _ = invert(
            factorise(precision.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True
        )
        covariance = root.T @ root
        means[row] = covariance @ projections[row]
        moments[row] = (covariance + means[row, :, None] * means[row]).take(triangle)
        log_determinant += 2 * np.log(root.diagonal()).sum()
    log_likelihood = 0.5 * float(log_determinant + np.vdot(means, projections))
    return Expectations(offsets.T @ means, counts.T @ moments, log_likelihood)


def m_step(model: TotalVariability, expectations: Expectations) -> TotalVariability:
    ridge = 1e-4 * np.eye(model.rank, dtype=model.matrix.dtype)  # for a component that saw nothing
    blocks = zip(expectations.first.reshape(model.matrix.shape), expectations.second, strict=True)
    solved = [
        solve(model.unpack(second) + ridge, first.T, assume_a="pos").T for first, second in blocks
    ]
    return TotalVariability(np.stack(solved))
