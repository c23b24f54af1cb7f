"""Take head office's newest release and roster from a folder, a stick or a web address.

The bundle is checked and self-tested before it replaces the one that is serving.
"""

import argparse

from edge.cli import add_json_option
from edge.commands._state import add_state_option
from edge.commands._updates import report_bundle, take_update
from edge.fleet.sources import Source

LEADS = {
    "updated": "updated to",
    "current": "nothing newer: still serving",
    "rolled back": "that release was rolled back here, and stays out: still serving",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="the repository's folder or address")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    outcome = take_update(args.state, Source.named(args.source))
    return report_bundle(args, outcome, LEADS[outcome])
