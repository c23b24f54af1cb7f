"""Rehearsals of enrolment and verification, on which the back ends are fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.arrays import Array
from edge.verifier import MIN_REFERENCES
from firmware_bridge import Signature
from trainer.corpus import Corpus


@dataclass(frozen=True)
class Episode:
    """One enrolment and its probes, as indices into `all_signatures`."""

    writer: int  # index into the corpus
    references: Array
    own: Array
    skilled: Array
    random: Array

    @property
    def probes(self) -> Array:
        return np.concatenate([self.own, self.skilled, self.random])

    @property
    def genuine(self) -> Array:
        """1 for each probe that is the writer's own, else 0."""
        return (np.arange(len(self.probes)) < len(self.own)).astype(np.int64)


def all_signatures(corpus: Corpus) -> list[Signature]:
    return [each for writer in corpus for each in (*writer.genuine, *writer.forgeries)]


def spans(corpus: Corpus) -> Iterator[tuple[Array, Array]]:
    """Where each writer's genuine signatures and forgeries lie in `all_signatures`."""
    start = 0
    for writer in corpus:
        middle = start + len(writer.genuine)
        end = middle + len(writer.forgeries)
        yield np.arange(start, middle), np.arange(middle, end)
        start = end


def draw_episodes(
    corpus: Corpus, sizes: Sequence[int], probes: int, strangers: int, rng: Generator
) -> list[Episode]:
    """An episode for each writer and each number of references in `sizes`.

    The references are consecutive signatures, like those of one sitting, and they come from the
    start and the end of a writer's series by turns. Where a writer has no skilled forgeries,
    more strangers stand in.
    """
    writers = list(spans(corpus))
    episodes = []
    for index, (own, forged) in enumerate(writers):
        if len(own) <= MIN_REFERENCES:
            continue
        for turn, size in enumerate(sizes):
            series = own[::-1] if turn % 2 else own
            references, rest = np.split(series, [min(size, len(own) - 1)])
            count = strangers if len(forged) else min(probes, len(rest))
            others = (index + rng.integers(1, len(writers), count)) % len(writers)
            random = [rng.choice(writers[other][0]) for other in others]
            genuine, skilled = (rng.permutation(each)[:probes] for each in (rest, forged))
            episodes.append(Episode(index, references, genuine, skilled, np.array(random, np.intp)))
    return episodes
