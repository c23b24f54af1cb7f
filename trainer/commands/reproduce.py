"""Run both papers' experiments, and print our figures beside theirs."""

import argparse
from pathlib import Path

import msgspec

from edge.cli import add_json_option, report, say
from trainer.commands._options import add_run_options, in_memory, long_run, readable
from trainer.corpus import CorpusError
from trainer.research.reproduction import combined, ivector

KEY = "Rates are in percent. [Square brackets] hold the paper's figure, and (round) a 95% interval."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpora",
        type=Path,
        metavar="FOLDER",
        help="holds SVC2004's Task1 and Task2, or SUSIG's BlindSubCorpus, or all three",
    )
    parser.add_argument("--full", action="store_true", help="run every cell of the papers' grids")
    add_run_options(parser, work_default="the current folder")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    found = {path.name.lower(): path for path in sorted(args.corpora.glob("**/"))}
    task1, task2, blind = map(found.get, ("task1", "task2", "blindsubcorpus"))
    if not (task1 and task2) and not blind:
        raise CorpusError(f"{args.corpora} holds neither Task1 and Task2 nor BlindSubCorpus")
    papers = {}
    with long_run(args, Path(), "reproduce", args.corpora.resolve()) as checkpoints:
        susig = in_memory(args, blind) if blind else []
        if task1 and task2:
            training, test = readable(args, [task1]), in_memory(args, task2)
            scope = ivector.FULL if args.full else ivector.REDUCED
            papers["i-vector"] = ivector.reproduce(training, test, scope, checkpoints)
        else:
            say("SVC2004's Task1 and Task2 are not both there, so the i-vector paper is left out")
        if blind:
            papers["combined"] = combined.reproduce(susig)
        else:
            say("SUSIG's BlindSubCorpus is not there, so the combined method is left out")
    text = [f"{name}, {table}" for name, tables in papers.items() for table in tables]
    report(args, msgspec.to_builtins(papers), "\n\n".join([KEY, *text]))
    return 0
