"""What the commands that reach kiosks over SSH share."""

import argparse
from pathlib import Path

from msgspec.structs import replace

from edge.errors import FleetError
from trainer.fleet.inventory import Inventory, read_inventory
from trainer.fleet.push import PushResult
from trainer.fleet.ssh import Ssh


def add_ssh_options(parser: argparse.ArgumentParser, timeout_s: float = Ssh.timeout_s) -> None:
    parser.add_argument(
        "--hold",
        action=argparse.BooleanOptionalAction,
        help="keep a release at the canaries until their counts look no worse"
        " (default: the inventory's `hold`)",
    )
    parser.add_argument(
        "--parallel", metavar="N", type=int, default=8, help="kiosks at a time (default 8)"
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=timeout_s,
        help="how long to wait for one kiosk (default %(default)s)",
    )
    parser.add_argument("--ssh-config", metavar="FILE", type=Path, help="given to ssh as -F")


def kiosks_to_reach(args: argparse.Namespace) -> tuple[Inventory, Ssh]:
    if args.parallel < 1:
        raise FleetError("--parallel must be at least 1")
    inventory = read_inventory(args.inventory)
    if args.hold is not None:
        inventory = replace(inventory, hold=args.hold)
    return inventory, Ssh(args.ssh_config, args.timeout)


def delivery_line(delivery: PushResult, inventory: Inventory) -> str:
    width = max(len(kiosk.name) for kiosk in inventory.kiosks)
    facts = [f"{delivery.kiosk:{width}}", f"{delivery.outcome:11}"]
    if delivery.bundle_version:
        facts.append(f"release {delivery.release or 'none'}, bundle {delivery.bundle_version}")
    if delivery.bundle_version or delivery.problems:
        facts.append("; ".join(delivery.problems) or "healthy")
    return printable("  ".join(facts))


def printable(text: str) -> str:
    """What a kiosk says must not steer head office's terminal."""
    return "".join(c if c.isprintable() else " " for c in text).rstrip()
