"""The accuracy tables of docs/accuracy.md. With no argument, those on the development sets."""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.peers import CORPORA, channels, run_peer
from edge import Signature, Verifier
from edge.policy.enrolment import EnrolmentRefused, check_references
from edge.scoring import alignment, habits, ivector
from trainer import starter
from trainer.corpus import Writer, load_corpus, synthetic_corpus
from trainer.evaluation import evaluate, score_adapting, score_corpus, summarise
from trainer.evaluation.figures import cllr
from trainer.evaluation.protocol import WriterScores, pooled
from trainer.fitting.fusion import FusionPlan, fit_fusion
from trainer.recipes import FUSED, I_VECTOR
from trainer.training import fit_files, train, uncalibrated

DEVELOPMENT = {
    "Task 1": "svc2004/Task1",
    "Visual": "susig/VisualSubCorpus",
    "sample": "svc2004/sample",
}
TEST = {"Task 2": "svc2004/Task2", "Blind": "susig/BlindSubCorpus"}
LARGE = ["Task 1", "Visual"]
EVERY_STRANGER = 10_000
SYNTHETIC_WRITERS = 100
OUTCOMES = ("Skilled EER", "Genuine accepted", "Skilled accepted")


@cache
def corpus(name):
    return load_corpus(CORPORA / (DEVELOPMENT | TEST)[name])


