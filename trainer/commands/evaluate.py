"""Measure a bundle on a corpus: first-N references, one threshold for all writers."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

from edge.bundle import STARTER, OperatingPoint, read_bundle
from edge.cli import add_json_option, report
from trainer.commands._options import (
    add_bundle_option,
    add_references_option,
    add_skip_option,
    add_strangers_option,
    add_workers_option,
    check_writable,
)
from trainer.commands._report import add_report_option, read_with_files, write_report
from trainer.evaluation import Evaluation, score_adapting, score_corpus, summarise
from trainer.evaluation.protocol import KINDS, Scores
from trainer.evaluation.research import MOST_REFERENCES, ResearchVerifier
from trainer.scale.workers import workers
from trainer.tables import write_csv

COLUMNS = ["run", "writer", "kind", "score", "decision"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    add_bundle_option(parser)
    add_references_option(parser, least=1, most=MOST_REFERENCES)
    parser.add_argument("--operating-point", metavar="NAME", help="default: the bundle's own")
    add_strangers_option(parser)
    parser.add_argument("--adapt", action="store_true", help="update templates as a kiosk does")
    parser.add_argument(
        "--forgeries-first", action="store_true", help="--adapt, with the forgers coming first"
    )
    add_report_option(parser)
    parser.add_argument("--scores", type=Path, metavar="CSV", help="write every score")
    add_skip_option(parser)
    add_workers_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    check_writable(args.report, args.scores)
    bundle = read_bundle(args.bundle or STARTER)
    verifier = ResearchVerifier(bundle, args.operating_point)
    corpus, files = read_with_files(args)
    protocol = (verifier, corpus, args.references, args.strangers)
    adapt = args.adapt or args.forgeries_first
    with workers(args.workers):
        if adapt:
            runs = score_adapting(*protocol, args.forgeries_first)
        else:
            runs = [score_corpus(*protocol)]
    figures = summarise(runs[0], verifier.thresholds, *runs[1:])
    facts = {
        "bundle": verifier.bundle.manifest.version,
        "corpus": str(args.corpus),
        "operating_point": verifier.operating_point,
        "references": args.references,
        "adapt": adapt,
    }
    updates = "on, forgers first" if args.forgeries_first else "on" if adapt else "off"
    terms = f"first {args.references} references, one threshold, template updates {updates}"
    if args.scores:
        write_csv(args.scores, COLUMNS, _rows(runs, verifier.thresholds))
    if args.report:
        write_report(args, corpus, files, terms, verifier, runs)
    heading = f"{facts['bundle']} on {figures.writers} writers of {args.corpus}: {terms}"
    report(args, facts | asdict(figures), f"{heading}\n{_table(figures, verifier.operating_point)}")
    return 0


def _rows(runs: list[Scores], point: OperatingPoint) -> Iterator[list[object]]:
    for run, scores in enumerate(runs):
        for writer, kind in product(scores, KINDS):
            for score in getattr(writer, kind).tolist():
                yield [run, writer.name, kind, score, point.decide(score)]


def _table(figures: Evaluation, operating_point: str) -> str:
    lines = [
        f"skilled EER  {_percent(figures.skilled_eer, figures.skilled_eer_interval)}",
        f"random EER   {_percent(figures.random_eer, figures.random_eer_interval)}",
        f"\n{operating_point:10}{'attempts':>9}  {'accepted':28}{'rejected':28}accepted in 5 tries",
    ]
    for kind in KINDS:
        if row := getattr(figures, kind):
            lines.append(
                f"{kind:10}{row.attempts:9}  {_percent(row.accepted, row.accepted_interval):28}"
                f"{_percent(row.rejected, row.rejected_interval):28}"
                f"{row.accepted_in_five_tries:.2f}%"
            )
    return "\n".join([*lines, "\nIn brackets: 95% intervals, by a bootstrap over writers."])


def _percent(value: float | None, interval: tuple[float, float] | None) -> str:
    if value is None or interval is None:
        return "not measured: the corpus has no such forgeries"
    return f"{value:.2f}% ({interval[0]:.2f} to {interval[1]:.2f})"
