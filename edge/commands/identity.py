"""Print this kiosk's public identity, for head office's roster and for checking receipts."""

import argparse

from edge.cli import add_json_option, report
from edge.commands._state import add_state_option
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Store.open(args.state, create=True) as store:
        line = store.identity.public_line()
        report(args, {"kiosk": store.identity.id, "identity": line}, line)
    return 0
