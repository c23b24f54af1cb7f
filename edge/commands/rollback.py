"""Serve the last good bundle again. The present release stays out until a newer one comes."""

import argparse

from edge.cli import add_json_option
from edge.commands._state import add_state_option
from edge.commands._updates import log_change, report_bundle, serving
from edge.fleet.updating import roll_back


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    roll_back(args.state)
    log_change(args.state, "rolled-back", serving(args.state))
    return report_bundle(args, "rolled back", "rolled back to")
