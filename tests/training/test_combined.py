from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from edge import Signature
from edge.features.trajectory import TrajectorySettings
from edge.features.whole import RESCALING
from tests.training.support import training, unseen
from trainer.fitting.whole import measure
from trainer.research.combined import models, pleiades, subsets
from trainer.research.combined.networks import MAX_UNITS, NetworkBatch, train_networks
from trainer.research.reproduction import combined

seeds = st.integers(0, 2**32 - 1)


def features(signature):
    return measure([signature], TrajectorySettings())[0]


def test_the_features_of_a_known_shape():
    """A roof, 800 wide and 100 high in the paper's window, drawn in two strokes."""
    x = np.linspace(0, 800, 201)
    y = 100 - np.abs(x - 400) / 4
    t = np.arange(201) / 100 + (x > 400) * 0.5
    tilt, pressure = np.tile([3, 4], (201, 1)), np.linspace(0.2, 0.6, 201)
    roof = Signature(t, x / RESCALING[0], y / RESCALING[1], [0, 101], "device", pressure, tilt)
    arm, dip = np.hypot(400, y.mean()), -np.arctan(y.mean() / 400)
    expected = {1: 800, 2: 100, 3: 1 / 8, 4: 201, 5: 2.5, 7: 201 / 80_000, 10: 800, 22: 2, 23: 5}
    expected |= dict.fromkeys((8, 9, 14, 15), arm) | dict.fromkeys((11, 12, 16, 17), dip)
    expected |= dict.fromkeys((13, 18, 19), 0) | {24: 0.4}
    found = dict(enumerate(features(roof), start=1))
    assert {number: found[number] for number in expected} == pytest.approx(
        expected, rel=0.01, abs=1e-6
    )


@given(st.floats(-0.6, 0.6), st.floats(-1e3, 1e3))
def test_rotation_and_translation_are_undone(angle, shift):
    signature = unseen()[0].genuine[0]
    ink = (signature.x * RESCALING[0] + 1j * signature.y * RESCALING[1]) * np.exp(1j * angle)
    moved = replace(signature, x=ink.real / RESCALING[0] + shift, y=ink.imag / RESCALING[1] - shift)
    geometric = [0, 1, 2, *range(7, 21)]
    assert features(moved)[geometric] == pytest.approx(features(signature)[geometric], abs=1e-4)


def test_an_absent_channel_is_left_out_of_the_common_set():
    bare = [[replace(s, pressure=None) for s in writer.genuine] for writer in unseen()]
    common = pleiades.common_features([measure(each, TrajectorySettings()) for each in bare])
    assert 5 < len(common) < 22
    assert not {22, 23} & set(common)


@given(seeds)
def test_links_are_the_pairs_that_scipy_finds_significant(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(10, 2)) @ rng.normal(size=(2, 5)) + 0.4 * rng.normal(size=(10, 5))
    linked = pleiades.links(values)
    for a, b in combinations(range(5), 2):
        assert linked[a, b] == (pearsonr(values[:, a], values[:, b]).pvalue < 0.01)


def test_a_feature_that_repeats_another_is_linked_to_it():
    values = np.random.default_rng(0).normal(size=(10, 1)) * np.arange(1, 9)
    assert len(pleiades.cores(pleiades.links(values), np.arange(8))) == 1


@given(seeds)
def test_cores_are_unlinked_and_speak_for_all_the_rest(seed):
    linked = np.triu(np.random.default_rng(seed).random((12, 12)) < 0.2, 1)
    linked |= linked.T
    kept = pleiades.cores(linked, np.arange(12))
    assert not linked[np.ix_(kept, kept)].any()
    assert linked[kept][:, np.setdiff1d(range(12), kept)].any(axis=0).all()


def residual(values, targets):
    design = np.column_stack([values, np.ones(len(values))])
    return np.linalg.lstsq(design, targets)[1].item()


@given(seeds, st.integers(4, 9))
def test_the_search_and_cp_agree_with_exhaustive_regression(seed, width):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(20, width)) @ (np.eye(width) + rng.normal(size=(width, width)))
    targets = values @ rng.normal(size=width) + 3 * rng.normal(size=20)
    regression, variance = (
        subsets.Regression(values, targets),
        residual(values, targets) / (19 - width),
    )
    for size in range(1, width):
        sums = {s: residual(values[:, s], targets) for s in combinations(range(width), size)}
        kept, loss = subsets.best_subset(regression, size)
        assert sums[tuple(kept)] == pytest.approx(min(sums.values()))
        cp = min(sums.values()) / variance - (20 - 2 * (size + 1))
        assert regression.cp(size, loss) == pytest.approx(cp, rel=1e-3, abs=1e-3)


