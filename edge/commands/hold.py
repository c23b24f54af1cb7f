"""Place a legal hold, which keeps a transaction's evidence through expiry and erasure.

With no --transaction, list the holds: of one customer, or of all.
"""

import argparse

import msgspec

from edge.cli import add_json_option, report, report_done
from edge.commands._state import add_state_option, operator
from edge.errors import BadRequest
from edge.kiosk.cases import list_holds, place_hold, release_hold
from edge.policy.evidence import Hold
from edge.policy.texts import lines_of
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="the customer's ID")
    parser.add_argument("--transaction", metavar="REF", help="the transaction's reference")
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--reason", metavar="TEXT", help="place a hold, for this reason")
    change.add_argument(
        "--release", action="store_true", help="end the hold, and destroy what only it was keeping"
    )
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    given = args.id, args.transaction, True if args.release else args.reason
    if None in given and given[1:] != (None, None):
        raise BadRequest("give an ID, --transaction, and either --reason or --release")
    with Store.open(args.state) as store:
        if args.release:
            release_hold(store, args.id, args.transaction, actor=operator())
            report_done(args, {"released": args.transaction}, f"released {args.transaction}")
        elif args.transaction is not None:
            hold = place_hold(
                store, args.id, args.transaction, reason=args.reason, actor=operator()
            )
            report_done(args, msgspec.to_builtins(hold), _describe(hold))
        else:
            holds = list_holds(store, args.id)
            text = "\n".join(map(_describe, holds)) or "there are no holds"
            report(args, {"holds": msgspec.to_builtins(holds)}, text)
    return 0


def _describe(hold: Hold) -> str:
    reason = " ".join(lines_of(hold.reason))
    return (
        f"{hold.transaction} of {hold.customer} is held since {hold.time} by {hold.actor}: {reason}"
    )
