"""Write customers and erasures to a pack, signed and encrypted for other members of the roster."""

import argparse
from dataclasses import asdict
from pathlib import Path

from edge.cli import add_json_option, report, say
from edge.commands._state import add_state_option, operator
from edge.errors import FleetError
from edge.fleet.transfer import export_pack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="PACK", type=Path, help="the file to write")
    parser.add_argument("ids", metavar="ID", nargs="*", help="customers (default: all)")
    parser.add_argument(
        "--to",
        metavar="NAME",
        action="append",
        default=[],
        help="a receiver; may be repeated (default: every other member)",
    )
    parser.add_argument("--erasures-only", action="store_true", help="send no customers")
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is there")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.erasures_only and args.ids:
        raise FleetError("give customers or --erasures-only, not both")
    ids = [] if args.erasures_only else args.ids or None
    result = export_pack(
        args.state, args.pack, ids, args.to, actor=operator(), overwrite=args.overwrite
    )
    report(args, asdict(result))
    if result.damaged:
        say(f"damaged, and left out: {', '.join(result.damaged)}")
    return 0
