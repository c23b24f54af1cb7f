"""A kiosk's health, for `penproof status`, the teller console and head office."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from edge.kiosk.host import host_problems
from edge.store.keys import locate_key
from edge.store.ledger import update_facts
from edge.store.referrals import Referrals
from edge.store.served import ActiveVerifier
from edge.store.settings import Settings, load_settings
from edge.store.store import Store
from firmware_bridge import PenproofError

LEAST_FREE_BYTES = 50_000_000

# Null where they cannot be read, so that a report always has the same keys.
STORE_FACTS = ("kiosk", "public_key", "customers", "open_referrals", "audit_entries")
BUNDLE_FACTS = ("bundle_version", "bundle", "recipe", "operating_point", "calibrated")


def status(state: Path) -> dict[str, Any]:
    """Look at a state folder from outside. This creates nothing."""
    settings = load_settings(state)
    verifier = ActiveVerifier(state, settings.operating_point)
    if not Store.exists(state):
        return gather_status(state, settings, verifier, None)
    try:
        with Store.open(state) as store:
            return gather_status(state, settings, verifier, store)
    except (PenproofError, OSError) as error:
        return gather_status(state, settings, verifier, None, str(error))


def gather_status(
    state: Path, settings: Settings, verifier: ActiveVerifier, store: Store | None, *faults: str
) -> dict[str, Any]:
    key = locate_key(state, settings)
    problems = [*faults, *host_problems()]
    facts: dict[str, Any] = {
        "state": str(state),
        **dict.fromkeys(STORE_FACTS + BUNDLE_FACTS),
        "customers": None if Store.exists(state) else 0,
        "key": {"path": str(key.path), "place": key.place, "chosen": key.chosen},
    }
    looks = [partial(_bundle_facts, verifier), partial(update_facts, state)]
    if store:
        looks.append(partial(_store_facts, store, settings))
    for look in looks:
        try:
            facts |= look()
        except (PenproofError, OSError) as error:
            problems.append(str(error))
    if verifier.problem:
        problems.append(verifier.problem)
    if store and shutil.disk_usage(state).free < LEAST_FREE_BYTES:
        problems.append("the state folder's disk is nearly full")
    return {"healthy": not problems, "problems": list(dict.fromkeys(problems)), **facts}


def _store_facts(store: Store, settings: Settings) -> dict[str, object]:
    store.database.check_writable()
    return {
        "kiosk": store.identity.id,
        "public_key": store.identity.public_line(),
        "customers": store.customers.count(),
        "open_referrals": len(Referrals(store, settings.policy.referral_days).numbers()),
        "audit_entries": store.audit.head().sequence,
    }


def _bundle_facts(active: ActiveVerifier) -> dict[str, object]:
    verifier = active.get()
    manifest = verifier.bundle.manifest
    return {
        "bundle_version": manifest.version,
        "bundle": verifier.bundle.digest,
        "recipe": manifest.recipe,
        "operating_point": verifier.operating_point,
        "calibrated": manifest.calibration is not None,
        "calibration": msgspec.to_builtins(manifest.calibration),
    }
