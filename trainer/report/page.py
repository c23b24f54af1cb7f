"""Gather the report's figures and charts into its page."""

from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from edge import Verifier
from edge.scoring.model import FUSION
from trainer.corpus import Corpus, CorpusError
from trainer.evaluation.figures import cllr, summarise, writer_eers
from trainer.evaluation.protocol import KINDS, Scores, pooled
from trainer.report import charts, studies, tradeoff

SLIDER_STEPS = 200
WORST_WRITERS = 10


class Blame(NamedTuple):
    name: str
    errors: dict[str, tuple[int, int]]  # wrong decisions and attempts, by kind
    eer: float | None


def render(verifier: Verifier, corpus: Corpus, runs: list[Scores], protocol: str) -> str:
    """`runs` are the corpus's scores, under the `protocol` that the page will name."""
    manifest, point, scores = verifier.bundle.manifest, verifier.thresholds, tradeoff.merged(runs)
    by_kind = {kind: values for kind in KINDS if len(values := pooled(scores, kind))}
    forgeries = [kind for kind in by_kind if kind != "genuine"]
    if not forgeries:
        raise CorpusError("a report needs forgeries, or a second writer to stand in for them")
    genuine, hardest = by_kind["genuine"], by_kind[forgeries[0]]
    is_ratio = manifest.settings.decided_by == FUSION
    span = np.linspace(np.median(hardest), np.percentile(genuine, 75), SLIDER_STEPS)
    thresholds = np.unique(np.append(span, point.accept))
    effect = studies.effect_of_references(verifier, corpus, forgeries[0])
    maps = studies.maps(verifier, corpus)
    points = dict(sorted(manifest.operating_points.items(), key=lambda item: -item[1].accept))
    figures = {name: summarise(runs[0], each, *runs[1:]) for name, each in points.items()}

    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html").render(
        manifest=manifest,
        protocol=protocol,
        chosen=verifier.operating_point,
        points=points,
        figures=figures,
        at_points=tradeoff.choices(runs, np.array([each.accept for each in points.values()])),
        forgeries=forgeries,
        labels=charts.LABELS,
        slider=tradeoff.choices(runs, thresholds),
        slider_start=int(thresholds.searchsorted(point.accept)),
        fixed={kind: tradeoff.at_fixed_rates(runs, kind) for kind in forgeries},
        worst=_worst_writers(scores, point.accept),
        cllr=cllr(genuine, hardest) if is_ratio else None,
        det=charts.det(by_kind, points),
        distributions=charts.distributions(by_kind, point),
        calibration=charts.calibration(genuine, hardest, is_ratio),
        references=effect and charts.references(effect, forgeries[0]),
        raw_map=charts.scatter(maps.raw, maps),
        unbiased_map=charts.scatter(maps.without_bias, maps),
    )


def _worst_writers(scores: Scores, accept: float) -> list[Blame]:
    """Each kind of error weighs the same, so the rare accepted forgeries are not crowded out."""
    attempts = np.array([[len(getattr(writer, kind)) for kind in KINDS] for writer in scores])
    errors = np.array([[(getattr(w, kind) >= accept).sum() for kind in KINDS] for w in scores])
    errors[:, 0] = attempts[:, 0] - errors[:, 0]  # for genuine ones, the error is not to accept
    harm = (errors / errors.sum(axis=0).clip(1)).sum(axis=1)
    eers = writer_eers(scores)
    return [
        Blame(
            scores[at].name,
            {kind: (errors[at, k], attempts[at, k]) for k, kind in enumerate(KINDS)},
            None if np.isnan(eers[at]) else eers[at],
        )
        for at in np.argsort(-harm, kind="stable")[:WORST_WRITERS]
        if harm[at]
    ]
