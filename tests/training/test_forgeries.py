from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from edge import Signature, UnusableSignature, Verifier
from edge.features.trajectory import TrajectorySettings, trajectory_of
from tests.training.support import unseen
from trainer.corpus import Writer
from trainer.evaluation.protocol import pooled, score_corpus
from trainer.forgeries import made_up_forgeries, make_forgery, with_made_up_forgeries


def test_made_up_forgeries_score_between_strangers_and_the_writer():
    corpus = with_made_up_forgeries([Writer(w.name, w.genuine[:10]) for w in unseen()], 10)
    scores = score_corpus(Verifier.load(), corpus, strangers=10)
    genuine, made_up, random = (pooled(scores, k) for k in ("genuine", "skilled", "random"))
    assert np.percentile(random, 90) < np.median(made_up) < np.percentile(genuine, 10)


def test_real_forgeries_are_kept_and_made_up_ones_are_repeatable():
    writer = unseen()[0]
    assert with_made_up_forgeries([writer], 3) == [writer]
    (first, second), (again, _) = (made_up_forgeries(writer.genuine[:1], 2) for _ in range(2))
    assert first.x.tolist() == again.x.tolist() != second.x.tolist()


def test_a_forgery_comes_from_the_same_tablet_in_the_same_strokes():
    ink = unseen()[0].genuine[0]
    ink = replace(
        ink, device="pad", pressure=np.linspace(0, 1, len(ink)), tilt=np.ones((len(ink), 2))
    )
    forgery = make_forgery(ink, np.random.default_rng(0))
    assert (forgery.device, forgery.unit, len(forgery.strokes)) == (
        "pad",
        ink.unit,
        len(ink.strokes),
    )
    assert forgery.pressure.mean() == pytest.approx(0.5, abs=0.25)
    assert forgery.tilt.shape == (len(forgery), 2)


@given(st.integers(0, 2**32 - 1), st.sampled_from([0.001, 0.01, 0.2]), st.integers(8, 600))
def test_any_usable_ink_gives_a_usable_forgery(seed, interval_s, samples):
    """With repeated times, rests, long lifts, and strokes of one sample."""
    rng = np.random.default_rng(seed)
    starts = np.flatnonzero(np.append(True, rng.random(samples - 1) < rng.choice([0, 0.02, 0.4])))
    t = np.cumsum(interval_s * rng.integers(0, 3, samples) + np.isin(range(samples), starts) * 3)
    x, y = rng.integers(-1, 2, (2, samples)).cumsum(axis=1)
    genuine = Signature(t, x, y, starts)
    try:
        trajectory_of(genuine, TrajectorySettings())
    except UnusableSignature:
        assume(False)
    trajectory_of(make_forgery(genuine, rng), TrajectorySettings())
