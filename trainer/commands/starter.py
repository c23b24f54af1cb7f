"""Rebuild the starter bundle, from synthetic writers alone."""

import argparse

from edge.cli import add_json_option
from trainer.commands._options import add_output_options, save_bundle
from trainer.export import check_destination
from trainer.starter import build_starter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    check_destination(args.out, args.overwrite)
    save_bundle(args, build_starter())
    return 0
