"""Send the repository to an inventory of kiosks over SSH, canaries first.

It prints each kiosk's version and health. Run it again to finish what was left.
"""

import argparse
from pathlib import Path

import msgspec

from edge.cli import add_json_option, report
from edge.errors import FleetError
from trainer.commands._ssh import add_ssh_options, delivery_line, kiosks_to_reach
from trainer.fleet.push import Push

CAUSES = {
    "waiting": "a canary failed, so the push stopped: ",
    "held": "the release is held at the canaries: ",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="REPO", type=Path, help="the repository's folder")
    parser.add_argument("inventory", metavar="INVENTORY", type=Path, help="a TOML list of kiosks")
    add_ssh_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    inventory, ssh = kiosks_to_reach(args)
    deliveries = []
    for delivery in Push(args.repo, ssh).deliver(inventory, args.parallel):
        deliveries.append(delivery)
        if not args.json:
            print(delivery_line(delivery, inventory), flush=True)
    if args.json:
        report(args, {"kiosks": [msgspec.structs.asdict(d) | {"done": d.done} for d in deliveries]})
    if left := [delivery for delivery in deliveries if not delivery.done]:
        cause = next((CAUSES[each.outcome] for each in left if each.outcome in CAUSES), "")
        raise FleetError(f"{cause}{len(left)} of {len(deliveries)} kiosks are not done")
    return 0
