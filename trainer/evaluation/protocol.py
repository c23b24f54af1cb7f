"""The evaluation protocol: the first N genuine signatures enrol, and all the rest are probes."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np

from edge import Template, Verifier
from edge.arrays import Array
from edge.policy.updates import with_update
from edge.verifier import Prepared
from trainer.corpus import Corpus, CorpusError
from trainer.personal import Personaliser
from trainer.progress import progress
from trainer.scale.workers import each

KINDS = ("genuine", "skilled", "random")
STRANGERS = 200  # random forgeries for each writer, so that the work grows with the corpus
ADAPT_SEEDS = range(5)
BLOCK_WRITERS = 128  # are in memory at once, and are each other's strangers


@dataclass(frozen=True)
class WriterScores:
    name: str
    genuine: Array
    skilled: Array
    random: Array


Scores = list[WriterScores]


def pooled(scores: Scores, kind: str) -> Array:
    """Return every writer's "genuine", "skilled" or "random" scores in one array."""
    return np.concatenate([getattr(writer, kind) for writer in scores])


@dataclass(frozen=True)
class WriterTrial:
    """One writer's enrolment, and the probes of each kind."""

    name: str
    references: list[Prepared]
    personal: bytes | None
    genuine: list[Prepared]
    skilled: list[Prepared]
    random: list[Prepared]


def score_corpus(
    verifier: Verifier,
    corpus: Corpus,
    references: int = 5,
    strangers: int = STRANGERS,
    personal: bool = True,
) -> Scores:
    """Score each writer's probes, with a model of their own if `personal` and the bundle allow.

    Raises `CorpusError` if no writer has more genuine signatures than `references`.
    """
    work = partial(_score_block, verifier, references, strangers, personal)
    return [*chain.from_iterable(each(work, _blocks(corpus, references), "scoring"))]


def score_forms(
    verifier: Verifier, corpus: Corpus, references: int = 5, strangers: int = STRANGERS
) -> list[Scores]:
    """Score the corpus in each way that the bundle may decide: shared, and then per writer."""
    forms = [False, True] if verifier.bundle.manifest.settings.personal else [False]
    return [score_corpus(verifier, corpus, references, strangers, form) for form in forms]


def score_adapting(
    verifier: Verifier,
    corpus: Corpus,
    references: int = 5,
    strangers: int = STRANGERS,
    forgeries_first: bool = False,
) -> list[Scores]:
    """Score the corpus once for each seed, updating templates as a kiosk with no teller does.

    Genuine probes come in signing order, with the skilled forgeries at random places among them
    or else all before them. Random forgeries meet the template that results.
    """
    work = partial(_adapt_block, verifier, references, strangers, forgeries_first)
    by_block = each(work, _blocks(corpus, references), "scoring")
    return [[*chain.from_iterable(run)] for run in zip(*by_block, strict=True)]


def cases_of(
    verifier: Verifier, corpus: Corpus, references: int, strangers: int, names: Collection[str]
) -> Iterator[WriterTrial]:
    """Yield the cases that `score_corpus` scores for the writers with these names."""
    for block in _blocks(corpus, references):
        if any(writer.name in names for writer in block):
            yield from _cases(verifier, block, references, strangers, True, names)


def _blocks(corpus: Corpus, references: int) -> list[Corpus]:
    if not any(len(writer.genuine) > references for writer in corpus):
        raise CorpusError(f"no writer has more than {references} genuine signatures")
    count = math.ceil(len(corpus) / BLOCK_WRITERS)
    edges = [index * len(corpus) // count for index in range(count + 1)]
    return [corpus[start:end] for start, end in pairwise(edges)]


def _score_block(
    verifier: Verifier, references: int, strangers: int, personal: bool, block: Corpus
) -> Scores:
    scores = []
    for case in progress(_cases(verifier, block, references, strangers, personal), "scoring"):
        template = verifier.enroll(case.references, case.personal)
        kinds = (case.genuine, case.skilled, case.random)
        scores.append(WriterScores(case.name, *(_score(verifier, template, k) for k in kinds)))
    return scores


def _adapt_block(
    verifier: Verifier, references: int, strangers: int, forgeries_first: bool, block: Corpus
) -> list[Scores]:
    cases = _cases(verifier, block, references, strangers, personal=True)
    runs = []
    for seed in progress(ADAPT_SEEDS, "seeds"):
        rng = np.random.default_rng(seed)
        runs.append([_adapt(verifier, case, rng, forgeries_first) for case in cases])
    return runs


def _adapt(
    verifier: Verifier, case: WriterTrial, rng: np.random.Generator, forgeries_first: bool
) -> WriterScores:
    forged = np.arange(len(case.skilled) + len(case.genuine)) < len(case.skilled)
    if not forgeries_first:
        rng.shuffle(forged)
    genuine = iter(case.genuine)
    skilled = (case.skilled[index] for index in rng.permutation(len(case.skilled)))
    updates: list[Prepared] = []
    template = verifier.enroll(case.references, case.personal)
    scores = np.empty(len(forged))
    for turn, is_forged in enumerate(forged):
        probe = next(skilled if is_forged else genuine)
        result = verifier.verify(template, probe)
        scores[turn] = result.score
        if result.confident:
            updates = with_update(case.references, updates, probe)
            template = verifier.enroll([*case.references, *updates], case.personal)
    random = _score(verifier, template, case.random)
    return WriterScores(case.name, scores[~forged], scores[forged], random)


def _score(verifier: Verifier, template: Template, probes: Iterable[Prepared]) -> Array:
    return np.array([verifier.verify(template, probe).score for probe in probes])


def _cases(
    verifier: Verifier,
    corpus: Corpus,
    references: int,
    strangers: int,
    personal: bool,
    names: Collection[str] | None = None,
) -> Sequence[WriterTrial]:
    """A case for each writer who has a genuine signature beyond the references."""
    bundle = verifier.bundle
    personalise = Personaliser(bundle) if personal and bundle.manifest.settings.personal else None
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
        if len(own) > references and (names is None or writer.name in names):
            random = [everybody[index] for index in chosen]
            enrolled, later = own[:references], own[references:]
            model = personalise(enrolled) if personalise else None
            cases.append(WriterTrial(writer.name, enrolled, model, later, forged, random))
    return cases
