"""Trust a head office, once. Until then a kiosk takes no update."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report_done
from edge.commands._state import add_state_option
from edge.commands._updates import log_change
from edge.fleet.trust import fingerprint
from edge.fleet.updating import trust


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", metavar="ROOT_JSON", type=Path, help="the repository's root.json")
    parser.add_argument(
        "--replace", action="store_true", help="forget the head office that is trusted now"
    )
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    root = fingerprint(trust(args.state, args.root, replacing=args.replace))
    log_change(args.state, "trusted", f"root {root}")
    report_done(
        args, {"root_fingerprint": root}, f"trusting root {root}: head office should see the same"
    )
    return 0
