"""The accuracy tables of docs/accuracy.md. With no argument, the main ones."""

import argparse
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.peers import CORPORA, channels, dtw_distance
from edge import Signature, Verifier
from edge.policy.enrolment import EnrolmentRefused, check_references
from edge.scoring import grip, ivector
from edge.scoring.habits import HabitSettings
from edge.scoring.measures import PRESSURE_MEASURES
from firmware_bridge.synthetic.slips import with_dot, with_false_start, with_tick, with_underline
from trainer import starter
from trainer.corpus import load_corpus, synthetic_corpus
from trainer.evaluation import score_adapting, score_corpus, summarise
from trainer.evaluation.figures import cllr, equal_error_rate
from trainer.evaluation.protocol import pooled
from trainer.fitting.fusion import FusionPlan, fit_fusion
from trainer.recipes import FUSED
from trainer.training import uncalibrated

FOLDERS = {
    "Task 1": "svc2004/Task1",
    "Visual": "susig/VisualSubCorpus",
    "Task 2": "svc2004/Task2",
    "sample": "svc2004/sample",
    "Blind": "susig/BlindSubCorpus",
}
DEVELOPMENT = ["Task 1", "Visual", "Task 2"]
SECOND_SITTING = 10  # in each of those, a writer's genuine signatures from this one on
STRANGERS = 250  # for each writer: 10,000 attempts or more, enough to show 0.1%


@cache
def corpus(name):
    return load_corpus(CORPORA / FOLDERS[name])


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


def refused(verifier, writers):
    count = 0
    for writer in writers:
        try:
            check_references(verifier, writer.genuine[:5])
        except EnrolmentRefused:
            count += 1
    return f"{count} of {len(writers)}"


def accepted(verifier, scores):
    return 100 * np.mean(np.asarray(scores) >= verifier.thresholds.accept)


def peer_eer(name):
    """By dtaidistance's mean distance to five references, over the root of their own."""
    distance, genuine, skilled = dtw_distance(), [], []
    for writer in corpus(name):
        ink = [channels(each) for each in (*writer.genuine, *writer.forgeries)]
        means = np.array([np.mean([distance(probe, each) for each in ink[:5]]) for probe in ink])
        scores = -means / np.sqrt(means[:5].mean())
        genuine += [*scores[5 : len(writer.genuine)]]
        skilled += [*scores[len(writer.genuine) :]]
    return equal_error_rate(np.array(genuine), np.array(skilled))


def defaults(names):
    """What a kiosk does as shipped, with updates off."""
    verifier = Verifier.load()
    scored = [score_corpus(verifier, corpus(name), 5, STRANGERS) for name in names]
    results = [summarise(each, verifier.thresholds) for each in scored]
    heading("Starter, 5 references", *names)
    row("Skilled EER", *map(eer, results))
    row("Random EER", *(f"{each.random_eer:.2f}" for each in results))
    if names == DEVELOPMENT:
        later = ([writer.genuine[SECOND_SITTING - 5 :] for writer in each] for each in scored)
        row("Second sitting accepted", *(f"{accepted(verifier, each):.1f}" for each in later))
    for kind in ("genuine", "skilled", "random"):
        ends = [getattr(each, kind) for each in results]
        row(f"{kind.title()} accepted", *(share(e.accepted, e.accepted_interval) for e in ends))
        row(f"{kind.title()} rejected", *(f"{e.rejected:.2f}" for e in ends))
    row("Skilled, in five tries", *(f"{e.skilled.accepted_in_five_tries:.2f}" for e in results))
    row("Random forgeries tried", *(each.random.attempts for each in results))
    for point in ("strict", "lenient"):
        other = Verifier.load(operating_point=point)
        rates = [[accepted(other, pooled(s, k)) for k in ("genuine", "skilled")] for s in scored]
        row(f"`{point}`: genuine / skilled", *("{:.1f} / {:.2f}".format(*r) for r in rates))
    row("Refused at enrolment", *(refused(verifier, corpus(name)) for name in names))


def development():
    defaults(DEVELOPMENT)


def sample():
    defaults(["sample"])


def test():
    """For a finished candidate only: every look at this corpus wears it out."""
    defaults(["Blind"])


def peer():
    heading("Skilled EER", *DEVELOPMENT)
    row("dtaidistance", *(f"{peer_eer(name):.2f}" for name in DEVELOPMENT))


def updates():
    verifier = Verifier.load()
    heading("Updates on: EER / genuine / skilled accepted", *DEVELOPMENT)
    for label, forgeries_first in ("Forgeries at random", False), ("Forgeries first", True):
        cells = []
        for name in DEVELOPMENT:
            first, *others = score_adapting(verifier, corpus(name), 5, 0, forgeries_first)
            figures = summarise(first, verifier.thresholds, *others)
            rates = figures.skilled_eer, figures.genuine.accepted, figures.skilled.accepted
            cells.append("{:.2f} / {:.1f} / {:.2f}".format(*rates))
        row(label, *cells)


