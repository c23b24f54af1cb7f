from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edge import PenproofError, UnusableSignature, Verifier
from edge.arrays import unit
from edge.features.trajectory import TrajectorySettings, trajectory_of
from edge.scoring.compensation import nap, within_covariance
from edge.scoring.ivector import IVectorSettings, frames
from tests.training.support import tiny, training, unseen
from trainer.evaluation import score_corpus
from trainer.evaluation.figures import equal_error_rate
from trainer.evaluation.protocol import pooled
from trainer.evaluation.research import ResearchVerifier
from trainer.fitting.transforms import lda
from trainer.recipes import RECIPES
from trainer.training import fit_files, uncalibrated

seeds = st.integers(0, 2**32 - 1)


@cache
def fitted(name, **changes):
    recipe = tiny(name, **changes)
    return uncalibrated(recipe, fit_files(training()[:8], recipe, seed=0))


def clusters(seed, writers=4, rank=7):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(rank, rank)) + 3 * np.eye(rank)
    return [
        5 * rng.normal(size=rank) + rng.normal(size=(30, rank)) @ mixing for _ in range(writers)
    ]


@given(seeds, st.integers(1, 5))
def test_nap_removes_exactly_the_largest_within_writer_variances(seed, directions):
    writers = clusters(seed)
    before = np.linalg.eigvalsh(within := within_covariance(writers))
    after = np.linalg.eigvalsh(within_covariance([w @ nap(within, directions) for w in writers]))
    assert after == pytest.approx([0] * directions + [*before[:-directions]], abs=1e-3)


@given(seeds)
def test_lda_spans_the_same_space_as_scikit_learn(seed):
    writers = clusters(seed)
    peer = LinearDiscriminantAnalysis().fit(np.concatenate(writers), np.repeat(range(4), 30))
    assert subspace_angles(lda(writers, shrinkage=0), peer.scalings_[:, :3]).max() < 1e-3


def test_mvn_and_the_rate_shape_the_frames():
    signature, settings = unseen()[0].genuine[0], IVectorSettings(normalisation="mvn")
    full, half = (
        frames(trajectory_of(signature, TrajectorySettings(rate)), settings) for rate in (100, 50)
    )
    assert len(half) == pytest.approx(len(full) / 2, abs=1)
    assert (full.mean(axis=0), full.std(axis=0)) == (
        pytest.approx(0, abs=1e-3),
        pytest.approx(1, abs=1e-3),
    )


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *((name, {}) for name in ("cosine", "lda", "nap-2", "wccn-2")),
        ("nap", {"normalisation": "mvn", "nap_directions": 2}),
        ("i-vector", {"rate_hz": 50, "unit_length": False, "svm_bias": "all-genuine"}),
    ],
)
def test_each_method_makes_a_bundle_that_tells_writers_apart(name, changes):
    verifier = Verifier(fitted(name, **changes))
    verifier.self_test()
    scores = score_corpus(verifier, unseen(), strangers=20)
    assert equal_error_rate(pooled(scores, "genuine"), pooled(scores, "random")) < 30


def test_wccn_2_counts_the_writer_as_one_more_training_writer():
    verifier = Verifier(fitted("wccn-2"))

    def ivectors(signatures):
        return np.array([verifier.prepare(each).descriptions["ivector"] for each in signatures])

    *references, probe = unseen()[0].genuine[:6]
    within = within_covariance(
        [ivectors(w.genuine) for w in training()[:8]] + [ivectors(references)]
    )
    metric = np.linalg.inv(within / 2 + np.eye(len(within)) * np.diag(within).mean() / 2)
    mean, other = unit(
        np.array([ivectors(references).mean(0), *ivectors([probe])]) @ np.linalg.cholesky(metric)
    )
    score = verifier.verify(verifier.enroll(references), probe).score
    assert score == pytest.approx(mean @ other, abs=1e-4)


@pytest.mark.parametrize("count", [1, 2, 15])
def test_experiments_take_any_number_of_references_but_a_kiosk_does_not(count):
    scores = score_corpus(ResearchVerifier(fitted("wccn-2")), unseen(), count, strangers=0)
    assert np.isfinite(scores[0].genuine).sum() == 20 - count
    with pytest.raises(UnusableSignature, match="3 to 12"):
        Verifier(fitted("wccn-2")).enroll(unseen()[0].genuine[:count])


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("wccn", {"colour": "red"}, "no setting colour, only rate_hz"),
        ("wccn", {"rank": "many"}, "rank"),
        ("wccn", {"rank": "100000"}, "<= 400"),
        ("lda", {"per_writer": "true"}, "per-writer form"),
        ("nap", {"rank": "8"}, "fewer than the rank"),
        ("combined", {"rank": "8"}, "no setting rank"),
    ],
)
def test_a_wrong_setting_is_named(name, changes, cause):
    with pytest.raises(PenproofError, match=cause):
        RECIPES[name].changed(changes)
