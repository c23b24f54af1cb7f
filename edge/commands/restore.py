"""Bring back a backup: all of it where there is no store, and otherwise its customers.

Nothing that this kiosk knows to be erased or replaced comes back.
"""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report_done, say
from edge.commands._customer import named_lines
from edge.commands._state import add_state_option, operator
from edge.kiosk.restore import restore

FATES = {
    "restored": "restored",
    "kept": "already here, and left as they are",
    "erased": "erased since, and left out",
    "damaged": "damaged in the backup",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="what `penproof backup` wrote"
    )
    source.add_argument(
        "--no-backup",
        action="store_true",
        help="there is none: keep the kiosk's identity, and start empty until packs fill it",
    )
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    result = restore(args.state, args.file, actor=operator())
    counts = {fate: result.counts[fate] for fate in FATES}
    lines = [f"customers {FATES[f]}: {n}" for f, n in counts.items() if n or f == "restored"]
    if result.files:
        lines.append(f"files restored: {len(result.files)}")
    facts = {
        **counts,
        "named": result.named,
        "behind": result.behind,
        "files": result.files,
        "renewed_credentials": result.renewed_credentials,
    }
    report_done(args, facts, "\n".join([*lines, *named_lines(result.named)]))
    if result.lacks_files:
        say("This backup holds no settings, trust or bundle: set them up again, and update.")
    if names := ", ".join(result.renewed_credentials):
        say(f"These credentials have new tokens (see `penproof credential show`): {names}.")
    if result.behind:
        say(
            "This kiosk is behind, and accepts nobody without a teller, until it imports a new pack"
            " of all customers or you run `penproof caught-up`."
        )
    return 0
