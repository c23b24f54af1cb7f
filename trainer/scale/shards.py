"""Cut a corpus into parts that fit in memory. The cuts depend on the corpus alone."""

from collections.abc import Sequence
from typing import TypeVar

from trainer.corpus import Corpus, Writer

Item = TypeVar("Item")

SHARD_SIGNATURES = 400


def size(corpus: Corpus) -> int:
    """Count the signatures of a corpus, forgeries included."""
    return sum(len(writer.genuine) + len(writer.forgeries) for writer in corpus)


def shards(corpus: Corpus) -> list[Corpus]:
    """Cut a corpus into runs of whole writers, each just over SHARD_SIGNATURES."""
    parts: list[list[Writer]] = []
    held = SHARD_SIGNATURES
    for writer in corpus:
        if held >= SHARD_SIGNATURES:
            parts.append([])
            held = 0
        parts[-1].append(writer)
        held += size([writer])
    return list(parts)


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """Pick at most `most` items, spread from the first to the last."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def sample(corpus: Corpus, signatures: int) -> Corpus:
    """Pick writers from all over the corpus, with about this many signatures between them."""
    return evenly(corpus, max(len(corpus) * signatures // size(corpus), 6))