def test_selection_keeps_what_tells_even_from_three_references():
    rng = np.random.default_rng(0)
    genuine, forged = rng.normal(size=(3, 20)), rng.normal(size=(10, 20))
    genuine[:, 7] += 30
    genuine[:, 2] = forged[:, 2] = 1
    chosen = subsets.select(genuine, forged, np.arange(1, 20))
    assert 7 in chosen
    assert not {0, 2} & set(chosen)
    assert len(chosen) in subsets.SIZES


@given(seeds)
def test_the_gradient_is_that_of_the_cross_entropy(seed):
    rng = np.random.default_rng(seed)
    shapes = (4, MAX_UNITS, 2), (MAX_UNITS + 1, 2)
    layers, steps = ([rng.normal(size=shape) for shape in shapes] for _ in range(2))
    inputs, genuine, weights = rng.normal(size=(6, 3)), np.arange(6) < 2, rng.random((6, 2))

    def loss(by):
        moved = NetworkBatch(
            *(layer + by * step for layer, step in zip(layers, steps, strict=True))
        )
        margins = np.where(genuine, 1, -1)[:, None] * moved.logits(moved.activations(inputs))
        return (weights * np.logaddexp(0, -margins)).sum()

    slope = sum(map(np.vdot, NetworkBatch(*layers).gradient(inputs, genuine, weights), steps))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, abs=1e-5)


def test_a_network_learns_from_its_own_examples_features_and_units_alone():
    inputs, genuine = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) < 10
    inputs[genuine, 0] += 6
    seen, usable = (np.arange(20) != 0)[:, None], np.array([[True], [True], [False]])

    def trained(values):
        return train_networks(
            values, genuine, seen, usable, np.array([2]), np.random.default_rng(1)
        )

    other = inputs.copy()
    other[0], other[:, 2] = 9, 9
    network = trained(inputs)
    assert all(map(np.array_equal, network, trained(other)))
    assert np.count_nonzero(network.output[:-1]) == 2
    assert ((network.logits(network.activations(inputs))[:, 0] > 0) == genuine).all()


def noise(writers):
    rng = np.random.default_rng(0)
    return [(rng.normal(size=(10, 12)), rng.normal(size=(10, 12))) for _ in range(writers)]


def test_there_are_thirty_models_and_without_skilled_forgeries_ten():
    examples, _ = combined._examples(noise(5), 0, np.random.default_rng(0))
    assert [len(examples.of_case(case)) for case in (1, 2)] == [25, 25]
    for skilled, numbers in ((examples.skilled, range(1, 7)), (examples.skilled[:0], (1, 2))):
        given_ones = replace(examples, skilled=skilled)
        sets = models.feature_sets(given_ones, np.arange(12))
        found = models.cross_validate(given_ones, sets, np.random.default_rng(0))
        assert [(c.model, c.units) for c in found] == [(m, u) for m in numbers for u in range(1, 6)]


def test_on_pure_noise_only_the_published_protocol_beats_chance():
    def balanced_accuracy(protocol, experiment):
        writers = noise(12)
        found = [protocol(writers, np.arange(12), at).scores[experiment] for at in range(12)]
        genuine, forged = (np.concatenate(kind) for kind in zip(*found, strict=True))
        return (np.mean(genuine >= 0) + np.mean(forged < 0)) / 2

    nested = balanced_accuracy(combined.nested_protocol, "nested, the forgeries of the chosen case")
    assert nested == pytest.approx(0.5, abs=0.08)
    assert balanced_accuracy(combined.as_published, "as published") > nested + 0.08


def test_the_tables_account_for_every_writer():
    _, sizes, choices, rates = combined.reproduce(training()[:10])
    for table in (sizes, choices):
        counts = [[figure.ours for figure in row] for row in table.rows.values()]
        assert np.sum(counts, axis=0) == pytest.approx(10)
    assert rates.rows["as published"][0].ours > 85
    assert "[98.46]" in str(rates)
