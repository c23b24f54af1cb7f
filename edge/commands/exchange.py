"""Do the round trip with a courier's stick. A packaged kiosk runs this when one is plugged in.

It takes the update and head office's pack, and leaves this kiosk's changes, its field report and
a backup. A stick that head office did not prepare for this kiosk is given nothing.
"""

import argparse
from pathlib import Path

from edge.cli import add_json_option, report_done
from edge.commands._daemon import add_daemon_option, daemon_problems
from edge.commands._state import add_state_option, operator
from edge.commands._updates import serving, take_update
from edge.errors import FleetError
from edge.fleet.exchange import Exchange
from edge.fleet.local_member import open_kiosk
from edge.fleet.mailbox import KIOSKS_FOLDER, Mailbox, require_room, require_writable
from edge.fleet.sources import Source
from edge.store.sync_status import StickProgress, exchanging, show_progress, show_unmounted
from firmware_bridge import PenproofError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("stick", metavar="STICK", type=Path, nargs="?", help="the stick's folder")
    what.add_argument("--unmounted", action="store_true", help='only show "safe to remove"')
    parser.add_argument(
        "--before-unmount", action="store_true", help='leave "safe to remove" to --unmounted'
    )
    add_daemon_option(parser)
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    state = args.state
    if args.unmounted:
        show_unmounted(state)
        return 0
    exchange = Exchange(
        operator(), lambda step: show_progress(state, StickProgress("working", step))
    )
    with exchanging(state):
        with exchange.noting_failure():
            exchange.problems = daemon_problems(args)
            _visit(state, args.stick, exchange)
        message = "; ".join(exchange.failures) or _summary(state, exchange)
        progress = StickProgress(
            "failed" if exchange.failures else "done", "finish", not args.before_unmount, message
        )
        show_progress(state, progress)
    if exchange.failures:
        raise FleetError(message)
    facts = {
        "updated": exchange.updated,
        "taken": exchange.imported and exchange.imported.changed,
        "sent": exchange.sent,
        "backed_up": exchange.backed_up,
    }
    report_done(args, facts, message)
    return 0


def _visit(state: Path, stick: Path, exchange: Exchange) -> None:
    if not stick.is_dir():
        raise FleetError(f"{stick} is not a folder")
    # A plain copy of the repository is only ever read.
    has_mailboxes = (stick / KIOSKS_FOLDER).is_dir()
    if has_mailboxes:
        require_writable(stick / KIOSKS_FOLDER)
        require_room(stick)
    if any(stick.glob("metadata/*")):
        with exchange.step("update"):
            exchange.updated = take_update(state, Source(stick)) == "updated"
    elif not has_mailboxes:
        raise FleetError("the stick holds nothing from head office")
    if has_mailboxes:
        with open_kiosk(state) as kiosk:
            exchange.use(kiosk, Mailbox.on(stick, kiosk.member.name))


def _summary(state: Path, exchange: Exchange) -> str:
    try:
        parts = [f"{'updated to' if exchange.updated else 'still serving'} {serving(state)}"]
    except (PenproofError, OSError):
        parts = ["the served bundle is damaged, and needs a stick with the update"]
    if exchange.sent is not None:
        taken = exchange.imported.changed if exchange.imported else 0
        parts.append(f"changes taken: {taken:,}; changes left: {exchange.sent:,}")
        parts.append("left a report and a backup" if exchange.backed_up else "left a report")
    if exchange.imported and (conflicts := exchange.imported.counts["conflict"]):
        parts.append(f"new conflicts for a teller: {conflicts:,}")
    return "; ".join(parts)
