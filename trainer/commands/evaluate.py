"""Measure a bundle on a corpus: first-N references, one threshold for all writers."""

import argparse
from dataclasses import asdict
from pathlib import Path

from edge import Verifier
from edge.cli import add_json_option, report
from trainer.commands._options import add_bundle_option, add_references_option, whole_number
from trainer.corpus import load_corpus
from trainer.evaluation import Figures, score_adapting, score_corpus, summarise
from trainer.evaluation.protocol import STRANGERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    add_bundle_option(parser)
    add_references_option(parser)
    parser.add_argument("--operating-point", metavar="NAME", help="default: the bundle's own")
    parser.add_argument(
        "--strangers",
        type=whole_number(0, 1_000_000),
        default=STRANGERS,
        metavar="N",
        help=f"the most random forgeries for each writer (default: {STRANGERS})",
    )
    parser.add_argument("--adapt", action="store_true", help="update templates as a kiosk does")
    parser.add_argument(
        "--forgeries-first", action="store_true", help="--adapt, with the forgers coming first"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    verifier = Verifier.load(args.bundle, args.operating_point)
    protocol = (verifier, load_corpus(args.corpus), args.references, args.strangers)
    adapt = args.adapt or args.forgeries_first
    runs = score_adapting(*protocol, args.forgeries_first) if adapt else [score_corpus(*protocol)]
    figures = summarise(runs[0], verifier.thresholds, *runs[1:])
    facts = {
        "bundle": verifier.bundle.manifest.version,
        "operating_point": verifier.operating_point,
        "references": args.references,
        "adapt": adapt,
    }
    heading = (
        f"{facts['bundle']} on {figures.writers} writers: first {args.references} references, "
        f"one threshold, template updates {'on' if adapt else 'off'}"
    )
    report(args, facts | asdict(figures), f"{heading}\n{_table(figures, verifier.operating_point)}")
    return 0


def _table(figures: Figures, operating_point: str) -> str:
    lines = [
        f"skilled EER  {_percent(figures.skilled_eer, figures.skilled_eer_interval)}",
        f"random EER   {_percent(figures.random_eer, figures.random_eer_interval)}",
        f"\n{operating_point:10}{'attempts':>9}  {'accepted':26}{'rejected':26}accepted in 5 tries",
    ]
    for kind in ("genuine", "skilled", "random"):
        if row := getattr(figures, kind):
            lines.append(
                f"{kind:10}{row.attempts:9}  {_percent(row.accepted, row.accepted_interval):26}"
                f"{_percent(row.rejected, row.rejected_interval):26}"
                f"{row.accepted_in_five_tries:.2f}%"
            )
    return "\n".join([*lines, "\nIn brackets: 95% intervals, by a bootstrap over writers."])


def _percent(value: float | None, interval: tuple[float, float] | None) -> str:
    if value is None or interval is None:
        return "not measured: the corpus has no such forgeries"
    return f"{value:.2f}% ({interval[0]:.2f} to {interval[1]:.2f})"
