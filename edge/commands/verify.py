"""Judge one signature, from a file or from the tablet.

Exit status: 0 accept, 1 reject, 2 error or unusable signature, 3 refer, 4 locked.
"""

import argparse

from edge.cli import add_json_option
from edge.commands._outcome import EXIT_STATUS, add_transaction_option, report_outcome
from edge.commands._pen import add_pen_options, signatures
from edge.commands._state import add_state_option, operator
from edge.kiosk.kiosk import Kiosk, Request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the customer's ID")
    file = parser.add_argument("file", metavar="FILE", help="the signature; or give --device")
    file.required = False  # with nargs="?", argparse would allow no option between ID and FILE
    add_transaction_option(parser)
    add_pen_options(parser)
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    request = Request(args.id, operator(), "file" if args.file else "tablet", args.transaction)
    with Kiosk(args.state) as kiosk:
        offered = signatures(args, [args.file] if args.file else [], 1, kiosk.settings.pen)
        outcome = kiosk.admit(request)
        if outcome is None:
            (signature,) = offered
            outcome = kiosk.verify(request, signature)
    report_outcome(args, outcome)
    return EXIT_STATUS[outcome.decision]
