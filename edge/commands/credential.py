"""Add and remove tellers and other callers of the daemon, and show or rotate their credentials.

A change holds at once, also for a running daemon.
"""

import argparse
from typing import get_args

import msgspec

from edge.cli import add_json_option, report, report_done, say
from edge.commands._state import add_state_option, operator
from edge.store.credentials import Credentials, Role
from edge.store.store import Store

ACTIONS = {
    "list": "list names and roles",
    "add": "make a credential and print it",
    "show": "print a credential",
    "rotate": "replace a credential and print the new one",
    "remove": "take a credential away",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, help_text in ACTIONS.items():
        action = actions.add_parser(name, help=help_text)
        if name != "list":
            action.add_argument("name", metavar="NAME")
        if name == "add":
            action.add_argument("--role", choices=get_args(Role), default="teller")
        add_state_option(action)
        add_json_option(action)


def run(args: argparse.Namespace) -> int:
    with Store.open(args.state, create=args.action == "add") as store:
        credentials = Credentials(store)
        credentials.make_first()
        if args.action == "list":
            roles = {name: credential.role for name, credential in credentials.all().items()}
            report(args, roles)
        elif args.action == "remove":
            credentials.remove(args.name, actor=operator())
            report_done(args, {"removed": args.name}, f"removed: {args.name}")
        else:
            if args.action == "add":
                credentials.add(args.name, args.role, actor=operator())
            elif args.action == "rotate":
                credentials.rotate(args.name, actor=operator())
            credential = credentials.named(args.name)
            if args.action == "show":
                store.audit.append("credential-shown", actor=operator(), detail=credential.actor)
            if args.action == "rotate" and credential.role == "screen":
                say("Restart the kiosk's browser to give it the new credential.")
            report(args, msgspec.to_builtins(credential), credential.token)
    return 0
