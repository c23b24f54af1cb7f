"""Order customers erased everywhere, also at kiosks that have not yet heard of them.

They are erased at head office at once, and at each kiosk by its next `sync`.
"""

import argparse

from edge.cli import add_json_option, report
from edge.commands._state import operator
from edge.policy.names import customer_digest
from trainer.commands._relay import add_relay_arguments, open_relay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="+", help="the customers")
    add_relay_arguments(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    ids = {customer_digest(each): each for each in args.ids}.values()
    with open_relay(args) as relay:
        held = {each: relay.orders.give(each, actor=operator()) for each in ids}
        kiosks = len(relay.kiosks)
    lines = [
        f"{each}: {'erased here' if was_held else 'not held here (check the ID)'},"
        f" and ordered erased at {kiosks} kiosks"
        for each, was_held in held.items()
    ]
    facts = [{"customer": each, "was_held": was_held} for each, was_held in held.items()]
    report(args, {"orders": facts}, "\n".join(lines))
    return 0
