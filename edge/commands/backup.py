"""Copy the store to a new file, also while the daemon runs. The copy needs the store's key."""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report
from edge.commands._state import add_state_option, operator
from edge.store.backup import back_up
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the backup to write")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Store.open(args.state) as store:
        back_up(store, args.file, actor=operator())
    text = f"wrote {args.file}; to restore it on a new kiosk you need `penproof key show`'s code"
    report(args, {"backup": str(args.file)}, text)
    return 0
