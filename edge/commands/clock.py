"""Show the kiosk's time and whether it can be believed, or correct it.

A correction goes into the audit log, and leaves the system's own clock alone.
"""

import argparse
from datetime import datetime

from edge.cli import add_json_option, report_done
from edge.commands._state import add_state_option, operator
from edge.kiosk.setting_time import set_time
from edge.store.clock import iso_time
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    change = parser.add_mutually_exclusive_group()
    change.add_argument(
        "time",
        nargs="?",
        type=date_and_time,
        metavar="TIME",
        help="the right time, such as '2027-03-01 09:30'; local unless it names a zone",
    )
    change.add_argument("--confirm", action="store_true", help="the system's clock is right")
    add_state_option(parser)
    add_json_option(parser)


def date_and_time(text: str) -> datetime:
    if len(text) <= len("2027-03-01"):
        raise ValueError("a date alone would be taken for midnight")
    return datetime.fromisoformat(text)


def run(args: argparse.Namespace) -> int:
    with Store.open(args.state) as store:
        if args.time or args.confirm:
            set_time(store, args.time, actor=operator())
        time, trusted = iso_time(store.clock.now()), store.clock.trusted()
    text = f"{time}, {'confirmed' if trusted else 'which nobody has confirmed'}"
    report_done(args, {"time": time, "time_trusted": trusted}, text)
    return 0
