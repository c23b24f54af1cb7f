"""The combined method on SUSIG Blind, under the paper's protocol and a nested one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator, default_rng

from edge.arrays import Array
from edge.features.trajectory import TrajectorySettings
from trainer.corpus import Corpus, CorpusError
from trainer.evaluation.figures import bootstrap, equal_error_rate
from trainer.fitting.whole import measure
from trainer.research.combined import models
from trainer.research.combined.models import (
    MODELS,
    FittedNetwork,
    WriterExamples,
    best,
    cross_validate,
)
from trainer.research.combined.pleiades import common_features
from trainer.research.reproduction.paper_table import PaperFigure, PaperTable
from trainer.scale.workers import each

AS_PUBLISHED = "as published"
OUTER_FOLDS = 5
LEAST_SIGNATURES = 8  # genuine, and skilled, for each writer
LEAST_WRITERS = 10

# Boyadzhieva and Gluhchev (2014). Models are numbered as in Table 3; Table 4 swaps 4 and 6.
PAPER_COMMON = (1, 2, 4, 6, 10, 12, 13, 16, 17, 21, 22, 23, 24)
PAPER_SIZES = {
    models.VARIANT_1: {9: 42, 8: 5, 7: 7, 6: 12, 5: 14, 4: 5, 3: 4},
    models.VARIANT_2: {9: 48, 8: 9, 7: 4, 6: 10, 5: 15, 4: 3, 3: 0},
}
PAPER_MODELS = {1: 13, 2: 27, 3: 13, 4: 11, 5: 9, 6: 16}
PAPER_RATES = {"accuracy": 98.46, "EER": 1.61, "FAR": 2.70, "FRR": 0}


@dataclass
class Findings:
    """One writer under one protocol."""

    sizes: list[dict[str, int]] = field(default_factory=list)  # of the feature sets, by fold
    chosen: list[int] = field(default_factory=list)  # the best model, by fold
    # For each experiment, the genuine and the forged scores. The writer's threshold is at 0.
    scores: dict[str, tuple[list[float], list[float]]] = field(default_factory=dict)

    def select(
        self, examples: WriterExamples, common: Array, rng: Generator
    ) -> list[FittedNetwork]:
        sets = models.feature_sets(examples, common)
        candidates = cross_validate(examples, sets, rng)
        self.sizes.append({name: len(features) for name, features in sets.items()})
        self.chosen.append(best(candidates).model)
        return candidates

    def record(self, experiment: str, genuine: Array, forged: Array) -> None:
        own, others = self.scores.setdefault(experiment, ([], []))
        own += genuine.tolist()
        others += forged.tolist()


def reproduce(corpus: Corpus) -> list[PaperTable]:
    usable = [w for w in corpus if min(len(w.genuine), len(w.forgeries)) >= LEAST_SIGNATURES]
    if len(usable) < LEAST_WRITERS:
        raise CorpusError(
            f"the combined method's experiments need {LEAST_WRITERS} writers with "
            f"{LEAST_SIGNATURES} genuine signatures and as many skilled forgeries"
        )
    tracing = TrajectorySettings()
    writers = [
        (measure(w.genuine[:10], tracing), measure(w.forgeries[:10], tracing)) for w in usable
    ]
    common = common_features([genuine for genuine, _ in writers])
    own = list(each(partial(as_published, writers, common), range(len(writers)), "as published"))
    nested: list[Findings] = []
    # Each half of the writers takes its common set from the other half.
    for half, other in ((writers[::2], writers[1::2]), (writers[1::2], writers[::2])):
        theirs = common_features([genuine for genuine, _ in other])
        nested += each(partial(nested_protocol, half, theirs), range(len(half)), "nested")
    return [_common(common), _sizes(own, nested), _choices(own, nested), _rates(own, nested)]


def as_published(writers: Sequence[tuple[Array, Array]], common: Array, index: int) -> Findings:
    """Choose features, model and threshold, and then cross-validate anew on the same examples."""
    findings, rng = Findings(), default_rng(index)
    examples, _ = _examples(writers, index, rng)
    winner = best(findings.select(examples, common, rng))
    again = cross_validate(examples, models.feature_sets(examples, common), rng)
    test = next(c for c in again if (c.model, c.units) == (winner.model, winner.units))
    for name, tested in ((AS_PUBLISHED, test), (f"{AS_PUBLISHED}, on the choosing folds", winner)):
        findings.record(name, tested.genuine - winner.threshold, tested.forged - winner.threshold)
    return findings


def nested_protocol(writers: Sequence[tuple[Array, Array]], common: Array, index: int) -> Findings:
    """Make every choice within the training part of each outer fold."""
    findings, rng = Findings(), default_rng(index)
    examples, strangers = _examples(writers, index, rng)
    tested = WriterExamples(examples.genuine, strangers, examples.skilled)
    kinds = (tested.genuine, tested.random, tested.skilled)
    kind = np.repeat(["genuine", "random", "skilled"], [len(rows) for rows in kinds])
    folds = np.concatenate([np.arange(len(rows)) % OUTER_FOLDS for rows in kinds])
    for fold in range(OUTER_FOLDS):
        held = folds == fold
        genuine, skilled = (tested.rows[~held & (kind == k)] for k in ("genuine", "skilled"))
        candidates = findings.select(WriterExamples(genuine, examples.random, skilled), common, rng)
        _, case = MODELS[best(candidates).model]
        mix = np.isin(np.arange(len(kind)), tested.of_case(case)) & (kind != "genuine")
        experiments = {
            "nested, the forgeries of the chosen case": (MODELS, mix),
            "nested, random forgeries": (MODELS, kind == "random"),
            "nested, skilled forgeries": (MODELS, kind == "skilled"),
            "nested, skilled forgeries, models 4-6": (models.CASE_2, kind == "skilled"),
            "nested, skilled forgeries, models 1-2": (models.WITHOUT_SKILLED, kind == "skilled"),
        }
        for name, (allowed, forged) in experiments.items():
            scores = best(candidates, allowed).scores(tested.rows)
            findings.record(name, scores[held & (kind == "genuine")], scores[held & forged])
    return findings


def _examples(
    writers: Sequence[tuple[Array, Array]], index: int, rng: Generator
) -> tuple[WriterExamples, Array]:
    """A writer's examples, and as many random forgeries again that are not among them."""
    others = np.concatenate([genuine for at, (genuine, _) in enumerate(writers) if at != index])
    random, spare = np.split(rng.permutation(others)[: 2 * models.RANDOM_FORGERIES], 2)
    genuine, skilled = map(rng.permutation, writers[index])
    return WriterExamples(genuine, random, skilled), spare


