"""Send the repository to an inventory of kiosks over SSH, canaries first.

It prints each kiosk's version and health. Run it again to finish what was left.
"""

import argparse
from pathlib import Path

import msgspec

from edge.cli import add_json_option, report
from edge.errors import FleetError
from trainer.fleet.inventory import read_inventory
from trainer.fleet.push import Delivery, Ssh, push


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="REPO", type=Path, help="the repository's folder")
    parser.add_argument("inventory", metavar="INVENTORY", type=Path, help="a TOML list of kiosks")
    parser.add_argument(
        "--parallel", metavar="N", type=int, default=8, help="kiosks at a time (default 8)"
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=Ssh.timeout_s,
        help="how long to wait for one kiosk (default %(default)s)",
    )
    parser.add_argument("--ssh-config", metavar="FILE", type=Path, help="given to ssh as -F")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.parallel < 1:
        raise FleetError("--parallel must be at least 1")
    kiosks = read_inventory(args.inventory)
    width = max(len(kiosk.name) for kiosk in kiosks)
    deliveries = []
    for delivery in push(args.repo, kiosks, Ssh(args.ssh_config, args.timeout), args.parallel):
        deliveries.append(delivery)
        if not args.json:
            print(_line(delivery, width), flush=True)
    if args.json:
        report(args, {"kiosks": [msgspec.structs.asdict(d) | {"done": d.done} for d in deliveries]})
    if left := [delivery for delivery in deliveries if not delivery.done]:
        stopped = any(delivery.outcome == "waiting" for delivery in left)
        cause = "a canary failed, so the push stopped: " if stopped else ""
        raise FleetError(f"{cause}{len(left)} of {len(kiosks)} kiosks are not done")
    return 0


def _line(delivery: Delivery, width: int) -> str:
    facts = [f"{delivery.kiosk:{width}}", f"{delivery.outcome:11}"]
    if delivery.bundle_version:
        facts.append(f"release {delivery.release or 'none'}, bundle {delivery.bundle_version}")
    if delivery.bundle_version or delivery.problems:
        facts.append("; ".join(delivery.problems) or "healthy")
    # What a kiosk says must not steer head office's terminal.
    return "".join(c if c.isprintable() else " " for c in "  ".join(facts)).rstrip()
