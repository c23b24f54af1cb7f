"""The report, as `evaluate` and `compare` both write it."""

import argparse
from pathlib import Path

from edge import Signature, Verifier
from edge.cli import say
from trainer.commands._options import name_faults
from trainer.corpus import OnDemand, Writer, open_corpus, read_all
from trainer.episodes import all_signatures
from trainer.evaluation import Scores


def add_report_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        type=Path,
        nargs="?",
        const=Path("report.html"),
        metavar="HTML",
        help="write a page of charts (default: %(const)s)",
    )


def read_with_files(args: argparse.Namespace) -> tuple[list[Writer], dict[Signature, str]]:
    """Return the corpus in memory, and each signature's file within its folder."""
    opened = open_corpus(args.corpus)
    corpus, faults = read_all(opened)
    name_faults(args, list(faults.values()))
    paths = [
        Path(str(source)).relative_to(args.corpus.absolute()).as_posix()
        for writer in opened
        for signatures in (writer.genuine, writer.forgeries)
        if isinstance(signatures, OnDemand)
        for source in signatures.sources
        if str(source) not in faults
    ]
    return corpus, dict(zip(all_signatures(corpus), paths, strict=True))


def write_report(
    args: argparse.Namespace,
    corpus: list[Writer],
    files: dict[Signature, str],
    terms: str,
    verifier: Verifier,
    runs: list[Scores],
    old: tuple[Verifier, Scores] | None = None,
) -> None:
    from trainer.report.page import Subject, render  # matplotlib is slow to import

    subject = Subject(args.corpus.resolve(), corpus, files, args.references, args.strangers, terms)
    args.report.write_text(render(subject, verifier, runs, old), encoding="utf-8")
    say(f"wrote {args.report}")
