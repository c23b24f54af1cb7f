"""Bring back customers from a backup, except those whom this kiosk has erased."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report
from edge.commands._state import add_state_option, operator
from edge.store.backup import restore

FATES = {
    "restored": "restored",
    "kept": "already here, and left as they are",
    "erased": "erased since, and left out",
    "damaged": "damaged in the backup, and left out",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="what `penproof backup` wrote")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    counts = restore(args.state, args.file, actor=operator())
    told = [fate for fate in FATES if counts[fate] or fate == "restored"]
    text = "\n".join(f"customers {FATES[fate]}: {counts[fate]}" for fate in told)
    report(args, {fate: counts[fate] for fate in FATES}, text)
    return 0
