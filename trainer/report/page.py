"""Gather the report's figures and charts into its page."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from edge import Signature, Verifier
from edge.scoring.model import FUSION
from trainer.corpus import Corpus, CorpusError
from trainer.evaluation.comparison import RATE_LABELS, rate_changes
from trainer.evaluation.figures import cllr, summarise
from trainer.evaluation.protocol import KINDS, Scores, pooled
from trainer.evaluation.research import ResearchVerifier
from trainer.report import charts, studies, tradeoff
from trainer.report.worst_writers import worst_writers

SLIDER_STEPS = 200
CHANGED_WRITERS = 10


@dataclass(frozen=True)
class Subject:
    """The corpus that a report is about, and the terms on which it was scored."""

    folder: Path
    corpus: Corpus
    files: Mapping[Signature, str]
    references: int
    strangers: int
    terms: str  # in words


class ChangedWriter(NamedTuple):
    name: str
    accepted: dict[
        str, tuple[int, int, int]
    ]  # by kind: under the old bundle, the new, and of how many


def render(
    subject: Subject,
    verifier: Verifier,
    runs: list[Scores],
    old: tuple[Verifier, Scores] | None = None,
) -> str:
    """Return the page for a bundle's scores, beside those of an `old` bundle if one is given.

    Raises `CorpusError` if there are no forgeries of any kind.
    """
    # The studies meet each signature many times.
    verifier = ResearchVerifier(verifier.bundle, verifier.operating_point, memory={})
    manifest, point, scores = verifier.bundle.manifest, verifier.thresholds, tradeoff.merged(runs)
    by_kind = _by_kind(scores)
    forgeries = [kind for kind in by_kind if kind != "genuine"]
    if not forgeries:
        raise CorpusError("a report needs forgeries, or a second writer to stand in for them")
    genuine, hardest = by_kind["genuine"], by_kind[forgeries[0]]
    is_ratio = manifest.settings.decided_by == FUSION
    span = np.linspace(np.median(hardest), np.percentile(genuine, 75), SLIDER_STEPS)
    thresholds = np.unique(np.append(span, point.accept))
    effect = studies.effect_of_references(verifier, subject.corpus, forgeries[0])
    maps = studies.maps(verifier, subject.corpus)
    points = dict(sorted(manifest.operating_points.items(), key=lambda item: -item[1].accept))
    figures = {name: summarise(runs[0], each, *runs[1:]) for name, each in points.items()}

    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html").render(
        subject=subject,
        manifest=manifest,
        chosen=verifier.operating_point,
        points=points,
        figures=figures,
        at_points=tradeoff.errors_at(runs, np.array([each.accept for each in points.values()])),
        forgeries=forgeries,
        labels=charts.LABELS,
        colours=charts.COLOURS,
        slider=tradeoff.errors_at(runs, thresholds),
        slider_start=int(thresholds.searchsorted(point.accept)),
        fixed={kind: tradeoff.at_fixed_rates(runs, kind) for kind in forgeries},
        comparison=old and _comparison(*old, verifier, runs[0], forgeries[0]),
        worst=worst_writers(
            verifier, subject.corpus, subject.files, scores, subject.references, subject.strangers
        ),
        adapting=len(runs) > 1,
        score_range=(float(np.percentile(hardest, 25)), float(genuine.max())),
        cllr=cllr(genuine, hardest) if is_ratio else None,
        det=charts.det(by_kind, points),
        distributions=charts.distributions(by_kind, point),
        calibration=charts.calibration(genuine, hardest, is_ratio),
        references=effect and charts.references(effect, forgeries[0]),
        raw_map=charts.scatter(maps.raw, maps),
        unbiased_map=charts.scatter(maps.without_bias, maps),
    )


def _by_kind(scores: Scores) -> charts.Pooled:
    return {kind: values for kind in KINDS if len(values := pooled(scores, kind))}


def _comparison(
    old: Verifier, old_scores: Scores, new: Verifier, new_scores: Scores, kind: str
) -> dict[str, object]:
    writers = [
        ChangedWriter(
            before.name,
            {
                each: (
                    int((getattr(before, each) >= old.thresholds.accept).sum()),
                    int((getattr(after, each) >= new.thresholds.accept).sum()),
                    len(getattr(before, each)),
                )
                for each in ("genuine", kind)
            },
        )
        for before, after in zip(old_scores, new_scores, strict=True)
    ]

    def moved(writer: ChangedWriter) -> int:
        return sum(abs(after - before) for before, after, _ in writer.accepted.values())

    curves = {
        "old": (_by_kind(old_scores), old.thresholds),
        "new": (_by_kind(new_scores), new.thresholds),
    }
    return {
        "old": old,
        "labels": RATE_LABELS,
        "changes": rate_changes(old_scores, old.thresholds, new_scores, new.thresholds),
        "writers": sorted(filter(moved, writers), key=moved, reverse=True)[:CHANGED_WRITERS],
        "det": charts.det_of_bundles(curves, kind),
    }
