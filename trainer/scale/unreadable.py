"""Find every unreadable file before a long run starts."""

from collections.abc import Sequence
from dataclasses import replace

from firmware_bridge import Signature
from trainer.corpus import Corpus, OnDemand, Writer, read_all
from trainer.scale.shards import shards
from trainer.scale.workers import each


def without_unreadable(corpus: Corpus) -> tuple[list[Writer], list[str]]:
    """Return an opened corpus without its unreadable files, and what is wrong with each."""
    faults: dict[str, str] = {}
    for found in each(_faults, shards(corpus), "checking"):
        faults |= found

    def readable(signatures: Sequence[Signature]) -> OnDemand:
        assert isinstance(signatures, OnDemand)
        return OnDemand([source for source in signatures.sources if str(source) not in faults])

    def sittings(writer: Writer) -> list[int]:
        assert isinstance(writer.genuine, OnDemand)
        pairs = zip(writer.genuine.sources, writer.sittings, strict=False)
        return [sitting for source, sitting in pairs if str(source) not in faults]

    kept = [
        replace(
            w, genuine=readable(w.genuine), forgeries=readable(w.forgeries), sittings=sittings(w)
        )
        for w in corpus
    ]
    return kept, list(faults.values())


def _faults(shard: Corpus) -> dict[str, str]:
    return read_all(shard)[1]
