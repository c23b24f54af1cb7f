"""Trust, update and rollback: the three changes that can be made to a kiosk's ledger."""

import re
import secrets
import shutil
from pathlib import Path
from typing import Literal

from msgspec.structs import replace
from tuf.api.metadata import Root

from edge import Verifier
from edge.bundle import MAX_BUNDLE_BYTES, MAX_MANIFEST_BYTES, BundleError
from edge.errors import FleetError
from edge.fleet.release import BUNDLE, RELEASE, ROSTER
from edge.fleet.sources import Source
from edge.fleet.trust import Repository, Trust, open_repository, parse_root, read_trust
from edge.fleet.turns import taking_turns
from edge.store.documents import Damaged, decode, encode
from edge.store.files import make_private_folder, sync_folder, write_private
from edge.store.ledger import (
    Installed,
    Ledger,
    Release,
    bundles_folder,
    fleet_folder,
    read_ledger,
    roster_file,
    trust_file,
    write_ledger,
)
from edge.store.roster import Roster
from edge.store.settings import load_settings
from firmware_bridge import PenproofError

MAX_DOCUMENT_BYTES = 16 << 20
PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)

UpdateResult = Literal["updated", "current", "rolled back"]


def trust(state: Path, root_file: Path, *, replacing: bool = False) -> Root:
    """Take a root as the source of all trust. Later roots must be signed by the one before."""
    with root_file.open("rb") as file:
        data = file.read(MAX_DOCUMENT_BYTES)
    root = parse_root(data, str(root_file))
    make_private_folder(state)
    make_private_folder(fleet_folder(state))
    with taking_turns(fleet_folder(state)):
        if trust_file(state).exists() and not replacing:
            if read_trust(state).root == data:
                return root
            raise FleetError(
                "this kiosk already trusts a root, and learns of new keys by `penproof update`;"
                " to move it to another head office, give --replace"
            )
        roster_file(state).unlink(missing_ok=True)
        if ledger := sound_ledger(state):
            write_ledger(state, Ledger(ledger.active, ledger.previous, served=ledger.served))
        write_private(trust_file(state), encode(Trust(data)))
    return root


def update(state: Path, source: Source) -> UpdateResult:
    """Apply a repository. Whatever goes wrong, the bundle that was serving goes on serving."""
    read_trust(state)
    with taking_turns(fleet_folder(state)):
        if held := sound_ledger(state):
            _remove_unused_bundles(state, held)
        try:
            with open_repository(state, source) as repository:
                # First, so that a bad bundle cannot hold up a revocation.
                _take_roster(state, repository)
                release = _read_release(repository)
                if held and release:
                    # This holds even if the release itself is refused.
                    held = held.after_hearing_of(release)
                outcome, ledger = _take_release(state, repository, release, held)
        except (PenproofError, OSError) as error:
            if held:
                write_ledger(state, replace(held, last_error=str(error)))
            raise
        ledger = replace(
            ledger,
            repository_version=repository.version,
            expires=f"{repository.expires:%Y-%m-%d}",
            last_error=None,
        )
        write_ledger(state, ledger)
        return outcome


def roll_back(state: Path) -> None:
    """Serve the previous bundle again, and keep the present release out."""
    read_trust(state)
    with taking_turns(fleet_folder(state)):
        ledger = read_ledger(state)
        if ledger.previous is None:
            raise FleetError("there is no earlier bundle to roll back to")
        _proven(state, ledger.previous)
        write_ledger(state, ledger.after_rollback())


def _proven(state: Path, installed: Installed) -> Verifier:
    """Load a bundle as this kiosk would serve it, and run its self-test."""
    verifier = Verifier.load(installed.path(state), load_settings(state).operating_point)
    verifier.self_test()
    return verifier


def _take_roster(state: Path, repository: Repository) -> None:
    roster = repository.read(ROSTER, MAX_DOCUMENT_BYTES)
    decode(roster, Roster, "the roster")
    write_private(roster_file(state), roster)


def _read_release(repository: Repository) -> Release | None:
    if not repository.holds(RELEASE):
        return None
    return decode(repository.read(RELEASE, MAX_DOCUMENT_BYTES), Release, "the release")


def _take_release(
    state: Path, repository: Repository, release: Release | None, held: Ledger | None
) -> tuple[UpdateResult, Ledger]:
    ledger = held or Ledger()
    if release is None:
        if held is None and any(bundles_folder(state).glob("*")):
            raise FleetError("the ledger is damaged, and this repository has no release to mend it")
        return "current", ledger
    if release == ledger.rolled_back:
        return "rolled back", ledger
    active_works = held is not None and _works(state, ledger.active)
    if release == ledger.active.release and active_works:
        return "current", ledger
    return "updated", ledger.after_install(_stage(state, repository, release), active_works)


def _stage(state: Path, repository: Repository, release: Release) -> Installed:
    """Copy a release into a new folder and prove it there. Nothing serves it yet."""
    folder = bundles_folder(state) / f"{release.number}-{secrets.token_hex(4)}"
    make_private_folder(folder.parent)
    make_private_folder(folder)
    staged = Installed(release, folder.name)
    try:
        room = MAX_BUNDLE_BYTES + MAX_MANIFEST_BYTES
        for name in release.files:
            if not PLAIN_NAME.fullmatch(name):
                raise FleetError(f"the path {name!r} would lead out of the bundle")
            data = repository.read(f"{BUNDLE}/{name}", room)
            room -= len(data)
            write_private(folder / name, data)
        if _proven(state, staged).bundle.digest != release.digest:
            raise FleetError("the bundle is not the one that the release names")
    except BaseException:
        shutil.rmtree(folder)
        raise
    sync_folder(folder.parent)
    return staged


def _works(state: Path, installed: Installed) -> bool:
    try:
        _proven(state, installed)
    except BundleError:
        return False
    return True


def sound_ledger(state: Path) -> Ledger | None:
    """Return None for a damaged ledger. It serves nothing until a whole update mends it."""
    try:
        return read_ledger(state)
    except Damaged:
        return None


def _remove_unused_bundles(state: Path, ledger: Ledger) -> None:
    """Done before an update, not after: a daemon may still be loading what was just replaced."""
    for folder in set(bundles_folder(state).glob("*")) - ledger.folders(state):
        shutil.rmtree(folder)
