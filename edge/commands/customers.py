"""List the enrolled customers, or show one."""

import argparse

import msgspec

from edge.cli import add_json_option, report
from edge.commands._state import add_state_option
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.lookup import summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the customer to show")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        if args.id is None:
            ids = list(kiosk.store.customers.ids())
            report(args, {"customers": ids}, "\n".join(ids) or "nobody is enrolled")
        else:
            report(args, msgspec.to_builtins(summarise(kiosk, args.id)))
    return 0
