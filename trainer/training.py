"""From a corpus to a bundle: fit on most writers, and set thresholds on the others."""

import numpy as np
from msgspec.structs import astuple, replace
from threadpoolctl import threadpool_limits

from edge import Verifier
from edge.bundle import Bundle, OperatingPoint
from edge.bundle.manifest import Agreement
from edge.verifier import MIN_REFERENCES
from trainer.corpus import Corpus, CorpusError
from trainer.evaluation.protocol import Scores, pooled, score_forms
from trainer.export import DEFAULT_OPERATING_POINT, make_bundle, revise, self_test_vectors
from trainer.recipes import Recipe
from trainer.scale.checkpoints import Checkpoints
from trainer.thresholds import LIMITS, Limits, fit_agreement, fit_operating_point, with_least_odds

MIN_WRITERS = 6
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 500
USUAL_REFERENCES = 5


def train(
    corpus: Corpus,
    recipe: Recipe,
    seed: int = 0,
    extra: Corpus = (),
    checkpoints: Checkpoints | None = None,
) -> tuple[Bundle, list[str]]:
    """The bundle, and what its default thresholds could not be shown to meet.

    `extra` writers, such as synthetic ones, join the fit but never set a threshold.
    """
    fitted, held_out = hold_out(corpus, np.random.default_rng(seed))
    files = fit_files([*fitted, *extra], recipe, seed, checkpoints)
    draft = uncalibrated(recipe, files)
    references = min(USUAL_REFERENCES, max(len(writer.genuine) for writer in held_out) - 1)
    forms = score_forms(Verifier(draft), held_out, references)
    if recipe.settings.personal:
        draft = _on_one_scale(draft, *forms)
        forms = score_forms(Verifier(draft), held_out, references)
    points = {name: safe_point(forms, limits) for name, limits in LIMITS.items()}
    thresholds = {name: point for name, (point, _) in points.items()}
    if recipe.fusion:
        thresholds = {name: with_least_odds(thresholds[name], LIMITS[name]) for name in LIMITS}
    bundle = revise(draft, operating_points=thresholds, least_agreement=fit_agreement(forms[0]))
    return bundle, points[DEFAULT_OPERATING_POINT][1]


def safe_point(
    forms: list[Scores], limits: Limits, before: OperatingPoint | None = None
) -> tuple[OperatingPoint, list[str]]:
    """`fit_operating_point`, within the limits for customers with and without their own model."""
    fits = [fit_operating_point(scores, limits, before) for scores in forms]
    rejects, accepts, updates = zip(*(astuple(point) for point, _ in fits), strict=True)
    return OperatingPoint(min(rejects), max(accepts), max(updates)), fits[0][1]


def _on_one_scale(draft: Bundle, shared: Scores, personal: Scores) -> Bundle:
    """Give per-writer scores the shared scorer's spread, and its default accept threshold."""
    limits, settings = LIMITS[DEFAULT_OPERATING_POINT], draft.manifest.settings
    assert settings.personal
    spreads, accepts = [], []
    for scores in (shared, personal):
        spreads.append(np.append(pooled(scores, "genuine"), pooled(scores, "random")).std())
        accepts.append(fit_operating_point(scores, limits)[0].accept)
    gain = float(spreads[0] / spreads[1])
    bias, shared_weight = accepts[0] - gain * accepts[1], gain * settings.personal.shared_weight
    scaled = replace(settings.personal, gain=gain, bias=bias, shared_weight=shared_weight)
    return revise(draft, settings=replace(settings, personal=scaled))


def fit_files(
    corpus: Corpus, recipe: Recipe, seed: int, checkpoints: Checkpoints | None = None
) -> dict[str, bytes]:
    # On matrices this small, BLAS threads mostly wait for each other.
    with threadpool_limits(1):
        files = recipe.fit(corpus, np.random.default_rng(seed), checkpoints)
    return files | self_test_vectors(recipe.settings, files)


def uncalibrated(recipe: Recipe, files: dict[str, bytes]) -> Bundle:
    """A bundle to measure scores with. It accepts nobody."""
    closed = {DEFAULT_OPERATING_POINT: OperatingPoint(0, 1e9, 1e9)}
    return make_bundle(recipe.name, recipe.settings, files, closed, Agreement(0, 0))


def check_size(corpus: Corpus) -> list[int]:
    """The writers who have enough to enrol and then verify. There must be a few."""
    usable = [index for index, writer in enumerate(corpus) if len(writer.genuine) > MIN_REFERENCES]
    if len(usable) < MIN_WRITERS:
        raise CorpusError(
            f"training needs {MIN_WRITERS} writers with {MIN_REFERENCES + 1} or more genuine "
            f"signatures each, and the corpus has {len(usable)}"
        )
    return usable


def hold_out(corpus: Corpus, rng: np.random.Generator) -> tuple[Corpus, Corpus]:
    """The writers to fit on, and those to set thresholds on."""
    usable = check_size(corpus)
    count = int(np.clip(HELD_OUT_SHARE * len(usable), 2, MAX_HELD_OUT))
    held = set(rng.permutation(usable)[:count].tolist())
    fitted = [w for index, w in enumerate(corpus) if index not in held and w.genuine]
    return fitted, [corpus[index] for index in sorted(held)]
