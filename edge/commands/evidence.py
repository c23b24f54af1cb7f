"""Export all that is needed to judge a dispute, signed by this kiosk and encrypted.

With no --transaction, list the customer's transactions whose evidence is held here.
"""

import argparse
from pathlib import Path

import msgspec

from edge.cli import report, report_done
from edge.commands import _customer
from edge.commands._state import operator
from edge.errors import BadRequest
from edge.kiosk.cases import list_cases
from edge.kiosk.evidence_file import export_case
from edge.kiosk.kiosk import Kiosk
from edge.store.files import private_draft
from edge.store.identities import given_identity, identity_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _customer.add_arguments(parser)
    parser.add_argument("--transaction", metavar="REF", help="the transaction's reference")
    parser.add_argument("--out", metavar="FILE", type=Path, help="the file to write")
    parser.add_argument(
        "--to",
        metavar="KEY",
        help="the recipient's ssh-ed25519 line, or a file with it (default: head office)",
    )


def run(args: argparse.Namespace) -> int:
    if (args.transaction is None) != (args.out is None):
        raise BadRequest("give --transaction and --out together, or neither for a list")
    with Kiosk(args.state) as kiosk:
        kiosk.remove_expired()
        if args.out:
            _export(args, kiosk)
        else:
            _list(args, kiosk)
    return 0


def _export(args: argparse.Namespace, kiosk: Kiosk) -> None:
    if args.out.exists():
        raise BadRequest(f"{args.out} exists already")
    key = identity_line(given_identity(args.to)) if args.to else None
    with private_draft(args.out, replace=False) as draft:
        sealed = export_case(kiosk, args.id, args.transaction, actor=operator(), recipient=key)
        draft.write_bytes(sealed)
    facts = {"customer": args.id, "transaction": args.transaction, "file": str(args.out)}
    report_done(args, facts, f"wrote the evidence of {args.transaction} to {args.out}")


def _list(args: argparse.Namespace, kiosk: Kiosk) -> None:
    cases = list_cases(kiosk.store, args.id)
    if not cases:
        kiosk.vault(args.id)  # so that a mistyped ID is not taken for one with no evidence
    lines = [
        f"{case.time}  {case.decision:6}  {case.transaction}" + ("  (held)" if case.hold else "")
        for case in cases
    ]
    text = "\n".join(lines) or f"no evidence is held for {args.id}"
    report(args, {"evidence": msgspec.to_builtins(cases)}, text)