def second_sitting(label, references=range(5), to_references=None, to_probes=None, skip=0):
    """A row for the second sitting, less its first `skip`, with the ink changed as given."""
    verifier, cells = Verifier.load(), []
    for name in DEVELOPMENT:
        genuine, skilled = [], []
        for writer in corpus(name):
            enrolled = [writer.genuine[at] for at in references]
            template = verifier.enroll(map(to_references, enrolled) if to_references else enrolled)
            later = writer.genuine[SECOND_SITTING + skip :]
            for scores, probes in (genuine, later), (skilled, writer.forgeries):
                changed = map(to_probes, probes) if to_probes else probes
                scores += [verifier.verify(template, each).score for each in changed]
        cells.append(f"{accepted(verifier, genuine):.1f} / {accepted(verifier, skilled):.2f}")
    row(label, *cells)


def growth():
    heading("Second sitting / skilled accepted", *DEVELOPMENT)
    for count in (3, 5, 7, 10):
        second_sitting(f"{count} references", range(count))
    for count in (0, 1, 3):
        confirmed = range(SECOND_SITTING, SECOND_SITTING + count)
        second_sitting(f"5 and {count} confirmed, last seven", [*range(5), *confirmed], skip=3)


def slips():
    rng = np.random.default_rng(0)
    heading("Second sitting / skilled accepted", *DEVELOPMENT)
    second_sitting("A dot before", to_probes=partial(with_dot, rng=rng, before=0))
    second_sitting("A dot after", to_probes=partial(with_dot, rng=rng))
    second_sitting(
        "A dot made midway, and not last",
        to_references=partial(with_dot, rng=rng),
        to_probes=lambda ink: with_dot(ink, rng, len(ink.stroke_starts) // 2),
    )
    for label, before in ("before", 0), ("after", None):
        tick = partial(with_tick, rng=rng, before=before)
        second_sitting(f"A tick {label}", to_probes=tick)
    second_sitting(
        "A tick midway", to_probes=lambda ink: with_tick(ink, rng, len(ink.stroke_starts) // 2)
    )
    second_sitting("An underline added", to_probes=partial(with_underline, rng=rng))
    second_sitting("An underline left out", to_references=partial(with_underline, rng=rng))
    second_sitting("A false start", to_probes=partial(with_false_start, rng=rng))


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
    """References as recorded, and probes as from another tablet or with a channel left out."""
    heading("Second sitting / skilled accepted", *DEVELOPMENT)
    for label, change in {
        "Another model: 200 Hz, other pressure curve": lambda ink: on_tablet(ink, 200, 5000, 0.6),
        "Another model: 60 Hz, no pressure": lambda ink: on_tablet(ink, 60, 5000, None),
        "Another model: 300 steps across": lambda ink: on_tablet(ink, 100, 300, 1),
        "The model's name left out": partial(replace, device=None),
        "Pressure and tilt left out": partial(replace, pressure=None, tilt=None),
    }.items():
        second_sitting(label, to_probes=change)
    for label, absent in {
        "No tilt on either side": {"tilt": None},
        "No model named on either side": {"device": None},
        "No pressure or tilt on either side": {"pressure": None, "tilt": None},
    }.items():
        bare = partial(replace, **absent)
        second_sitting(label, to_references=bare, to_probes=bare)


def ablation():
    """The starter's scorers, with the fusion refitted on synthetic writers less one part."""
    plan, files = FusionPlan(), Verifier.load().bundle.files
    trials = FUSED.rehearse(synthetic_corpus(starter.SEEDS[:100]), plan, np.random.default_rng(0))
    parts = {
        "Nothing": (),
        "The best movements": ("best_shape", "best_timing", "best_pressure"),
        "The opening and landings": ("opening", "landings"),
        "Slowness and hesitation": ("slowness", "hesitation"),
        "The writer's steadiness": ("steadiness",),
        "Habits": HabitSettings().evidence,
        "The course of pressure": PRESSURE_MEASURES,
        "Force and tilt": (grip.FORCE, grip.TILT),
        "The i-vector": ivector.MEASURES,
    }
    heading("Left out: EER / Cllr", *DEVELOPMENT)
    for part, names in parts.items():
        kept = replace(plan, evidence=tuple(name for name in plan.evidence if name not in names))
        verifier = Verifier(uncalibrated(FUSED, files | {"fusion.npz": fit_fusion(trials, kept)}))
        cells = []
        for name in DEVELOPMENT:
            scores = score_corpus(verifier, corpus(name), 5, 0)
            both = pooled(scores, "genuine"), pooled(scores, "skilled")
            cells.append(f"{equal_error_rate(*both):.2f} / {cllr(*both):.3f}")
        row(part, *cells)


if __name__ == "__main__":
    tables = development, sample, growth, slips, tablets, updates, ablation, peer, test
    by_name = {each.__name__: each for each in tables}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(by_name))
    for table in parser.parse_args().tables or ["development", "growth", "slips"]:
        by_name[table]()
