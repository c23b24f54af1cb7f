"""Report on the fleet from its field reports: kiosks, releases, branches and erasure orders.

It prints what needs attention. --out writes the whole report as one HTML page.
"""

import argparse
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from edge.cli import add_json_option, report
from edge.fleet.layout import read_contents
from edge.store.files import write_private
from trainer.commands._relay import add_relay_arguments, open_relay
from trainer.commands._ssh import printable
from trainer.fleet.alerts import office_alerts
from trainer.fleet.erasures import order_overviews
from trainer.fleet.overview import fleet_overview
from trainer.fleet.page import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_relay_arguments(parser)
    parser.add_argument("--out", metavar="HTML", type=Path, help="the page to write")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    release = read_contents(args.repo).release
    with open_relay(args) as relay:
        store = relay.store
        fleet = fleet_overview(
            {kiosk.name: relay.history(kiosk) for kiosk in relay.kiosks},
            order_overviews(relay, relay.orders.all()),
            release.number if release else 0,
            datetime.now(UTC),
            office_alerts(behind=store.recovery.behind, damaged=store.customers.count("damaged")),
        )
    if args.out:
        write_private(args.out, render(fleet).encode())
    lines = [printable(f"{alert.subject} {alert.text}") for alert in fleet.warnings]
    report(args, msgspec.to_builtins(fleet), "\n".join(lines) or "nothing needs attention")
    return 0
