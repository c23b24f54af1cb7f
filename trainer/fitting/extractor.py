"""Fit the UBM and the T-matrix shard by shard, so that memory does not grow with the corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import TypeVar

import numpy as np
from numpy.random import default_rng

from edge.arrays import Array, Arrays
from edge.features.trajectory import TrajectorySettings, trajectory_of
from edge.scoring.ivector import IVectorSettings, frames
from edge.scoring.total_variability import TotalVariability
from edge.scoring.ubm import Statistics, Ubm
from trainer.corpus import Corpus, CorpusError
from trainer.episodes import all_signatures
from trainer.fitting import total_variability, ubm
from trainer.progress import progress
from trainer.scale.checkpoints import Checkpoints, key_of
from trainer.scale.shards import evenly, shards
from trainer.scale.workers import each

Sum = TypeVar("Sum")

SEEDING_FRAMES = 20_000
SEEDING_SHARDS = 20


@dataclass(frozen=True)
class Shard:
    """The frames of some writers' signatures, on disk."""

    checkpoints: Checkpoints
    key: str

    def frames(self) -> Array:
        return self.checkpoints.read(self.key)["frames"]

    def statistics(self, mixture: Arrays) -> list[Statistics]:
        stored, model = self.checkpoints.read(self.key), Ubm(**mixture)
        return [model.statistics(part) for part in np.split(stored["frames"], stored["ends"][:-1])]


def extract_features(
    corpus: Corpus, tracing: TrajectorySettings, settings: IVectorSettings, checkpoints: Checkpoints
) -> list[Shard]:
    """One for each of `shards(corpus)`."""
    return list(each(partial(_extract, tracing, settings, checkpoints), shards(corpus), "features"))


def _extract(
    tracing: TrajectorySettings,
    settings: IVectorSettings,
    checkpoints: Checkpoints,
    writers: Corpus,
) -> Shard:
    key = key_of("frames", writers, tracing, settings.framing)
    if not checkpoints.has(key):
        parts = [frames(trajectory_of(each, tracing), settings) for each in all_signatures(writers)]
        ends = np.cumsum([len(part) for part in parts])
        checkpoints.write(key, {"frames": np.concatenate(parts), "ends": ends})
    return Shard(checkpoints, key)


def fit_ubm(parts: Sequence[Shard], components: int, iterations: int, seed: int) -> Arrays:
    def start() -> Arrays:
        rng, chosen = default_rng(seed), evenly(parts, SEEDING_SHARDS)
        share = SEEDING_FRAMES // len(chosen)
        sample = np.concatenate([rng.permutation(part.frames())[:share].copy() for part in chosen])
        if len(sample) < components:
            raise CorpusError(f"the corpus has too little ink for {components} components")
        return _arrays(ubm.initial(sample, components, seed))

    def improve(mixture: Arrays) -> Arrays:
        return _arrays(ubm.m_step(_total(partial(_moments, mixture), parts)))

    return _iterate("UBM", start, improve, iterations, parts, (components, seed))


def fit_t_matrix(
    parts: Sequence[Shard], mixture: Arrays, rank: int, iterations: int, seed: int
) -> Array:
    def start() -> Arrays:
        components, features = mixture["means"].shape
        return {"matrix": total_variability.initial(components, features, rank, seed).matrix}

    def improve(last: Arrays) -> Arrays:
        sums = _total(partial(_expectations, mixture, last["matrix"]), parts)
        return {"matrix": total_variability.m_step(TotalVariability(**last), sums).matrix}

    return _iterate("T-matrix", start, improve, iterations, parts, (mixture, rank, seed))["matrix"]


def extract_ivectors(
    parts: Sequence[Shard], settings: IVectorSettings, mixture: Arrays, matrix: Array
) -> Array:
    """(signatures, rank), exactly as a kiosk computes them."""
    return np.concatenate(
        list(each(partial(_ivectors, settings, mixture, matrix), parts, "i-vectors"))
    )


def _iterate(
    stage: str,
    start: Callable[[], Arrays],
    improve: Callable[[Arrays], Arrays],
    iterations: int,
    parts: Sequence[Shard],
    inputs: object,
) -> Arrays:
    """Expectation-maximisation, with a checkpoint after each pass."""
    checkpoints, key = parts[0].checkpoints, key_of(stage, [part.key for part in parts], inputs)
    model = checkpoints.keep(key, start)
    for iteration in progress(range(iterations), stage):
        model = checkpoints.keep(key_of(key, iteration), partial(improve, model))
    return model


def _total(work: Callable[[Shard], Sum], parts: Sequence[Shard]) -> Sum:
    return reduce(add, each(work, parts))


def _moments(mixture: Arrays, part: Shard) -> Array:
    return ubm.e_step(Ubm(**mixture), part.frames())[0]


def _expectations(mixture: Arrays, matrix: Array, part: Shard) -> total_variability.Expectations:
    counts, offsets = (np.stack(column) for column in zip(*part.statistics(mixture), strict=True))
    return total_variability.e_step(TotalVariability(matrix), counts, offsets)


def _ivectors(settings: IVectorSettings, mixture: Arrays, matrix: Array, part: Shard) -> Array:
    def extract() -> Arrays:
        model = settings.extractor(matrix, mixture["weights"])
        return {"ivectors": np.stack([*map(model.ivector, part.statistics(mixture))])}

    return part.checkpoints.keep(key_of(part.key, settings.quick, mixture, matrix), extract)[
        "ivectors"
    ]


def _arrays(model: Ubm) -> Arrays:
    return {"weights": model.weights, "means": model.means, "variances": model.variances}
