"""Take customers and erasures from a pack. Importing it again changes nothing."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report_done, say
from edge.commands._customer import named_lines
from edge.commands._state import add_state_option, operator
from edge.fleet.local_member import open_kiosk
from edge.fleet.transfer import import_pack

COUNTS = ("added", "replaced", "updated", "given_model", "mended", "unchanged", "erased", "barred")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="PACK", type=Path, help="a file that `export` wrote")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with open_kiosk(args.state) as kiosk:
        result = import_pack(kiosk, args.pack, actor=operator())
    counts = {name: result.counts[name] for name in COUNTS}
    summary = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
    facts = {
        "sender": result.sender,
        **counts,
        "conflicts": result.named.get("conflict", []),
        "named": result.named,
        "unusable_models": result.unusable_models,
        "caught_up": result.caught_up,
    }
    lines = [f"from {result.sender}: {summary}", *named_lines(result.named)]
    report_done(args, facts, "\n".join(lines))
    if "conflict" in result.named:
        say("A customer in conflict is not accepted until a teller chooses, re-enrols or erases.")
    if names := ", ".join(result.unusable_models):
        say(f"These customers' per-writer models are unusable, and were left out: {names}")
    if result.caught_up:
        say("This kiosk has caught up, and accepts signatures again.")
    return 0
