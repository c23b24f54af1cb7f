"""Fit a model on signatures and export it as a bundle."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, say
from trainer.commands._options import add_output_options, save_bundle, whole_number
from trainer.corpus import load_corpus, synthetic_corpus
from trainer.export import check_destination
from trainer.recipes import DEFAULT, RECIPES
from trainer.training import train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS")
    add_output_options(parser)
    parser.add_argument("--recipe", choices=RECIPES, default=DEFAULT.name)
    parser.add_argument(
        "--synthetic",
        type=whole_number(0, 100_000),
        default=0,
        metavar="N",
        help="add N made-up writers to the fit",
    )
    parser.add_argument("--seed", type=whole_number(0, 2**32), default=0)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    check_destination(args.out, args.overwrite)
    corpus = [writer for folder in args.corpora for writer in load_corpus(folder)]
    extra = synthetic_corpus(range(1000, 1000 + args.synthetic))
    bundle, shortfalls = train(corpus, RECIPES[args.recipe], args.seed, extra)
    for shortfall in shortfalls:
        say(f"held-out writers: {shortfall}; the threshold is a cautious estimate")
    save_bundle(args, bundle)
    return 0
