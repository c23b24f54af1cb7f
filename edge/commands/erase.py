"""Erase a customer for good: references, referred ink, and their name in the audit log."""

import argparse

from edge.cli import report_done
from edge.commands._customer import add_arguments as add_arguments
from edge.commands._state import operator
from edge.kiosk.kiosk import Kiosk


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        kiosk.erase(args.id, actor=operator())
    report_done(args, {"erased": args.id}, f"erased {args.id}")
    return 0
