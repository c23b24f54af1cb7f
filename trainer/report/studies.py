"""The report's own experiments, on a bounded sample of the writers."""

from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from edge import Verifier
from edge.arrays import Array
from trainer.corpus import Corpus
from trainer.evaluation.arrangement import Arrangement
from trainer.evaluation.figures import eer_with_interval
from trainer.evaluation.protocol import BLOCK_WRITERS, score_corpus
from trainer.progress import progress, quietly
from trainer.report.tradeoff import ErrorRate
from trainer.scale.shards import evenly

REFERENCE_COUNTS = (1, 2, 3, 5, 7, 10)
LEAST_PROBES = 2
STRANGERS = 30
MAPPED_WRITERS = 10
MAPPED_SIGNATURES = 30  # of each kind, for each writer


class Maps(NamedTuple):
    """t-SNE views of (signatures, 2) points."""

    raw: Array
    without_bias: Array
    writer: Array
    genuine: Array


def effect_of_references(verifier: Verifier, corpus: Corpus, kind: str) -> dict[int, ErrorRate]:
    """Return the EER for each number of references. All meet the same probes."""
    writers = evenly(corpus, BLOCK_WRITERS)
    lengths = [len(writer.genuine) for writer in writers]
    most = np.median(lengths) - LEAST_PROBES
    counts = [n for n in REFERENCE_COUNTS if n <= most and n in verifier.reference_counts]
    rates, rng = {}, np.random.default_rng(0)
    for count in progress(counts, "references"):
        protocol = Arrangement(count, probes=(counts[-1], max(lengths)))
        arranged = [protocol.arrange(writer, rng) for writer in writers]
        with quietly():
            scores = score_corpus(verifier, arranged, count, STRANGERS * (kind == "random"))
        eer, interval = eer_with_interval([scores], kind)
        if eer is not None and interval:
            rates[count] = ErrorRate(eer, *interval)
    return rates


def maps(verifier: Verifier, corpus: Corpus) -> Maps:
    """Map the i-vectors as their paper's Figures 2 and 3 do, or else the global features."""
    name = "ivector" if verifier.bundle.manifest.settings.ivector else "whole"
    rows = [
        (verifier.prepare(signature).descriptions[name], index, kind is writer.genuine)
        for index, writer in enumerate(evenly([w for w in corpus if w.genuine], MAPPED_WRITERS))
        for kind in (writer.genuine, writer.forgeries)
        for signature in kind[:MAPPED_SIGNATURES]
    ]
    vectors, writers, genuine = map(np.array, zip(*rows, strict=True))
    if name == "whole":
        vectors = vectors[:, ~np.isnan(vectors).any(axis=0)]
        vectors /= vectors.std(axis=0) + 1e-12
    biases = np.array([vectors[genuine & (writers == w)].mean(axis=0) for w in np.unique(writers)])
    tsne = TSNE(perplexity=min(30, len(rows) / 3), random_state=0, max_iter=500)
    views = (tsne.fit_transform(each) for each in (vectors, vectors - biases[writers]))
    return Maps(next(views), next(views), writers, genuine)
