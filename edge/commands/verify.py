"""Judge one signature, from a file or from the tablet.

Exit status: 0 accept, 1 reject, 2 error or unusable signature, 3 refer, 4 locked.
"""

import argparse
from pathlib import Path

from edge.cli import add_json_option, say
from edge.commands._outcome import EXIT_STATUS, add_transaction_option, report_outcome
from edge.commands._pen import add_pen_options, signatures
from edge.commands._state import add_state_option, operator
from edge.kiosk.kiosk import Kiosk, Request
from edge.store.files import file_digest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the customer's ID")
    file = parser.add_argument("file", metavar="FILE", help="the signature; or give --device")
    file.required = False  # with nargs="?", argparse would allow no option between ID and FILE
    add_transaction_option(parser)
    parser.add_argument("--summary", metavar="TEXT", help="what the customer is shown and approves")
    parser.add_argument(
        "--document", metavar="FILE", type=Path, help="a file to bind by its SHA-256"
    )
    add_pen_options(parser)
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    document = file_digest(args.document) if args.document else None
    request = Request(
        args.id,
        operator(),
        "file" if args.file else "tablet",
        args.transaction,
        summary=args.summary,
        document=document,
    )
    with Kiosk(args.state, receipts=args.json) as kiosk:
        offered = signatures(args, [args.file] if args.file else [], 1, kiosk.settings.pen)
        outcome = kiosk.admit(request)
        if outcome is None:
            if request.summary and not args.file:
                say(request.summary)
            (signature,) = offered
            outcome = kiosk.verify(request, signature)
    report_outcome(args, outcome)
    return EXIT_STATUS[outcome.decision]
