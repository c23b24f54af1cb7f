"""Fit what the combined method shares among writers."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, to_npz
from edge.features.trajectory import TrajectorySettings, trajectory_of
from edge.features.whole import global_features, size_factors
from firmware_bridge import Signature
from trainer.corpus import Corpus
from trainer.research.combined.pleiades import common_features
from trainer.scale.shards import sample

SAMPLE_SIGNATURES = 15_000
COHORT = 500


def measure(signatures: Sequence[Signature], tracing: TrajectorySettings) -> Array:
    """(signatures, 24) global features."""
    return np.array([global_features(trajectory_of(each, tracing)) for each in signatures])


def fit_whole(corpus: Corpus, tracing: TrajectorySettings, rng: Generator) -> bytes:
    """The common set, a writer's usual variance, and strangers to serve as random forgeries."""
    chosen = sample([writer for writer in corpus if len(writer.genuine) > 1], SAMPLE_SIGNATURES)
    writers = [measure(writer.genuine, tracing) for writer in chosen]
    variances = np.array([(own / size_factors(own.mean(axis=0))).var(axis=0) for own in writers])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an absent channel
        variance = np.nanmedian(variances, axis=0)
    return to_npz(
        common=common_features(writers),
        variance=variance,
        cohort=rng.permutation(np.concatenate(writers))[:COHORT],
    )