def _common(common: Array) -> PaperTable:
    ours = set((common + 1).tolist())
    title = "The common set; ours is " + ", ".join(f"A{number}" for number in sorted(ours))
    rows = {
        "features": [PaperFigure(len(ours), len(PAPER_COMMON))],
        "also in the paper's": [PaperFigure(len(ours.intersection(PAPER_COMMON)))],
    }
    return PaperTable(title, ["", "count"], rows)


def _sizes(own: list[Findings], nested: list[Findings]) -> PaperTable:
    def writers(findings: list[Findings], variant: str, size: int) -> int:
        return sum(max(sets[variant], 2) == size for each in findings for sets in each.sizes)

    rows = {
        str(size) if size > 2 else "fewer": [
            figure
            for variant, paper in PAPER_SIZES.items()
            for figure in (
                PaperFigure(writers(own, variant, size), paper.get(size, 0)),
                PaperFigure(writers(nested, variant, size) / OUTER_FOLDS),
            )
        ]
        for size in range(9, 1, -1)
    }
    header = ["features", "variant 1", "nested", "variant 2", "nested"]
    return PaperTable("Table 2: writers by the size of their own feature set", header, rows)


def _choices(own: list[Findings], nested: list[Findings]) -> PaperTable:
    once, by_fold = (Counter(m for each in run for m in each.chosen) for run in (own, nested))
    rows = {
        f"{model}: {name}, case {case}": [
            PaperFigure(once[model], PAPER_MODELS[model]),
            PaperFigure(by_fold[model] / OUTER_FOLDS),
        ]
        for model, (name, case) in MODELS.items()
    }
    return PaperTable("Table 4: writers by their best model", ["model", "writers", "nested"], rows)


def _rates(own: list[Findings], nested: list[Findings]) -> PaperTable:
    rates = defaultdict(list)
    for findings in (*own, *nested):
        for name, scores in findings.scores.items():
            genuine, forged = map(np.array, scores)
            right = np.append(genuine >= 0, forged < 0)
            shares = 100 * np.array([right.mean(), np.mean(forged >= 0), np.mean(genuine < 0)])
            rates[name].append(np.insert(shares, 1, equal_error_rate(genuine, forged)))
    rows = {
        name: [
            _mean(column, paper if name == AS_PUBLISHED else None)
            for column, paper in zip(np.transpose(by_writer), PAPER_RATES.values(), strict=True)
        ]
        for name, by_writer in rates.items()
    }
    title = f"Final rates: means over {len(own)} writers, each with their own threshold"
    return PaperTable(title, ["protocol", *PAPER_RATES], rows)


def _mean(by_writer: Array, paper: float | None) -> PaperFigure:
    mean, interval = bootstrap(lambda weights: weights @ by_writer / weights.sum(), len(by_writer))
    return PaperFigure(mean, paper, interval)
