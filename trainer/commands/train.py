"""Fit a model on signatures, starting from the starter, and export it as a bundle."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, say
from trainer.commands._options import (
    add_output_options,
    add_run_options,
    long_run,
    save_bundle,
    setting,
    whole_number,
)
from trainer.commands._writers import add_customers_options, given_writers
from trainer.corpus import open_synthetic
from trainer.export import check_destination
from trainer.recipes import DEFAULT, RECIPES, SETTINGS
from trainer.training import train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", type=Path, nargs="*", metavar="CORPUS")
    add_customers_options(parser)
    add_output_options(parser)
    parser.add_argument("--recipe", choices=RECIPES, default=DEFAULT.name)
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"change one of the recipe's settings: {', '.join(SETTINGS)}",
    )
    parser.add_argument(
        "--synthetic",
        type=whole_number(0, 100_000),
        default=0,
        metavar="N",
        help="add N made-up writers to the fit",
    )
    parser.add_argument(
        "--from-scratch",
        action="store_true",
        help="fit every part anew, as --recipe, --set and --synthetic do, and not from the starter",
    )
    parser.add_argument("--seed", type=whole_number(0, 2**32), default=0)
    add_run_options(parser, work_default="beside the bundle")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    check_destination(args.out, args.overwrite)
    recipe, out = RECIPES[args.recipe].changed(dict(args.set)), args.out.resolve()
    extra = open_synthetic(range(1000, 1000 + args.synthetic))
    with long_run(args, out.parent, "train", out) as checkpoints:
        corpus = given_writers(args, args.corpora)
        bundle, notes = train(corpus, recipe, args.seed, extra, checkpoints, args.from_scratch)
        save_bundle(args, bundle, notes=notes)
    for note in notes:
        say(note)
    return 0