def heading(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def share(value, interval):
    return f"{value:.2f} ({interval[0]:.1f}-{interval[1]:.1f})"


def eer(figures):
    return share(figures.skilled_eer, figures.skilled_eer_interval)


def outcomes(figures):
    kinds = (figures.genuine, figures.skilled)
    return eer(figures), *(share(each.accepted, each.accepted_interval) for each in kinds)


def refused(verifier, writers):
    count = 0
    for writer in writers:
        try:
            check_references(verifier, writer.genuine[:5])
        except EnrolmentRefused:
            count += 1
    return f"{count} of {len(writers)}"


def defaults(names):
    """What a kiosk does as shipped."""
    verifier = Verifier.load()
    results = [evaluate(verifier, corpus(name), 5, EVERY_STRANGER) for name in names]
    heading("Starter, 5 references", *names)
    row("Skilled EER", *map(eer, results))
    row("Random EER", *(share(each.random_eer, each.random_eer_interval) for each in results))
    for kind in ("genuine", "skilled", "random"):
        ends = [getattr(each, kind) for each in results]
        row(f"{kind.title()} accepted", *(share(e.accepted, e.accepted_interval) for e in ends))
        row(f"{kind.title()} rejected", *(share(e.rejected, e.rejected_interval) for e in ends))
        row(f"{kind.title()}, in five tries", *(f"{e.accepted_in_five_tries:.2f}" for e in ends))
    row("Random forgeries tried", *(each.random.attempts for each in results))
    row("Refused at enrolment", *(refused(verifier, corpus(name)) for name in names))


def adapting(verifier, writers, forgeries_first=False):
    first, *others = score_adapting(verifier, writers, 5, 0, forgeries_first)
    return summarise(first, verifier.thresholds, *others)


def updates(names):
    verifier = Verifier.load()
    heading("Starter, updates on", *OUTCOMES)
    for name in names:
        row(f"{name}, forgeries at random", *outcomes(adapting(verifier, corpus(name))))
        row(f"{name}, forgeries first", *outcomes(adapting(verifier, corpus(name), True)))


def peer(name, references):
    """dtaidistance's mean distance to the references, over the root of their own."""
    ink, jobs = [], []
    for writer in corpus(name):
        start = len(ink)
        ink += map(channels, [*writer.genuine, *writer.forgeries])
        jobs += [[probe, *range(start, start + references)] for probe in range(start, len(ink))]
    distances, scores = run_peer("dtw", ink, jobs=jobs)["distances"].mean(axis=1), []
    for writer in corpus(name):
        ends = np.cumsum([references, len(writer.genuine) - references, len(writer.forgeries)])
        own, genuine, skilled, distances = np.split(distances, ends)
        scale = -np.sqrt(own.mean())
        scores.append(WriterScores(writer.name, genuine / scale, skilled / scale, np.array([])))
    return summarise(scores, Verifier.load().thresholds)


def development():
    defaults(list(DEVELOPMENT))
    updates(LARGE)
    heading("Starter", *OUTCOMES)
    for name in LARGE:
        for count in (3, 10, 12):
            figures = evaluate(Verifier.load(), corpus(name), count, 0)
            row(f"{name}, {count} references", *outcomes(figures))
        for point in ("strict", "lenient"):
            figures = evaluate(Verifier.load(operating_point=point), corpus(name), 5, 0)
            row(f"{name}, `{point}`", *outcomes(figures))


def on_tablet(ink, rate_hz, grid, pressure_curve):
    """As if recorded at another rate, on a grid of so many steps across, with another pen."""
    times = [np.arange(ink.t[s][0], ink.t[s][-1] + 1e-6, 1 / rate_hz) for s in ink.strokes]
    t, step = np.concatenate(times), np.ptp(ink.x) / grid
    x, y = (np.round(np.interp(t, ink.t, axis) / step) for axis in (ink.x, ink.y))
    pressure = None
    if pressure_curve and ink.pressure is not None:
        pressure = 0.5 * np.interp(t, ink.t, ink.pressure) ** pressure_curve
    return Signature(t, x, y, np.cumsum([0, *map(len, times[:-1])]), pressure=pressure)


def tablets():
    """References as recorded, and probes as from another tablet."""
    heading("Probes", *OUTCOMES)
    for label, tablet in {
        "200 Hz, another pressure curve": (200, 5000, 0.6),
        "60 Hz, no pressure": (60, 5000, None),
        "300 steps across the signature": (100, 300, 1),
    }.items():
        for name in LARGE:
            writers = [
                Writer(
                    each.name,
                    [*each.genuine[:5], *(on_tablet(ink, *tablet) for ink in each.genuine[5:])],
                    [on_tablet(ink, *tablet) for ink in each.forgeries],
                )
                for each in corpus(name)
            ]
            row(f"{name}, {label}", *outcomes(evaluate(Verifier.load(), writers, 5, 0)))


def ablation():
    """The starter's scorers, with the fusion refitted on synthetic writers less one part."""
    plan, files = FusionPlan(), Verifier.load().bundle.files
    trials = FUSED.rehearse(synthetic_corpus(starter.SEEDS), plan, np.random.default_rng(0))
    path = ("timing", "rhythm")
    parts = {
        "nothing": (),
        "i-vector, both back ends": ivector.MEASURES,
        "i-vector, WCCN cosine": ("style_angle",),
        "i-vector, SVM": ("style_margin",),
        "alignment": (*alignment.MEASURES, *alignment.PRESSURE_MEASURES, "steadiness"),
        "the path's shape": path,
        "pressure": alignment.PRESSURE_MEASURES,
        "steadiness": ("steadiness",),
        "global habits": habits.MEASURES,
    }
    heading("Left out", *(f"{name} {what}" for name in DEVELOPMENT for what in ("EER", "Cllr")))
    for part, names in parts.items():
        kept = replace(plan, evidence=tuple(name for name in plan.evidence if name not in names))
        verifier = Verifier(uncalibrated(FUSED, files | {"fusion.npz": fit_fusion(trials, kept)}))
        cells = []
        for name in DEVELOPMENT:
            # Enrolling from either end of each series doubles the trials.
            reverse = [replace(each, genuine=each.genuine[::-1]) for each in corpus(name)]
            scores = score_corpus(verifier, [*corpus(name), *reverse], 5, 0)
            cells += [
                f"{summarise(scores, verifier.thresholds).skilled_eer:.2f}",
                f"{cllr(pooled(scores, 'genuine'), pooled(scores, 'skilled')):.3f}",
            ]
        row(part, *cells)


def disjoint(folds=3):
    """Fit on the development sets less a third of their writers, and score those."""
    made_up = synthetic_corpus(starter.SEEDS[:SYNTHETIC_WRITERS])
    scores = {name: [] for name in DEVELOPMENT}
    for fold in range(folds):
        others = [w for n in DEVELOPMENT for at, w in enumerate(corpus(n)) if at % folds != fold]
        verifier = Verifier(uncalibrated(FUSED, fit_files([*others, *made_up], FUSED, seed=0)))
        for name in DEVELOPMENT:
            scores[name] += score_corpus(verifier, corpus(name)[fold::folds], 5, 0)
    heading("Writer-disjoint, 5 references", *DEVELOPMENT)
    row("Skilled EER", *(eer(summarise(each, verifier.thresholds)) for each in scores.values()))


def test():
    """For a finished candidate only: every look at these corpora wears them out."""
    defaults(list(TEST))
    updates(list(TEST))
    writers = [writer for name in DEVELOPMENT for writer in corpus(name)]
    made_up = synthetic_corpus(starter.SEEDS[:SYNTHETIC_WRITERS])
    fitted = Verifier(train(writers, FUSED, extra=made_up)[0])
    systems = {
        "`fused`, development sets and synthetic": fitted,
        "`fused`, the starter": Verifier.load(),
        "`i-vector`, Task 1": Verifier(train(corpus("Task 1"), I_VECTOR)[0]),
    }
    protocols = [("Task 2", 5), ("Task 2", 10), ("Blind", 5)]
    heading("Skilled EER", *(f"{name}, {count} references" for name, count in protocols))
    for label, verifier in systems.items():
        row(label, *(eer(evaluate(verifier, corpus(name), n, 0)) for name, n in protocols))
    row("dtaidistance", *(eer(peer(*protocol)) for protocol in protocols))
    heading("Fitted on the development sets, Task 2", *OUTCOMES)
    row("Updates off", *outcomes(evaluate(fitted, corpus("Task 2"), 5, 0)))
    row("Forgeries at random", *outcomes(adapting(fitted, corpus("Task 2"))))
    row("Forgeries first", *outcomes(adapting(fitted, corpus("Task 2"), True)))


if __name__ == "__main__":
    tables = {each.__name__: each for each in (development, tablets, ablation, disjoint, test)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables, default="development")
    tables[parser.parse_args().table]()
