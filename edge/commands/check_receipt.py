"""Check a receipt's signature and print what it states. This needs no kiosk and no network."""

import argparse
from pathlib import Path

import msgspec

from edge.cli import add_json_option, report
from edge.errors import FleetError
from edge.fleet.roster_lookup import signer
from edge.kiosk.receipts import check_receipt, claimed_kiosk, find_receipt
from edge.store.identities import given_identity, parse_identity


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("receipt", type=Path, metavar="FILE", help="a receipt, or JSON with one")
    key = parser.add_mutually_exclusive_group(required=True)
    key.add_argument("--repo", type=Path, help="head office's repository, to find the kiosk's key")
    key.add_argument(
        "--key", help="the line that `penproof identity` printed on the kiosk, or a file with it"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    receipt = find_receipt(args.receipt)
    if args.repo is None:
        report(args, msgspec.to_builtins(check_receipt(receipt, given_identity(args.key))))
        return 0
    member = signer(args.repo, claimed_kiosk(receipt))
    claims = msgspec.to_builtins(check_receipt(receipt, parse_identity(member.identity)))
    report(args, claims | {"kiosk_name": member.name, "revoked": member.revoked})
    if member.revoked:
        # Whoever holds a stolen kiosk can sign any time that they like.
        raise FleetError(
            f"{member.name} signed this receipt, but has been revoked:"
            " trust it only if you had it before then"
        )
    return 0
