"""Take customers and erasures from a pack. Importing it again changes nothing."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report, say
from edge.commands._state import add_state_option, operator
from edge.fleet.transfer import import_pack

COUNTS = ("added", "replaced", "given_model", "unchanged", "erased", "barred")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="PACK", type=Path, help="a file that `export` wrote")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    result = import_pack(args.state, args.pack, actor=operator())
    for customer_id in result.conflicts:
        say(
            f"conflict: {customer_id} was enrolled both here and elsewhere. This kiosk's enrolment"
            " stays; enrol them again to settle it"
        )
    counts = {name: result.counts[name] for name in COUNTS}
    summary = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
    facts = {"sender": result.sender, **counts, "conflicts": result.conflicts}
    report(args, facts, f"from {result.sender}: {summary}")
    return 0
