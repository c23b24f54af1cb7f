"""What the commands that change a kiosk's bundle share."""

import argparse
from pathlib import Path

from edge.bundle import STARTER, read_bundle
from edge.cli import report_done, say
from edge.commands._state import operator
from edge.fleet.sources import Source
from edge.fleet.updating import UpdateResult, update
from edge.store.ledger import active_bundle, update_facts
from edge.store.store import Store
from firmware_bridge import PenproofError


def bundle_version(state: Path) -> str:
    return read_bundle(active_bundle(state) or STARTER).manifest.version


def log_change(state: Path, event: str, detail: str) -> None:
    """Updates hold no customer data, so they work on a kiosk whose store cannot be opened."""
    try:
        if Store.exists(state):
            with Store.open(state) as store:
                store.audit.append(event, actor=operator(), detail=detail)
    except PenproofError as error:
        say(f"the change is made, but is not in the audit log: {error}")


def take_update(state: Path, source: Source) -> UpdateResult:
    """Apply a repository, and log it if that changes the bundle."""
    outcome = update(state, source)
    if outcome == "updated":
        log_change(state, "updated", serving(state))
    return outcome


def serving(state: Path) -> str:
    release = update_facts(state)["release"]
    origin = f"release {release}" if release else "the starter"
    return f"bundle {bundle_version(state)} ({origin})"


def report_bundle(args: argparse.Namespace, outcome: str, lead: str) -> int:
    facts = {"outcome": outcome, "bundle_version": bundle_version(args.state)}
    report_done(args, facts | update_facts(args.state), f"{lead} {serving(args.state)}")
    return 0
