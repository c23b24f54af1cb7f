"""Find every unreadable file before a long run starts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edge.arrays import Arrays
from firmware_bridge import Signature
from trainer.corpus import Corpus, OnDemand, Writer, read_all
from trainer.scale.checkpoints import Checkpoints, key_of
from trainer.scale.shards import shards
from trainer.scale.workers import each


def sift(corpus: Corpus, checkpoints: Checkpoints) -> tuple[list[Writer], list[str]]:
    """An opened corpus without its unreadable files, and what is wrong with each of them."""
    faults: dict[str, str] = {}
    for found in each(partial(_faults, checkpoints), shards(corpus), "checking"):
        faults |= dict(found["faults"].tolist())

    def readable(signatures: Sequence[Signature]) -> OnDemand:
        assert isinstance(signatures, OnDemand)
        return OnDemand([source for source in signatures.sources if str(source) not in faults])

    kept = [
        replace(w, genuine=readable(w.genuine), forgeries=readable(w.forgeries)) for w in corpus
    ]
    return kept, list(faults.values())


def _faults(checkpoints: Checkpoints, shard: Corpus) -> Arrays:
    def look() -> Arrays:
        return {"faults": np.array(list(read_all(shard)[1].items()), str)}

    return checkpoints.keep(key_of("faults", shard), look)
