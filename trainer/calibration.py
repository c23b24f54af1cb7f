"""Refit a bundle's thresholds on a site's own signatures."""

from collections.abc import Mapping

from msgspec.structs import replace

from edge.bundle import Bundle
from edge.bundle.manifest import Calibration
from trainer.corpus import Corpus
from trainer.evaluation.protocol import KINDS, pooled
from trainer.export import revise
from trainer.thresholds import LIMITS, Limits, attempts_needed, safe_point
from trainer.validation import HeldOut


def calibrate(
    bundle: Bundle,
    corpus: Corpus,
    references: int = 5,
    limits: Mapping[str, Limits] = LIMITS,
    screened: bool = False,
) -> tuple[Bundle, list[str]]:
    """Return the same model with new thresholds, and a sentence on each limit left unshown.

    The corpus's writers must be new to the model. It is `screened` if some of their signatures are
    in it because they were accepted. Raises `CorpusError` if no writer can be verified.
    """
    manifest, held_out = bundle.manifest, HeldOut(corpus, references)
    with_made_up = held_out.score([bundle])
    forms = [held_out.without_made_up(scores) for scores in with_made_up]
    genuine, skilled, random = (len(pooled(forms[0], kind)) for kind in KINDS)
    default = manifest.default_operating_point
    calibrated = skilled >= attempts_needed(
        limits.get(default, LIMITS["standard"]).skilled_accepted
    )

    points, shortfalls = dict(manifest.operating_points), []
    for name, wanted in limits.items():
        before = manifest.operating_points.get(name, manifest.operating_points[default])
        points[name], missed = safe_point(forms, wanted, before)
        # Without forgeries nothing shows how many more a lower `reject` would send to a teller,
        # and screened signatures hide how many customers a higher one would turn away.
        if screened or not calibrated:
            points[name] = replace(points[name], reject=min(before.reject, points[name].accept))
        shortfalls += [f"{name}: {sentence}" for sentence in missed]
    calibration = Calibration(len(forms[0]), genuine, skilled, random, tuple(shortfalls))
    return revise(
        bundle,
        operating_points=points,
        calibration=calibration if calibrated else manifest.calibration,
        validation=held_out.validate(with_made_up[-1], points[default]),
    ), shortfalls
