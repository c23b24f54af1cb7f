"""Take a customer's references back to those of the enrolment."""

import argparse

from edge.cli import report_done
from edge.commands._customer import add_arguments as add_arguments
from edge.commands._state import operator
from edge.kiosk.kiosk import Kiosk


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        dropped = kiosk.undo_updates(args.id, actor=operator())
    report_done(args, {"dropped": dropped}, f"updates dropped from {args.id}: {dropped}")
    return 0
