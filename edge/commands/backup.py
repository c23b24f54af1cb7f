"""Write the store, settings, trust, roster and bundle to one new file, and check it.

This works while the daemon runs. The backup needs the store's key.
"""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report_done, say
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
    damaged, problems = result.damage
    report_done(args, facts | {"damaged": len(damaged), "problems": problems}, text)
    if damaged or problems:
        say("It holds the store's damage, which `penproof status` shows: keep your older backups.")
    return 0
