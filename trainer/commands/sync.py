"""Take in the sticks that have come back and fill them again, or do the same over SSH.

Each kiosk's changes, field report and backup come in. The update, the other branches' changes and
erasure orders go out. A stick remembers its kiosks, so --for is needed only the first time.
"""

import argparse
from dataclasses import asdict
from functools import partial
from pathlib import Path

from edge.cli import add_json_option, report
from edge.errors import FleetError
from edge.store.folder import holding
from trainer.commands._relay import add_relay_arguments, open_relay
from trainer.commands._ssh import add_ssh_options, kiosks_to_reach, printable
from trainer.fleet.push import Push
from trainer.fleet.relay import Relay, Round
from trainer.fleet.remote import exchange_over_ssh
from trainer.fleet.sticks import Stick

# A first exchange carries every customer, and a backup of them all.
TIMEOUT_S = 4 * 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_relay_arguments(parser)
    add_list = partial(parser.add_argument, action="extend", nargs="+", default=[])
    add_list("--stick", metavar="FOLDER", type=Path, help="mounted sticks")
    add_list("--for", dest="names", metavar="NAME", help="a new stick's kiosks")
    add_list("--pack", metavar="FILE", type=Path, help="packs that came otherwise")
    parser.add_argument("--inventory", metavar="FILE", type=Path, help="kiosks to reach by SSH")
    parser.add_argument(
        "--no-update", action="store_true", help="send no repository: no release and no roster"
    )
    add_ssh_options(parser, TIMEOUT_S)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.stick or args.pack or args.inventory):
        raise FleetError("give --stick, --inventory or --pack")
    if args.names and len(args.stick) != 1:
        raise FleetError("--for goes with exactly one --stick")
    if args.hold and not args.inventory:
        raise FleetError(
            "--hold needs an inventory; hold a release back from sticks by --no-update"
        )
    with open_relay(args) as relay, holding(relay.store.state, "sync", "another sync is running"):
        relay.require_newest_repository()
        new_kiosks = [relay.kiosk(name) for name in args.names]
        sticks = [Stick(relay, folder, args.repo) for folder in args.stick]
        # All come in before any goes out, so that each stick leaves with what the others brought.
        for stick in sticks:
            stick.take_in(new_kiosks)
        for pack in args.pack:
            with relay.round(str(pack)).noting_failure():
                relay.take_pack(pack, relay.office)
        relay.require_newest_repository()  # by what these reports have said
        released = _over_ssh(args, relay) if args.inventory else True
        for stick in sticks:
            stick.fill(with_update=released and not args.no_update)
    rounds = {name: each for name, each in relay.rounds.items() if _is_shown(relay, name, each)}
    text = "\n".join(printable(f"{name}: {_in_words(each)}") for name, each in rounds.items())
    if not released:
        text += "\nThe release has not passed its canaries, so only they have been sent it."
    facts = [{"name": name} | asdict(each) for name, each in rounds.items()]
    report(args, {"kiosks": facts, "release_held": not released}, text)
    if failed := [name for name, each in rounds.items() if each.problems]:
        more = f" (and {len(failed) - 1} more with problems)" if failed[1:] else ""
        raise FleetError(printable(f"{failed[0]}: {rounds[failed[0]].problems[0]}{more}"))
    return 0


def _over_ssh(args: argparse.Namespace, relay: Relay) -> bool:
    """Push, and then exchange. Say whether the release has passed its canaries."""
    inventory, ssh = kiosks_to_reach(args)
    for entry in inventory.kiosks:
        relay.kiosk(entry.name)
    push = Push(args.repo, ssh)
    deliveries = [] if args.no_update else list(push.deliver(inventory, args.parallel))
    for delivery in deliveries:
        if delivery.outcome in ("refused", "failed", "unreachable"):
            relay.round(delivery.kiosk).problems += delivery.problems[:1]
    down = {delivery.kiosk for delivery in deliveries if delivery.outcome == "unreachable"}
    exchange_over_ssh(
        relay, [k for k in inventory.kiosks if k.name not in down], ssh, args.parallel
    )
    histories = filter(None, map(relay.history, relay.kiosks))
    return args.no_update or push.may_go_to(history.latest.release for history in histories)


def _is_shown(relay: Relay, name: str, round_: Round) -> bool:
    """A stick or a pack is listed under its own name only for a problem."""
    return name in relay.office.roster.current or bool(round_.problems)


def _in_words(round_: Round) -> str:
    parts = []
    if round_.taken or round_.sent or round_.reported or not round_.problems:
        parts = [f"{round_.taken:,} changes in, {round_.sent:,} out"]
    parts += ["report"] * round_.reported + ["backup"] * round_.backed_up
    if round_.conflicts:
        parts.append(f"now in conflict: {' '.join(round_.conflicts)}")
    parts += [f"it reports: {problem}" for problem in round_.kiosk_problems]
    return "; ".join([*parts, *round_.problems])
