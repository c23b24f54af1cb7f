"""A kiosk's record of whom it trusts and which bundle it serves.

It is one file, so replacing it is the whole switch from one bundle to the next.
"""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.store.documents import Damaged, VersionedFile, decode, encode
from edge.store.files import write_private


class Release(VersionedFile, frozen=True):
    """One publication of a bundle. Publishing the same bundle again gives a new number."""

    number: int
    bundle_version: str
    digest: str
    files: tuple[str, ...]
    # The digests of earlier releases. By publishing one again, head office withdraws all after it.
    not_withdrawn: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()

    def next(self, bundle_version: str, digest: str, files: tuple[str, ...]) -> "Release":
        """Return the release that follows this one."""
        *kept, _ = _standing([*self.not_withdrawn, self.digest, digest])
        earlier = {*self.withdrawn, *self.not_withdrawn, self.digest}
        lineage = tuple(kept), tuple(sorted(earlier - {*kept, digest}))
        return Release(self.number + 1, bundle_version, digest, files, *lineage)


class Installed(msgspec.Struct, frozen=True):
    """A bundle on this kiosk. With no fields set, it is the starter."""

    release: Release | None = None
    folder: str | None = None

    @property
    def digest(self) -> str | None:
        return self.release.digest if self.release else None

    def path(self, state: Path) -> Path | None:
        return bundles_folder(state) / self.folder if self.folder else None


class Ledger(VersionedFile, frozen=True):
    active: Installed = Installed()
    previous: Installed | None = None
    rolled_back: Release | None = None
    # The last version of the repository that was applied in full, and when it expires.
    repository_version: int | None = None
    expires: str | None = None
    last_error: str | None = None
    served: tuple[str, ...] = ()  # the digests of the releases that stand, oldest first

    def folders(self, state: Path) -> set[Path]:
        """Return the folders of the bundles that are served or kept for a rollback."""
        paths = (kept.path(state) for kept in (self.active, self.previous) if kept)
        return {path for path in paths if path}

    def after_hearing_of(self, release: Release) -> "Ledger":
        """Return the ledger with no way back to a bundle that this release has withdrawn."""
        if self.previous and self.previous.digest not in (None, *self._standing_with(release)):
            return replace(self, previous=None)
        return self

    def after_install(self, new: Installed, active_works: bool) -> "Ledger":
        """The bundle kept for a rollback is the last other one that works and was not withdrawn."""
        assert new.release
        standing = self._standing_with(new.release)
        older = [self.active] * active_works + [self.previous]
        previous = next((b for b in older if b and b.digest in (None, *standing[:-1])), None)
        return replace(self, active=new, previous=previous, rolled_back=None, served=standing)

    def _standing_with(self, release: Release) -> tuple[str, ...]:
        """A repository of the first release kept no list, so this kiosk's own comes before it."""
        known = (kept.digest for kept in (self.previous, self.active) if kept and kept.digest)
        here = dict.fromkeys([*self.served, *known])
        standing = _standing([*here, *release.not_withdrawn, release.digest])
        return tuple(digest for digest in standing if digest not in release.withdrawn)

    def after_rollback(self) -> "Ledger":
        return replace(self, active=self.previous, previous=None, rolled_back=self.active.release)


def _standing(published: Iterable[str]) -> list[str]:
    """Return the digests that are left, when publishing one again withdraws all after it."""
    standing: list[str] = []
    for digest in published:
        if digest in standing:
            del standing[standing.index(digest) :]
        standing.append(digest)
    return standing


def fleet_folder(state: Path) -> Path:
    return state / "fleet"


def bundles_folder(state: Path) -> Path:
    return fleet_folder(state) / "bundles"


def trust_file(state: Path) -> Path:
    return fleet_folder(state) / "trust.json"


def roster_file(state: Path) -> Path:
    return fleet_folder(state) / "roster.json"


def ledger_file(state: Path) -> Path:
    return fleet_folder(state) / "ledger.json"


def write_ledger(state: Path, ledger: Ledger) -> None:
    write_private(ledger_file(state), encode(ledger))


def read_ledger(state: Path) -> Ledger:
    """Raises Damaged if the ledger cannot be read, or has gone from a kiosk that had one."""
    path = ledger_file(state)
    try:
        return decode(path.read_bytes(), Ledger, str(path))
    except FileNotFoundError:
        if trust_file(state).exists() or any(bundles_folder(state).glob("*")):
            raise Damaged(f"{path} is missing: `penproof update` makes it again") from None
        return Ledger()


def active_bundle(state: Path) -> Path | None:
    """The folder of the bundle to serve, or None for the starter. Its files never change."""
    return read_ledger(state).active.path(state)


def update_facts(state: Path) -> dict[str, object]:
    """What `status` says about updates."""
    ledger = read_ledger(state)
    return {
        "trusts_head_office": trust_file(state).exists(),
        "release": ledger.active.release.number if ledger.active.release else None,
        "can_roll_back": ledger.previous is not None,
        "rolled_back_release": ledger.rolled_back.number if ledger.rolled_back else None,
        "repository_version": ledger.repository_version,
        "repository_expires": ledger.expires,
        "last_update_error": ledger.last_error,
    }
