"""Write the store, settings, trust, roster and bundle to one new file, and check it.

This works while the daemon runs. The backup needs the store's key.
"""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report, say
from edge.commands._state import add_state_option, operator
from edge.store.backup import back_up
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the backup to write")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Store.open(args.state) as store:
        result = back_up(store, args.file, actor=operator())
    text = f"wrote {args.file}; to restore it on a new kiosk you need `penproof key show`'s code"
    facts = {"backup": str(args.file), "customers": result.customers}
    report(args, facts | {"damaged": len(result.damaged)}, text)
    if result.damaged:
        say(f"{len(result.damaged)} of its customers are damaged: keep your older backups")
    return 0
