"""Show an old and a new bundle side by side on one corpus, before publishing."""

import argparse
from dataclasses import asdict
from pathlib import Path

from edge import Verifier
from edge.cli import add_json_option, report
from trainer.commands._office import bundle_folder
from trainer.commands._options import (
    add_references_option,
    add_skip_option,
    add_strangers_option,
    add_workers_option,
    check_writable,
)
from trainer.commands._report import add_report_option, read_with_files, write_report
from trainer.evaluation import Scores, score_corpus, summarise
from trainer.evaluation.comparison import RATE_LABELS, rate_changes
from trainer.evaluation.protocol import KINDS, pooled
from trainer.scale.workers import workers
from trainer.tables import aligned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(
            name, metavar=name.upper(), type=bundle_folder, help="a bundle's folder, or `starter`"
        )
    parser.add_argument("corpus", metavar="CORPUS", type=Path)
    add_references_option(parser)
    parser.add_argument("--operating-point", metavar="NAME", help="default: each bundle's own")
    add_strangers_option(parser)
    add_report_option(parser)
    add_skip_option(parser)
    add_workers_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    check_writable(args.report)
    old, new = (Verifier.load(path, args.operating_point) for path in (args.old, args.new))
    corpus, files = read_with_files(args)
    with workers(args.workers):
        before, after = (
            score_corpus(v, corpus, args.references, args.strangers) for v in (old, new)
        )
    changes = rate_changes(before, old.thresholds, after, new.thresholds)
    # Equal rates can hide different mistakes, and a branch notices those.
    gained, lost = {}, {}
    for kind in KINDS:
        was = pooled(before, kind) >= old.thresholds.accept
        now = pooled(after, kind) >= new.thresholds.accept
        gained[kind], lost[kind] = int((now & ~was).sum()), int((was & ~now).sum())
    terms = f"first {args.references} references, one threshold"
    if args.report:
        write_report(args, corpus, files, terms, new, [after], (old, before))

    facts = {
        "corpus": str(args.corpus),
        "references": args.references,
        "old": _facts(old, before),
        "new": _facts(new, after),
        "changes": {name: change._asdict() for name, change in changes.items()},
        "only_new_accepts": gained,
        "only_old_accepts": lost,
    }
    titles = [f"{each.bundle.manifest.version}, {each.operating_point}" for each in (old, new)]
    rows = (
        [
            RATE_LABELS[name],
            f"{was:.2f}%",
            f"{now:.2f}%",
            f"{now - was:+.2f} ({low:+.2f} to {high:+.2f})",
        ]
        for name, (was, now, (low, high), _) in changes.items()
    )
    lines = [
        f"{len(after)} writers of {args.corpus}: {terms}",
        aligned(["", *titles, "change"], rows),
        *(f"{kind}: {gained[kind]} newly accepted, {lost[kind]} no longer" for kind in KINDS),
        "In brackets: 95% intervals, by a bootstrap over writers.",
    ]
    report(args, facts, "\n".join(lines))
    return 0


def _facts(verifier: Verifier, scores: Scores) -> dict[str, object]:
    return {
        "bundle": verifier.bundle.manifest.version,
        "operating_point": verifier.operating_point,
        "bytes": sum(map(len, verifier.bundle.files.values())),
        **asdict(summarise(scores, verifier.thresholds)),
    }
