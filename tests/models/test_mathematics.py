"""The fast forms against the paper's equations, written out as plainly as possible."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm, rankdata

from edge.features.local import derivative, local_features
from edge.features.normalise import warp
from edge.features.trajectory import Trajectory
from edge.scoring.compensation import wccn, within_covariance
from edge.scoring.dtw import distances
from edge.scoring.graph import Graph
from edge.scoring.total_variability import QuickVariability, TotalVariability
from edge.scoring.ubm import Statistics, Ubm
from trainer.fitting import total_variability, ubm
from trainer.fitting.dtw import export_dtw

seeds = st.integers(0, 2**32 - 1)
COMPONENTS, FEATURES, RANK = 5, 3, 4


def random_models(rng):
    shape = (COMPONENTS, FEATURES)
    parts = rng.dirichlet([3] * COMPONENTS), rng.normal(size=shape), rng.uniform(0.3, 2, shape)
    matrix = rng.normal(0, 0.5, (*shape, RANK)).astype(np.float32)
    return Ubm(*(part.astype(np.float32) for part in parts)), TotalVariability(matrix)


def random_ink(rng, signatures):
    return [
        rng.normal(rng.normal(size=FEATURES), 1, (rng.integers(5, 60), FEATURES)).astype(np.float32)
        for _ in range(signatures)
    ]


def naive_statistics(mixture, frames):
    """Equations 2 to 4."""
    components = list(zip(mixture.weights, mixture.means, mixture.variances, strict=True))
    joint = np.array([w * multivariate_normal(m, np.diag(v)).pdf(frames) for w, m, v in components])
    posteriors = joint / joint.sum(axis=0)
    first = [gamma @ (frames - mean) for gamma, mean in zip(posteriors, mixture.means, strict=True)]
    return posteriors.sum(axis=1), np.array(first)


def naive_posterior(mixture, model, zeroth, first):
    """Equations 10 and 11."""
    precision, projection = np.eye(RANK), np.zeros(RANK)
    for c in range(COMPONENTS):
        t = model.matrix[c] * np.sqrt(mixture.variances[c])[:, None]
        inverse = np.linalg.inv(np.diag(mixture.variances[c]))
        precision += zeroth[c] * t.T @ inverse @ t
        projection += t.T @ inverse @ first[c]
    covariance = np.linalg.inv(precision)
    return covariance @ projection, covariance


def stacked_statistics(mixture, ink):
    return map(np.stack, zip(*map(mixture.statistics, ink), strict=True))


@given(seeds)
def test_statistics_and_ivector_follow_the_equations(seed):
    rng = np.random.default_rng(seed)
    (mixture, model), [frames] = random_models(rng), random_ink(rng, 1)
    zeroth, first = naive_statistics(mixture, frames)
    statistics = mixture.statistics(frames)
    assert_allclose(statistics.counts, zeroth, atol=1e-3)
    assert_allclose(statistics.offsets, (first / np.sqrt(mixture.variances)).ravel(), atol=2e-3)
    mean, _ = naive_posterior(mixture, model, zeroth, first)
    assert_allclose(model.ivector(statistics), mean, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_t_matrix_step_follows_equation_13(seed):
    rng = np.random.default_rng(seed)
    (mixture, model), ink = random_models(rng), random_ink(rng, 140)  # more than one block
    left, right = np.zeros(model.matrix.shape), np.zeros((COMPONENTS, RANK, RANK))
    for frames in ink:
        zeroth, first = naive_statistics(mixture, frames)
        mean, covariance = naive_posterior(mixture, model, zeroth, first)
        for c in range(COMPONENTS):
            left[c] += np.outer(first[c], mean)
            right[c] += zeroth[c] * (covariance + np.outer(mean, mean))
    expectations = total_variability.e_step(model, *stacked_statistics(mixture, ink))
    fitted = total_variability.m_step(model, expectations).matrix
    assert_allclose(
        fitted * np.sqrt(mixture.variances)[:, :, None], left @ np.linalg.inv(right), atol=1e-3
    )


@pytest.mark.parametrize("seed", range(5))
def test_em_never_lowers_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    (mixture, model), ink = random_models(rng), random_ink(rng, 60)
    of_mixture, of_matrix = [], []
    for _ in range(6):
        moments, likelihood = ubm.e_step(mixture, np.concatenate(ink))
        mixture = ubm.m_step(moments)
        of_mixture.append(likelihood)
    for _ in range(6):
        expectations = total_variability.e_step(model, *stacked_statistics(mixture, ink))
        model = total_variability.m_step(model, expectations)
        of_matrix.append(expectations.log_likelihood)
    assert all(a < b for a, b in [*pairwise(of_mixture), *pairwise(of_matrix)])


@given(seeds)
def test_wccn_follows_equations_14_and_15(seed):
    rng = np.random.default_rng(seed)
    writers = [rng.normal(rng.normal(size=RANK), 1, (rng.integers(4, 9), RANK)) for _ in range(6)]
    within = np.mean(
        [np.mean([np.outer(w, w) for w in each - each.mean(axis=0)], axis=0) for each in writers],
        axis=0,
    )
    transform = wccn(within_covariance(writers), shrinkage=0)
    assert_allclose(transform @ transform.T, np.linalg.inv(within), atol=1e-4)


@given(seeds, st.integers(1, 70), st.sampled_from([3, 31, 127]))
def test_warping_maps_ranks_in_a_window_to_normal_quantiles(seed, samples, window):
    features = np.random.default_rng(seed).integers(0, 25, (samples, 2)).astype(np.float32)
    expected = []
    for at in range(samples):
        start = max(at - window // 2, 0)
        near = features[start : at + window // 2 + 1]
        expected.append(norm.ppf((rankdata(near, axis=0)[at - start] - 0.5) / len(near)))
    assert_allclose(warp(features, window), expected, atol=1e-5)


@given(seeds)
def test_the_derivative_is_the_slope_of_a_line_through_five_samples(seed):
    values = np.random.default_rng(seed).normal(size=12)
    slopes = [np.polyfit(range(5), values[at : at + 5], 1)[0] for at in range(8)]
    assert_allclose(derivative(values)[2:-2], slopes, atol=1e-9)


def test_local_features_of_a_circle():
    radius, step = 3.0, 0.05
    angle = step * np.arange(200)
    circle = Trajectory(
        radius * np.exp(1j * angle), None, np.ones(200), angle, 100, None, angle, [], slice(0), []
    )
    _, _, heading, speed, log_radius, acceleration, *changes = local_features(circle)[8:-8].T
    assert_allclose(np.exp(1j * heading), 1j * np.exp(1j * angle[8:-8]), atol=1e-3)
    assert_allclose(speed, radius * step, rtol=0.01)
    assert_allclose(log_radius, np.log(radius), atol=0.03)
    assert_allclose(acceleration, radius * step**2, rtol=0.01)
    assert_allclose(changes[2], step, rtol=0.01)  # also where the heading passes 180 degrees


@given(seeds, st.integers(1, 25), st.integers(1, 25))
def test_the_graph_finds_the_cheapest_path(seed, rows, columns):
    rng = np.random.default_rng(seed)
    first, second = (rng.normal(size=(n, 6)).astype(np.float32) for n in (rows, columns))
    costs = distances(first, second)
    assert_allclose(costs, cdist(first, second), atol=5e-3)
    best = np.full((rows + 1, columns + 1), np.inf)
    best[0, 0] = 0
    for i, j in np.ndindex(rows, columns):
        best[i + 1, j + 1] = costs[i, j] + min(best[i, j], best[i, j + 1], best[i + 1, j])
    path = Graph(export_dtw())(costs)
    assert path[:, [0, -1]].T.tolist() == [[0, 0], [rows - 1, columns - 1]]
    assert costs[*path].sum() == pytest.approx(best[-1, -1], rel=1e-5)


@given(seeds, st.integers(1, 500))
def test_the_quick_ivector_is_exact_for_counts_in_the_mixtures_proportions(seed, frames):
    rng = np.random.default_rng(seed)
    mixture, model = random_models(rng)
    statistics = Statistics(frames * mixture.weights, rng.normal(size=COMPONENTS * FEATURES))
    quick = QuickVariability(model, mixture.weights)
    assert_allclose(quick.ivector(statistics), model.ivector(statistics), atol=1e-3)
