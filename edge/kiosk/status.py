"""A kiosk's health, for `penproof status`, the teller console and head office."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from edge.errors import StoreError
from edge.kiosk.host import host_problems
from edge.kiosk.judging import BEHIND
from edge.kiosk.kiosk import Kiosk
from edge.store import folder
from edge.store.clock import iso_time
from edge.store.damage import find_damage
from edge.store.keys import locate_key
from edge.store.ledger import roster_file, trust_file, update_facts
from edge.store.referrals import Referrals
from edge.store.served import ActiveVerifier, note_what_is_served
from edge.store.settings import SETTINGS_FILE, Settings, load_settings
from edge.store.store import Store
from edge.store.sync_status import latest_progress
from firmware_bridge import PenproofError

LEAST_FREE_BYTES = 50_000_000

# Null where they cannot be read, so that a report always has the same keys.
STORE_FACTS = (
    *("kiosk", "public_key", "customers", "conflicts", "damaged_customers", "open_referrals"),
    *("audit_entries", "behind", "time", "time_trusted", "sync"),
)
BUNDLE_FACTS = ("bundle_version", "bundle", "recipe", "operating_point", "calibrated")

Look = Callable[[], dict[str, object]]


def status(state: Path, *, thorough: bool = True) -> dict[str, Any]:
    """Look at a state folder from outside. `thorough` reads all of the store, which takes time."""
    settings = load_settings(state)
    verifier = ActiveVerifier(state, settings.operating_point)
    if not Store.exists(state):
        return _gather(state, settings, verifier, None, _why_no_store(state, settings))
    try:
        with Store.open(state) as store:
            faults = _check_everything(store) if thorough else []
            return _gather(state, settings, verifier, store, *faults)
    except (PenproofError, OSError) as error:
        return _gather(state, settings, verifier, None, str(error))


def live_status(kiosk: Kiosk) -> dict[str, Any]:
    """Report on a running kiosk, quickly enough to be asked every few seconds."""
    fault = kiosk.structure.problem()
    return _gather(kiosk.state, kiosk.settings, kiosk.verifier, kiosk.store, fault)


def _why_no_store(state: Path, settings: Settings) -> str | None:
    """It is no fault in a kiosk that has been set up and has not been used yet."""
    is_set_up = (state / SETTINGS_FILE).exists() or trust_file(state).exists()
    if folder.has_had_store(state) or not is_set_up:
        return folder.why_no_store(state)
    if locate_key(state, settings).path.exists():
        return f"{state} has a key and no store: run `penproof restore`"
    return None


def _check_everything(store: Store) -> list[str]:
    try:
        damage = find_damage(store)
    except StoreError as error:
        return [str(error)]
    store.customers.note_damage(*damage.customers)
    return damage.problems


def _gather(
    state: Path,
    settings: Settings,
    verifier: ActiveVerifier,
    store: Store | None,
    *faults: str | None,
) -> dict[str, Any]:
    key = locate_key(state, settings)
    problems: list[str | None] = [*faults, *host_problems()]
    facts: dict[str, Any] = {
        "state": str(state),
        **dict.fromkeys(STORE_FACTS + BUNDLE_FACTS),
        "customers": None if Store.exists(state) or folder.has_had_store(state) else 0,
        "key": {"path": str(key.path), "place": key.place, "chosen": key.chosen},
    }
    looks: list[Look] = [partial(_bundle_facts, verifier), partial(update_facts, state)]
    if store:
        looks += [partial(_store_facts, store, settings), partial(_can_decide, store, verifier)]
    for look in looks:
        try:
            facts |= look()
        except (PenproofError, OSError) as error:
            problems.append(str(error))
    problems.append(verifier.problem)
    if facts["behind"]:
        problems.append(f"{BEHIND}: import a new pack, or run `penproof caught-up`")
    if damaged := facts["damaged_customers"]:
        problems.append(f"damaged customers: {damaged}; restore, re-enrol or erase them")
    if store and shutil.disk_usage(state).free < LEAST_FREE_BYTES:
        problems.append("the state folder's disk is nearly full")
    found = list(dict.fromkeys(filter(None, problems)))
    return {"healthy": not found, "problems": found, **facts}


def _store_facts(store: Store, settings: Settings) -> dict[str, object]:
    return {
        "kiosk": store.identity.id,
        "public_key": store.identity.public_line(),
        "customers": store.customers.count(),
        "conflicts": store.customers.count("conflict"),
        "damaged_customers": store.customers.count("damaged"),
        "open_referrals": len(Referrals(store, settings.policy.referral_days).numbers()),
        "audit_entries": store.audit.head().entries,
        "behind": store.recovery.behind,
        "time": iso_time(store.clock.now()),
        "time_trusted": store.clock.trusted(),
        "sync": _sync_facts(store),
    }


def _sync_facts(store: Store) -> dict[str, object] | None:
    if not roster_file(store.state).exists():
        return None
    last, stick = store.peers.last_pack(), latest_progress(store.state)
    return {
        "last_exchange": last and last.time,
        "unsent_changes": store.customers.count_changed_since(last.change if last else 0),
        "last_error": stick.message if stick and stick.stage == "failed" else None,
    }


def _can_decide(store: Store, verifier: ActiveVerifier) -> dict[str, object]:
    store.database.check_writable()
    store.tombstones.flush()
    note_what_is_served(store, verifier)
    return {}


def _bundle_facts(active: ActiveVerifier) -> dict[str, object]:
    verifier = active.get()
    manifest = verifier.bundle.manifest
    return {
        "bundle_version": manifest.version,
        "bundle": verifier.bundle.digest,
        "recipe": manifest.recipe,
        "operating_point": verifier.operating_point,
        "calibrated": manifest.calibrated,
        "calibration": msgspec.to_builtins(manifest.calibration),
    }
