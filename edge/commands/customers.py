"""List the enrolled customers, or show one."""

import argparse

import msgspec

from edge.cli import add_json_option, report, say
from edge.commands._state import add_state_option
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.lookup import CustomerSummary, summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the customer to show")
    parser.add_argument("--conflicts", action="store_true", help="list only those in conflict")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        if args.id is None:
            _list(args, kiosk)
        else:
            summary = summarise(kiosk, args.id)
            report(args, msgspec.to_builtins(summary), _in_words(summary))
    return 0


def _list(args: argparse.Namespace, kiosk: Kiosk) -> None:
    customers = kiosk.store.customers
    with kiosk.store.transaction(write=False):
        ids, conflicts = list(customers.ids()), list(customers.ids("conflict"))
        damaged, unreadable = list(customers.ids("damaged")), customers.count() - len(ids)
    listed = conflicts if args.conflicts else ids
    facts = {"customers": listed, "conflicts": conflicts, "damaged": damaged}
    nobody = "nobody is in conflict" if args.conflicts else "nobody is enrolled"
    report(args, facts | {"unreadable": unreadable}, "\n".join(listed) or nobody)
    if conflicts and not args.conflicts:
        say(f"in conflict: {', '.join(conflicts)}")
    if damaged:
        say(f"damaged: {', '.join(damaged)}")
    if unreadable:
        say(f"so damaged that their IDs cannot be read: {unreadable}")


def _in_words(summary: CustomerSummary) -> str:
    facts = msgspec.structs.asdict(summary)
    acts = {"enrolment": facts.pop("enrolments"), "erasure": facts.pop("erasures")}
    lines = [f"{name}: {value}" for name, value in facts.items()]
    for kind, listed in acts.items() if summary.conflict else ():
        lines += [f"  {kind} {act.id}, at kiosk {act.kiosk} on {act.time}" for act in listed]
    return "\n".join(lines)
