"""Measure a bundle as a branch would meet it."""

from edge import Verifier
from trainer.corpus import Corpus
from trainer.evaluation.figures import Evaluation, summarise
from trainer.evaluation.protocol import STRANGERS, Scores, score_adapting, score_corpus

__all__ = ["Evaluation", "Scores", "evaluate", "score_adapting", "score_corpus", "summarise"]


def evaluate(
    verifier: Verifier, corpus: Corpus, references: int = 5, strangers: int = STRANGERS
) -> Evaluation:
    """Return a verifier's error rates under the protocol.

    Raises `CorpusError` if no writer has more genuine signatures than `references`.
    """
    return summarise(score_corpus(verifier, corpus, references, strangers), verifier.thresholds)
