"""End a conflict by choosing one enrolment. `penproof customers ID` lists them."""

import argparse

from edge.cli import report_done
from edge.commands import _customer
from edge.commands._state import operator
from edge.kiosk.kiosk import Kiosk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _customer.add_arguments(parser)
    parser.add_argument("enrolment", metavar="ENROLMENT", help="the ID of the one to keep")


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        kiosk.choose(args.id, args.enrolment, actor=operator())
    report_done(args, {"chosen": args.enrolment}, f"ended the conflict of {args.id}")
    return 0
