"""From a corpus to a bundle: fit on most writers, and set thresholds on the others."""

import numpy as np
from threadpoolctl import threadpool_limits

from edge import Verifier
from edge.bundle import Bundle, OperatingPoint
from edge.bundle.manifest import Agreement
from edge.verifier import MIN_REFERENCES
from trainer.corpus import Corpus, CorpusError
from trainer.evaluation import score_corpus
from trainer.export import DEFAULT_OPERATING_POINT, make_bundle, revise, self_test_vectors
from trainer.recipes import Recipe
from trainer.thresholds import LIMITS, fit_agreement, fit_operating_point

MIN_WRITERS = 6
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 500
USUAL_REFERENCES = 5


def train(
    corpus: Corpus, recipe: Recipe, seed: int = 0, extra: Corpus = ()
) -> tuple[Bundle, list[str]]:
    """The bundle, and what its default thresholds could not be shown to meet.

    `extra` writers, such as synthetic ones, join the fit but never set a threshold.
    """
    fitted, held_out = hold_out(corpus, np.random.default_rng(seed))
    files = fit_files([*fitted, *extra], recipe, seed)
    draft = uncalibrated(recipe, files)
    references = min(USUAL_REFERENCES, max(len(writer.genuine) for writer in held_out) - 1)
    scores = score_corpus(Verifier(draft), held_out, references)
    points = {name: fit_operating_point(scores, limits) for name, limits in LIMITS.items()}
    thresholds = {name: point for name, (point, _) in points.items()}
    bundle = revise(draft, operating_points=thresholds, least_agreement=fit_agreement(scores))
    return bundle, points[DEFAULT_OPERATING_POINT][1]


def fit_files(corpus: Corpus, recipe: Recipe, seed: int) -> dict[str, bytes]:
    # On matrices this small, BLAS threads mostly wait for each other.
    with threadpool_limits(1):
        files = recipe.fit(corpus, np.random.default_rng(seed))
    return files | self_test_vectors(recipe.settings, files)


def uncalibrated(recipe: Recipe, files: dict[str, bytes]) -> Bundle:
    """A bundle to measure scores with. It accepts nobody."""
    closed = {DEFAULT_OPERATING_POINT: OperatingPoint(0, 1e9, 1e9)}
    return make_bundle(recipe.name, recipe.settings, files, closed, Agreement(0, 0))


def hold_out(corpus: Corpus, rng: np.random.Generator) -> tuple[Corpus, Corpus]:
    """The writers to fit on, and those to set thresholds on."""
    usable = [index for index, writer in enumerate(corpus) if len(writer.genuine) > MIN_REFERENCES]
    if len(usable) < MIN_WRITERS:
        raise CorpusError(
            f"training needs {MIN_WRITERS} writers with {MIN_REFERENCES + 1} or more genuine "
            f"signatures each, and the corpus has {len(usable)}"
        )
    count = int(np.clip(HELD_OUT_SHARE * len(usable), 2, MAX_HELD_OUT))
    held = set(rng.permutation(usable)[:count].tolist())
    fitted = [w for index, w in enumerate(corpus) if index not in held and w.genuine]
    return fitted, [corpus[index] for index in sorted(held)]
