"""Show an old and a new bundle side by side on one corpus, before publishing."""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

from edge import Verifier
from edge.cli import add_json_option, report
from trainer.commands._office import bundle_folder
from trainer.commands._options import add_references_option
from trainer.corpus import load_corpus
from trainer.evaluation import Figures, Scores, score_corpus, summarise

KINDS = ("genuine", "skilled", "random")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(
            name, metavar=name.upper(), type=bundle_folder, help="a bundle's folder, or `starter`"
        )
    parser.add_argument("corpus", metavar="CORPUS", type=Path)
    add_references_option(parser)
    parser.add_argument("--operating-point", metavar="NAME", help="default: each bundle's own")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    verifiers = [Verifier.load(path, args.operating_point) for path in (args.old, args.new)]
    corpus = load_corpus(args.corpus)
    facts: dict[str, object] = {"references": args.references}
    columns, accepted = [], []
    for side, verifier in zip(("old", "new"), verifiers, strict=True):
        scores = score_corpus(verifier, corpus, args.references)
        figures = summarise(scores, verifier.thresholds)
        about = {
            "bundle": verifier.bundle.manifest.version,
            "operating_point": verifier.operating_point,
            "bytes": sum(map(len, verifier.bundle.files.values())),
        }
        facts[side] = about | asdict(figures)
        columns.append(
            {"": side} | {k.replace("_", " "): v for k, v in about.items()} | _rates(figures)
        )
        accepted.append(
            {kind: _pooled(scores, kind) >= verifier.thresholds.accept for kind in KINDS}
        )

    # Equal rates can hide different mistakes, and a branch notices those.
    old, new = accepted
    gained = {kind: int((new[kind] & ~old[kind]).sum()) for kind in KINDS}
    lost = {kind: int((old[kind] & ~new[kind]).sum()) for kind in KINDS}
    facts |= {"only_new_accepts": gained, "only_old_accepts": lost}
    lines = [
        f"{figures.writers} writers, first {args.references} references, one threshold",
        *(f"{row:18}{columns[0][row]!s:32} {columns[1][row]}" for row in columns[0]),
        *(f"{kind}: {gained[kind]} newly accepted, {lost[kind]} no longer" for kind in KINDS),
        "In brackets: 95% intervals, by a bootstrap over writers.",
    ]
    report(args, facts, "\n".join(lines))
    return 0


def _pooled(scores: Scores, kind: str) -> np.ndarray:
    return np.concatenate([getattr(writer, kind) for writer in scores])


def _rates(figures: Figures) -> dict[str, str]:
    rates = {
        "skilled EER": (figures.skilled_eer, figures.skilled_eer_interval),
        "random EER": (figures.random_eer, figures.random_eer_interval),
    }
    for kind in KINDS:
        if outcomes := getattr(figures, kind):
            rates[f"{kind} accepted"] = (outcomes.accepted, outcomes.accepted_interval)
    return {
        name: f"{rate:.2f}% ({interval[0]:.2f} to {interval[1]:.2f})"
        for name, (rate, interval) in rates.items()
        if interval
    }
