"""Refit a bundle's thresholds on a site's own signatures."""

from collections.abc import Mapping

from edge import Verifier
from edge.bundle import Bundle
from edge.bundle.manifest import Calibration
from trainer.corpus import Corpus
from trainer.evaluation.protocol import score_forms
from trainer.export import revise
from trainer.thresholds import LIMITS, Limits
from trainer.training import safe_point


def calibrate(
    bundle: Bundle, corpus: Corpus, references: int = 5, limits: Mapping[str, Limits] = LIMITS
) -> Bundle:
    """The same model with new thresholds. The corpus's writers must be new to it."""
    forms = score_forms(Verifier(bundle), corpus, references)
    scores = forms[0]
    manifest = bundle.manifest
    points, shortfalls = dict(manifest.operating_points), []
    for name, wanted in limits.items():
        before = points.get(name, points[manifest.default_operating_point])
        points[name], missed = safe_point(forms, wanted, before)
        shortfalls += [f"{name}: {sentence}" for sentence in missed]
    calibration = Calibration(
        writers=len(scores),
        genuine=sum(len(writer.genuine) for writer in scores),
        skilled=sum(len(writer.skilled) for writer in scores),
        random=sum(len(writer.random) for writer in scores),
        shortfalls=tuple(shortfalls),
    )
    return revise(bundle, operating_points=points, calibration=calibration)
