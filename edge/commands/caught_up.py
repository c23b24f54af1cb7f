"""State, in the audit log, that a restored kiosk lacks nothing, so that it accepts again.

First repeat every erasure and re-enrolment that was made here after the backup.
"""

import argparse

from edge.cli import add_json_option, report_done
from edge.commands._state import add_state_option, operator
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Store.open(args.state) as store:
        store.recovery.catch_up(actor=operator())
    report_done(args, {"behind": False}, "this kiosk accepts signatures again")
    return 0
