"""Make a new bundle whose thresholds are refitted on a bank's own signatures."""

import argparse
from pathlib import Path

import msgspec

from edge import Verifier
from edge.cli import add_json_option, say
from trainer.calibration import calibrate
from trainer.commands._options import (
    add_bundle_option,
    add_output_options,
    add_references_option,
    save_bundle,
)
from trainer.corpus import load_corpus
from trainer.export import DEFAULT_OPERATING_POINT, check_destination
from trainer.thresholds import LIMITS, Limits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="writers not in the fit")
    add_bundle_option(parser)
    add_output_options(parser)
    add_references_option(parser)
    for name, default in vars(LIMITS[DEFAULT_OPERATING_POINT]).items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=percent,
            default=default,
            metavar="PERCENT",
            help=f"the limit at the {DEFAULT_OPERATING_POINT} point (default: {default})",
        )
    add_json_option(parser)


def percent(text: str) -> float:
    if not 0.0001 <= (value := float(text.removesuffix("%"))) <= 50:
        raise argparse.ArgumentTypeError(f"{text} is not a percentage from 0.0001 to 50")
    return value


def run(args: argparse.Namespace) -> int:
    check_destination(args.out, args.overwrite)
    asked = Limits(args.skilled_accepted, args.random_accepted, args.genuine_rejected)
    limits = LIMITS | {DEFAULT_OPERATING_POINT: asked}
    bundle = calibrate(
        Verifier.load(args.bundle).bundle, load_corpus(args.corpus), args.references, limits
    )
    calibration = msgspec.to_builtins(bundle.manifest.calibration)
    for shortfall in calibration["shortfalls"]:
        say(f"{shortfall}, so that threshold was not loosened")
    save_bundle(args, bundle, calibration=calibration)
    return 0
