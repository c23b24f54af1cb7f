"""Show an old and a new bundle side by side on one corpus, before publishing."""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

from edge import Verifier
from edge.cli import add_json_option, report
from trainer.commands._office import bundle_folder
from trainer.commands._options import add_references_option
from trainer.corpus import Corpus, load_corpus
from trainer.evaluation import score_corpus, summarise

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
    old, new = (Trial(verifier, corpus, args.references) for verifier in verifiers)
    # Equal rates can hide different mistakes, and a branch notices those.
    gained, lost = new.accepts_beyond(old), old.accepts_beyond(new)
    facts = {
        "references": args.references,
        "old": old.about | asdict(old.figures),
        "new": new.about | asdict(new.figures),
        "only_new_accepts": gained,
        "only_old_accepts": lost,
    }
    left, right = {"": "old"} | old.column(), {"": "new"} | new.column()
    lines = [
        f"{old.figures.writers} writers, first {args.references} references, one threshold",
        *(f"{row:18}{left[row]:32} {right[row]}" for row in left),
        *(f"{kind}: {gained[kind]} newly accepted, {lost[kind]} no longer" for kind in KINDS),
        "In brackets: 95% intervals, by a bootstrap over writers.",
    ]
    report(args, facts, "\n".join(lines))
    return 0


class Trial:
    """One bundle on the corpus. The protocol gives every bundle the same attempts, in order."""

    def __init__(self, verifier: Verifier, corpus: Corpus, references: int) -> None:
        scores = score_corpus(verifier, corpus, references)
        self.figures = summarise(scores, verifier.thresholds)
        self.about = {
            "bundle": verifier.bundle.manifest.version,
            "operating_point": verifier.operating_point,
            "bytes": sum(map(len, verifier.bundle.files.values())),
        }
        pooled = {kind: np.concatenate([getattr(each, kind) for each in scores]) for kind in KINDS}
        self.accepted = {kind: pooled[kind] >= verifier.thresholds.accept for kind in KINDS}

    def accepts_beyond(self, other: "Trial") -> dict[str, int]:
        return {kind: int((self.accepted[kind] & ~other.accepted[kind]).sum()) for kind in KINDS}

    def column(self) -> dict[str, str]:
        rates = {
            "skilled EER": (self.figures.skilled_eer, self.figures.skilled_eer_interval),
            "random EER": (self.figures.random_eer, self.figures.random_eer_interval),
        }
        for kind in KINDS:
            if outcomes := getattr(self.figures, kind):
                rates[f"{kind} accepted"] = (outcomes.accepted, outcomes.accepted_interval)
        return {name.replace("_", " "): str(value) for name, value in self.about.items()} | {
            name: f"{rate:.2f}% ({interval[0]:.2f} to {interval[1]:.2f})"
            for name, (rate, interval) in rates.items()
            if interval
        }
