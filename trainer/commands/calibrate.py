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
    add_skip_option,
    add_workers_option,
    save_bundle,
)
from trainer.commands._writers import add_customers_options, given_writers
from trainer.export import DEFAULT_OPERATING_POINT, check_destination
from trainer.scale.workers import workers
from trainer.thresholds import LIMITS, Limits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpora", type=Path, nargs="*", metavar="CORPUS", help="writers not in the fit"
    )
    add_customers_options(parser)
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
    add_skip_option(parser)
    add_workers_option(parser)
    add_json_option(parser)


def percent(text: str) -> float:
    if not 0.0001 <= (value := float(text.removesuffix("%"))) <= 50:
        raise argparse.ArgumentTypeError(f"{text} is not a percentage from 0.0001 to 50")
    return value


def run(args: argparse.Namespace) -> int:
    check_destination(args.out, args.overwrite)
    asked = Limits(args.skilled_accepted, args.random_accepted, args.genuine_rejected)
    limits = LIMITS | {DEFAULT_OPERATING_POINT: asked}
    original = Verifier.load(args.bundle).bundle
    with workers(args.workers):
        corpus = given_writers(args, args.corpora)
        bundle, shortfalls = calibrate(original, corpus, args.references, limits, args.customers)
    for shortfall in shortfalls:
        say(f"{shortfall}, so that threshold was not loosened")
    if not bundle.manifest.calibrated:
        say("the bundle is still not calibrated: that takes more real forgeries")
    calibration = msgspec.to_builtins(bundle.manifest.calibration)
    save_bundle(
        args,
        bundle,
        calibrated=bundle.manifest.calibrated,
        calibration=calibration,
        shortfalls=shortfalls,
    )
    return 0
