"""From a corpus to a bundle, which is measured beside the starter on held-out writers."""

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from edge.bundle import Bundle, OperatingPoint
from edge.bundle.manifest import Agreement
from edge.verifier import MIN_REFERENCES
from trainer.corpus import Corpus, CorpusError
from trainer.evaluation.figures import cllr
from trainer.evaluation.protocol import Scores, pooled
from trainer.export import DEFAULT_OPERATING_POINT, make_bundle, revise, self_test_vectors
from trainer.forgeries import with_made_up_forgeries
from trainer.recipes import DEFAULT, Recipe
from trainer.reweighing import rehearse, reweigh
from trainer.scale.checkpoints import Checkpoints
from trainer.thresholds import (
    LIMITS,
    attempts_needed,
    fit_agreement,
    fit_operating_point,
    moved_points,
    no_lower_than,
    safe_point,
    with_least_odds,
)
from trainer.validation import MOST_WRITERS, HeldOut

MIN_WRITERS = 6
HELD_OUT_SHARE = 0.2
USUAL_REFERENCES = 5
MADE_UP_FORGERIES = 10  # in a fit from scratch, for each writer who has no real ones


def train(
    corpus: Corpus,
    recipe: Recipe = DEFAULT,
    seed: int = 0,
    extra: Corpus = (),
    checkpoints: Checkpoints | None = None,
    from_scratch: bool = False,
) -> tuple[Bundle, list[str]]:
    """Return a bundle, and sentences on what the corpus could not show.

    The default recipe starts from the starter, unless it is changed or given `extra` writers, who
    join the fit but never set a threshold. Raises `CorpusError` if there are too few writers.
    """
    if from_scratch or extra or recipe != DEFAULT:
        return _train_from_scratch(corpus, recipe, seed, extra, checkpoints)
    return _train_from_starter(corpus, seed)


def _train_from_starter(corpus: Corpus, seed: int) -> tuple[Bundle, list[str]]:
    """New weights and thresholds, each taken only where the held-out writers bear it out."""
    order = np.random.default_rng(seed).permutation(check_size(corpus))
    usable = [corpus[index] for index in order]
    strangers = attempts_needed(LIMITS[DEFAULT_OPERATING_POINT].random_accepted)
    held_out = HeldOut(usable, _reference_count(usable), folds=2, random_attempts=strangers)
    starter, real = held_out.starter, held_out.has_real_forgeries
    first, second = (rehearse(starter, fold, held_out.references) for fold in held_out.folds)
    # Each half of the writers is scored by weights that were fitted on the other.
    (scores,) = held_out.score([reweigh(starter.bundle, other, real) for other in (second, first)])

    notes = []
    if _is_better(scores, held_out):
        bundle = reweigh(starter.bundle, first + second, real)
    else:
        bundle, scores = starter.bundle, held_out.starter_scores
        notes.append("new weights did no better on held-out writers, so the starter's are kept")
    if not real:
        notes.append("without real forgeries, no threshold is made more lenient than the starter's")
    points = moved_points(bundle.manifest.operating_points, held_out.without_made_up(scores))
    validation = held_out.validate(scores, points[DEFAULT_OPERATING_POINT])
    return revise(bundle, operating_points=points, validation=validation), notes


def _is_better(scores: Scores, held_out: HeldOut) -> bool:
    """Whether they separate forgers better than the starter's do, and cost no customers."""
    accept = held_out.starter.thresholds.accept
    both = scores, held_out.starter_scores
    new, old = (cllr(pooled(each, "genuine"), pooled(each, "skilled")) for each in both)
    new_accepted, old_accepted = ((pooled(each, "genuine") >= accept).sum() for each in both)
    return bool(new < old and new_accepted >= old_accepted)


def _train_from_scratch(
    corpus: Corpus, recipe: Recipe, seed: int, extra: Corpus, checkpoints: Checkpoints | None
) -> tuple[Bundle, list[str]]:
    fitted, others = hold_out(corpus, np.random.default_rng(seed))
    fitted = with_made_up_forgeries(fitted, MADE_UP_FORGERIES, seed + len(corpus))
    draft = uncalibrated(recipe, fit_files([*fitted, *extra], recipe, seed, checkpoints))
    held_out = HeldOut(others, _reference_count(others))
    forms = held_out.score([draft])
    if recipe.settings.personal:
        draft = _on_one_scale(draft, *forms)
        forms = held_out.score([draft])

    points, notes = {}, []
    for name, limits in LIMITS.items():
        point, shortfalls = safe_point(forms, limits)
        if recipe.fusion:
            point = with_least_odds(point, limits)
        if not held_out.has_real_forgeries:
            point = no_lower_than(point, _as_strict_as_starter(forms, held_out, name))
        points[name] = point
        if name == DEFAULT_OPERATING_POINT:
            notes += [f"{each}, so the threshold is a cautious estimate" for each in shortfalls]
    if not held_out.has_real_forgeries:
        notes.append("these thresholds have met no real forger: calibrate them before you publish")
    bundle = revise(
        draft,
        operating_points=points,
        least_agreement=fit_agreement(forms[0]),
        validation=held_out.validate(forms[-1], points[DEFAULT_OPERATING_POINT]),
    )
    return bundle, notes


def _as_strict_as_starter(forms: list[Scores], held_out: HeldOut, name: str) -> float:
    """The threshold that accepts as many genuine signatures as the starter's point `name` does.

    A model that was fitted on made-up forgeries stops them better than it stops real ones.
    """
    accept = held_out.starter.bundle.manifest.operating_points[name].accept
    refused = np.mean(pooled(held_out.starter_scores, "genuine") < accept)
    return max(float(np.quantile(pooled(scores, "genuine"), refused)) for scores in forms)


def _reference_count(writers: Corpus) -> int:
    """The usual number, or fewer if most writers would then have nothing left to verify."""
    return min(USUAL_REFERENCES, int(np.median([len(writer.genuine) for writer in writers])) - 1)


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
    """Fit a recipe on the whole corpus, and return its bundle's files."""
    # On matrices this small, BLAS threads mostly wait for each other.
    with threadpool_limits(1):
        files = recipe.fit(corpus, np.random.default_rng(seed), checkpoints)
    return files | self_test_vectors(recipe.settings, files)


def uncalibrated(recipe: Recipe, files: dict[str, bytes]) -> Bundle:
    """Return a bundle to measure scores with. It accepts nobody."""
    closed = {DEFAULT_OPERATING_POINT: OperatingPoint(0, 1e9, 1e9)}
    return make_bundle(recipe.name, recipe.settings, files, closed, Agreement(0, 0))


def check_size(corpus: Corpus) -> list[int]:
    """Return the places of the writers who can enrol and then verify, or raise `CorpusError`."""
    usable = [index for index, writer in enumerate(corpus) if len(writer.genuine) > MIN_REFERENCES]
    if len(usable) < MIN_WRITERS:
        raise CorpusError(
            f"training needs {MIN_WRITERS} writers with {MIN_REFERENCES + 1} or more genuine "
            f"signatures each, and the corpus has {len(usable)}"
        )
    return usable


def hold_out(corpus: Corpus, rng: np.random.Generator) -> tuple[Corpus, Corpus]:
    """Split a corpus into the writers to fit on, and those to set thresholds on."""
    usable = check_size(corpus)
    count = int(np.clip(HELD_OUT_SHARE * len(usable), 2, MOST_WRITERS))
    held = set(rng.permutation(usable)[:count].tolist())
    fitted = [w for index, w in enumerate(corpus) if index not in held and w.genuine]
    return fitted, [corpus[index] for index in sorted(held)]
