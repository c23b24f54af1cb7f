"""Fit every part of the i-vector scorer."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from edge.arrays import Array, from_npz, to_npz
from edge.scoring.model import ModelSettings
from edge.scoring.personal import EXAMPLES
from trainer.corpus import Corpus
from trainer.episodes import draw_episodes, spans
from trainer.fitting import extractor, svm
from trainer.fitting.transforms import fit_transform
from trainer.scale.checkpoints import Checkpoints
from trainer.scale.shards import evenly, shards

BACK_END_SHARDS = 40  # a transform and an SVM learn nothing more from a larger sample


@dataclass(frozen=True)
class IVectorPlan:
    components: Annotated[int, Meta(ge=2, le=512)] = 512
    rank: Annotated[int, Meta(ge=2, le=400)] = 300
    ubm_iterations: Annotated[int, Meta(ge=1, le=200)] = 15
    t_iterations: Annotated[int, Meta(ge=1, le=200)] = 3
    # This bounds the time to fit, the bundle's size and the time to score.
    svm_examples: Annotated[int, Meta(ge=100, le=10_000)] = 2000
    svm_cost: Annotated[float, Meta(gt=0, le=1000)] = 0.3  # C
    svm_sharpness: Annotated[float, Meta(gt=0, le=100)] = 2.0  # a factor on the kernel's gamma
    # What is subtracted from an example: the mean of a few references, or as in the paper.
    svm_bias: Literal["references", "all-genuine"] = "references"


def fit_ivector(
    corpus: Corpus,
    settings: ModelSettings,
    plan: IVectorPlan,
    rng: Generator,
    checkpoints: Checkpoints,
) -> dict[str, bytes]:
    """The scorer's files. As in the paper, forgeries help to fit the UBM and the T-matrix."""
    assert settings.ivector
    seed = int(rng.integers(2**31))
    parts = extractor.extract_features(corpus, settings.trajectory, settings.ivector, checkpoints)
    mixture = extractor.fit_ubm(parts, plan.components, plan.ubm_iterations, seed)
    matrix = extractor.fit_t_matrix(parts, mixture, plan.rank, plan.t_iterations, seed)
    files = {"ubm.npz": to_npz(**mixture), "t_matrix.npz": to_npz(matrix=matrix.astype(np.float16))}
    matrix = from_npz(files["t_matrix.npz"])["matrix"]  # rounded, as a kiosk will have it

    sample = [writer for shard in evenly(shards(corpus), BACK_END_SHARDS) for writer in shard]
    ivectors = settings.ivector.scaled(
        extractor.extract_ivectors(
            evenly(parts, BACK_END_SHARDS), settings.ivector, mixture, matrix
        )
    )
    writers = [ivectors[own] for own, _ in spans(sample) if len(own) > 1]
    files[f"{settings.ivector.transform}.npz"] = to_npz(**fit_transform(writers, settings.ivector))
    if settings.ivector.svm:
        offsets, genuine = _examples(sample, ivectors, plan, rng)
        machine = svm.fit_svm(offsets, genuine, plan.svm_cost, plan.svm_sharpness)
        files["svm.onnx"] = svm.export_svm(machine)
        if settings.personal:
            halves = offsets.astype(np.float16)
            files[EXAMPLES] = to_npz(
                offsets=halves, genuine=genuine == 1, gamma=machine.gamma, cost=machine.C
            )
    return files


def _examples(
    corpus: Corpus, ivectors: Array, plan: IVectorPlan, rng: Generator
) -> tuple[Array, Array]:
    if plan.svm_bias == "all-genuine":
        episodes = svm.whole_writers(corpus)
    else:
        episodes = draw_episodes(corpus, sizes=(10, 10, 5, 5), probes=10, strangers=1, rng=rng)
    offsets, genuine = svm.examples(ivectors, episodes)
    chosen = rng.permutation(len(offsets))[: plan.svm_examples]
    return offsets[chosen], genuine[chosen]
