"""Rule on a referred signature, for good. The teller console shows it beside the references."""

import argparse

from edge.cli import add_json_option
from edge.commands._outcome import report_outcome
from edge.commands._state import add_state_option, operator
from edge.kiosk.kiosk import Kiosk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("referral", type=int, help="the number that `verify` printed")
    parser.add_argument("ruling", choices=["accept", "reject"])
    parser.add_argument(
        "--reason", metavar="TEXT", help="why; the receipt and the evidence carry it"
    )
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        outcome = kiosk.settle(
            args.referral, genuine=args.ruling == "accept", actor=operator(), reason=args.reason
        )
    report_outcome(args, outcome)
    return 0
