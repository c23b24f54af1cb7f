"""End a customer's wait after repeated failures."""

import argparse

from edge.cli import report_done
from edge.commands._customer import add_arguments as add_arguments
from edge.commands._state import operator
from edge.kiosk.kiosk import Kiosk


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        kiosk.unlock(args.id, actor=operator())
    report_done(args, {"unlocked": args.id}, f"unlocked {args.id}")
    return 0
