"""Guards on accuracy. They use the development corpora, so that the test set stays unseen."""

from functools import cache

import pytest

from edge import Verifier
from edge.policy.enrolment import EnrolmentRefused, check_references
from trainer.corpus import load_corpus
from trainer.evaluation import evaluate, score_adapting, summarise

pytestmark = pytest.mark.system
load = cache(load_corpus)
TASK1, VISUAL = "svc2004/Task1", "susig/VisualSubCorpus"


@pytest.mark.parametrize(
    ("name", "writers", "genuine", "forgeries"),
    [
        (TASK1, 40, 800, 800),
        ("svc2004/Task2", 40, 800, 800),
        ("svc2004/sample", 5, 100, 100),
        (VISUAL, 45, 900, 450),
        ("susig/BlindSubCorpus", 90, 840, 900),
    ],
)
def test_every_file_loads(shared, name, writers, genuine, forgeries):
    corpus = load(shared / "corpora" / name)
    assert len(corpus) == writers
    assert sum(len(writer.genuine) for writer in corpus) == genuine
    assert sum(len(writer.forgeries) for writer in corpus) == forgeries


@pytest.mark.parametrize(("name", "eer"), [(TASK1, 4.2), (VISUAL, 2), ("svc2004/Task2", 3.6)])
def test_the_starter_is_accurate_and_safe(shared, name, eer):
    figures = evaluate(Verifier.load(), load(shared / "corpora" / name))
    assert figures.skilled_eer <= eer
    assert figures.skilled.accepted <= 2
    assert figures.random.accepted <= 0.1
    assert figures.genuine.accepted >= 84
    assert figures.genuine.rejected <= 2


def test_forgers_who_come_first_gain_little_from_updates(shared):
    verifier, corpus = Verifier.load(), load(shared / "corpora" / TASK1)
    first, *others = score_adapting(verifier, corpus, strangers=0, forgeries_first=True)
    adapting = summarise(first, verifier.thresholds, *others)
    fixed = evaluate(verifier, corpus, strangers=0)
    assert adapting.skilled.accepted <= fixed.skilled.accepted + 0.5
    assert adapting.genuine.accepted > fixed.genuine.accepted


@pytest.mark.parametrize("name", [TASK1, VISUAL])
def test_few_real_writers_are_refused_at_enrolment(shared, name):
    verifier, corpus, refused = Verifier.load(), load(shared / "corpora" / name), 0
    for writer in corpus:
        try:
            check_references(verifier, writer.genuine[:5])
        except EnrolmentRefused:
            refused += 1
    assert refused <= 0.05 * len(corpus)
