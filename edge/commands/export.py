"""Write customers and erasures to a pack, signed and encrypted for other members of the roster."""

import argparse
from dataclasses import asdict
from pathlib import Path

from edge.cli import add_json_option, report_done, say
from edge.commands._state import add_state_option, operator
from edge.errors import FleetError
from edge.fleet.local_member import open_kiosk
from edge.fleet.transfer import export_changes, export_pack
from edge.store.roster import HEAD_OFFICE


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
    only = parser.add_mutually_exclusive_group()
    only.add_argument(
        "--changes",
        action="store_true",
        help="send what one receiver has not acknowledged (default receiver: head-office)",
    )
    only.add_argument("--erasures-only", action="store_true", help="send no customers")
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is there")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.erasures_only and args.ids:
        raise FleetError("give customers or --erasures-only, not both")
    if args.changes and (args.ids or len({*args.to}) > 1):
        raise FleetError("--changes takes no customers, and one receiver")
    ids = [] if args.erasures_only else args.ids or None
    actor, overwrite = operator(), args.overwrite
    with open_kiosk(args.state) as kiosk:
        if args.changes:
            to = args.to[0] if args.to else HEAD_OFFICE
            result = export_changes(kiosk, args.pack, to, actor=actor, overwrite=overwrite)
        else:
            result = export_pack(kiosk, args.pack, ids, args.to, actor=actor, overwrite=overwrite)
    facts = asdict(result)
    report_done(args, facts, "\n".join(f"{name}: {value}" for name, value in facts.items()))
    if result.damaged:
        say(f"damaged, and left out: {', '.join(result.damaged)}")
    return 0
