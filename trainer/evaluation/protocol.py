"""The evaluation protocol: the first N genuine signatures enrol, and all the rest are probes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from edge import Template, Verifier
from edge.arrays import Array
from edge.policy.updates import with_update
from edge.verifier import Prepared
from trainer.corpus import Corpus, CorpusError
from trainer.progress import progress

STRANGERS = 200  # random forgeries for each writer, so that the work grows with the corpus
ADAPT_SEEDS = range(5)


@dataclass(frozen=True)
class WriterScores:
    name: str
    genuine: Array
    skilled: Array
    random: Array


Scores = list[WriterScores]


def pooled(scores: Scores, kind: str) -> Array:
    """Every writer's "genuine", "skilled" or "random" scores."""
    return np.concatenate([getattr(writer, kind) for writer in scores])


@dataclass(frozen=True)
class _Case:
    name: str
    references: list[Prepared]
    genuine: list[Prepared]
    skilled: list[Prepared]
    random: list[Prepared]


def score_corpus(
    verifier: Verifier, corpus: Corpus, references: int = 5, strangers: int = STRANGERS
) -> Scores:
    scores = []
    for case in progress(_cases(verifier, corpus, references, strangers), "scoring"):
        template = verifier.enroll(case.references)
        kinds = (case.genuine, case.skilled, case.random)
        scores.append(WriterScores(case.name, *(_score(verifier, template, k) for k in kinds)))
    return scores


def score_adapting(
    verifier: Verifier,
    corpus: Corpus,
    references: int = 5,
    strangers: int = STRANGERS,
    forgeries_first: bool = False,
) -> list[Scores]:
    """Scores under the kiosk's template updates, with no labels and no teller; one set a seed.

    Genuine probes come in signing order, with the skilled forgeries at random places among them
    or else all before them. Random forgeries meet the template that results.
    """
    cases = _cases(verifier, corpus, references, strangers)
    runs = []
    for seed in progress(ADAPT_SEEDS, "seeds"):
        rng = np.random.default_rng(seed)
        runs.append([_adapt(verifier, case, rng, forgeries_first) for case in cases])
    return runs


def _adapt(
    verifier: Verifier, case: _Case, rng: np.random.Generator, forgeries_first: bool
) -> WriterScores:
    forged = np.arange(len(case.skilled) + len(case.genuine)) < len(case.skilled)
    if not forgeries_first:
        rng.shuffle(forged)
    genuine = iter(case.genuine)
    skilled = (case.skilled[index] for index in rng.permutation(len(case.skilled)))
    updates: list[Prepared] = []
    template = verifier.enroll(case.references)
    scores = np.empty(len(forged))
    for turn, is_forged in enumerate(forged):
        probe = next(skilled if is_forged else genuine)
        result = verifier.verify(template, probe)
        scores[turn] = result.score
        if result.confident:
            updates = with_update(case.references, updates, probe)
            template = verifier.enroll([*case.references, *updates])
    random = _score(verifier, template, case.random)
    return WriterScores(case.name, scores[~forged], scores[forged], random)


def _score(verifier: Verifier, template: Template, probes: Iterable[Prepared]) -> Array:
    return np.array([verifier.verify(template, probe).score for probe in probes])


def _cases(verifier: Verifier, corpus: Corpus, references: int, strangers: int) -> Sequence[_Case]:
    """A case for each writer who has a genuine signature beyond the references."""
    if not any(len(writer.genuine) > references for writer in corpus):
        raise CorpusError(f"no writer has more than {references} genuine signatures")
    prepared = [
        ([*map(verifier.prepare, writer.genuine)], [*map(verifier.prepare, writer.forgeries)])
        for writer in progress(corpus, "preparing")
    ]
    everybody = [signature for own, _ in prepared for signature in own]
    rng = np.random.default_rng(0)
    cases, start = [], 0
    for writer, (own, forged) in zip(corpus, prepared, strict=True):
        start += len(own)  # the others' signatures begin here, and wrap round
        others = len(everybody) - len(own)
        chosen = (start + rng.choice(others, min(strangers, others), replace=False)) % len(
            everybody
        )
        if len(own) > references:
            random = [everybody[index] for index in chosen]
            cases.append(_Case(writer.name, own[:references], own[references:], forged, random))
    return cases
