"""List, add or revoke the kiosks that may exchange customers.

A change reaches each kiosk with its next update.
"""

import argparse
from pathlib import Path

import msgspec

from edge.cli import add_json_option, report
from edge.fleet.layout import read_contents
from edge.store.identities import given_identity, identity_line
from trainer.commands._office import add_office_arguments, head_office, report_contents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="show the members, and the ID on each one's receipts")
    listing.add_argument("repo", metavar="REPO", type=Path, help="the repository's folder")
    add_json_option(listing)
    add = actions.add_parser("add", help="admit a kiosk")
    add.add_argument("name", metavar="NAME", help="what packs will call the kiosk")
    add.add_argument(
        "identity",
        metavar="IDENTITY",
        help="the line that `penproof identity` printed, or its file",
    )
    add_office_arguments(add)
    revoke = actions.add_parser("revoke", help="shut a lost or retired kiosk out for good")
    revoke.add_argument("name", metavar="NAME", help="the kiosk's name in the roster")
    add_office_arguments(revoke)


def run(args: argparse.Namespace) -> int:
    if args.action == "add":
        line = identity_line(given_identity(args.identity))
        return report_contents(args, head_office(args).add_member(args.name, line))
    if args.action == "revoke":
        return report_contents(args, head_office(args).revoke_member(args.name))
    members = read_contents(args.repo).roster.members
    lines = [
        f"{m.name:24} {'revoked' if m.revoked else 'member':8} {m.id}  {m.identity}"
        for m in members
    ]
    facts = [msgspec.structs.asdict(member) | {"id": member.id} for member in members]
    report(args, {"members": facts}, "\n".join(lines))
    return 0
