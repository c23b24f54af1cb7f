"""Fit every part of the i-vector scorer."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, to_npz, unit
from edge.features.trace import TraceSettings, trace
from edge.scoring.ivector import IVectorSettings, frames
from edge.scoring.total_variability import TotalVariability
from edge.scoring.ubm import Statistics, Ubm
from trainer.corpus import Corpus, CorpusError
from trainer.episodes import all_signatures, draw_episodes, spans
from trainer.fitting import svm, total_variability, ubm
from trainer.fitting.wccn import fit_wccn
from trainer.progress import progress

SEEDING_FRAMES = 20_000


@dataclass(frozen=True)
class IVectorPlan:
    components: int = 256
    rank: int = 200
    ubm_iterations: int = 15
    t_iterations: int = 3
    wccn_shrinkage: float = 0.5
    svm_examples: int = 3000  # bounds the time to fit, the bundle's size and the time to score


def fit_ivector(
    corpus: Corpus,
    tracing: TraceSettings,
    settings: IVectorSettings,
    plan: IVectorPlan,
    rng: Generator,
) -> dict[str, bytes]:
    """The scorer's files. As in the paper, forgeries help to fit the UBM and the T-matrix."""
    signatures = progress(all_signatures(corpus), "features")
    features = [frames(trace(signature, tracing), settings) for signature in signatures]
    mixture = _fit_ubm(np.concatenate(features), plan, rng)
    statistics = [mixture.statistics(each) for each in features]
    matrix = _fit_t_matrix(statistics, plan, rng).astype(np.float16)
    variability = TotalVariability(matrix.astype(np.float32))
    ivectors = unit(
        np.stack([variability.ivector(each) for each in progress(statistics, "i-vectors")])
    )

    writers = [ivectors[own] for own, _ in spans(corpus) if len(own) > 1]
    episodes = draw_episodes(corpus, sizes=(10, 10, 5, 5), probes=10, strangers=1, rng=rng)
    offsets, genuine = svm.examples(ivectors, episodes)
    chosen = rng.permutation(len(offsets))[: plan.svm_examples]
    return {
        "ubm.npz": to_npz(
            weights=mixture.weights, means=mixture.means, variances=mixture.variances
        ),
        "t_matrix.npz": to_npz(matrix=matrix),
        "wccn.npz": to_npz(transform=fit_wccn(writers, plan.wccn_shrinkage)),
        "svm.onnx": svm.export_svm(svm.fit_svm(offsets[chosen], genuine[chosen])),
    }


def _fit_ubm(features: Array, plan: IVectorPlan, rng: Generator) -> Ubm:
    if len(features) < plan.components:
        raise CorpusError(f"the corpus has too little ink for {plan.components} components")
    sample = features[rng.permutation(len(features))[:SEEDING_FRAMES]]
    model = ubm.initial(sample, plan.components, int(rng.integers(2**31)))
    for _ in progress(range(plan.ubm_iterations), "UBM"):
        model = ubm.m_step(ubm.e_step(model, features)[0])
    return model


def _fit_t_matrix(statistics: list[Statistics], plan: IVectorPlan, rng: Generator) -> Array:
    counts, offsets = (np.stack(column) for column in zip(*statistics, strict=True))
    features = offsets.shape[1] // plan.components
    model = total_variability.initial(
        plan.components, features, plan.rank, int(rng.integers(2**31))
    )
    for _ in progress(range(plan.t_iterations), "T-matrix"):
        model = total_variability.m_step(model, total_variability.e_step(model, counts, offsets))
    return model.matrix
