"""A kiosk's record of whom it trusts and which bundle it serves.

It is one file, so replacing it is the whole switch from one bundle to the next.
"""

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
        earlier = [*self.not_withdrawn, self.digest]
        kept = earlier.index(digest) if digest in earlier else len(earlier)
        withdrawn = sorted({*self.withdrawn, *earlier[kept:]} - {digest})
        lineage = tuple(earlier[:kept]), tuple(withdrawn)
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
    served: tuple[str, ...] = ()  # the digests of the releases taken so far, in order

    def folders(self, state: Path) -> set[Path]:
        """Return the folders of the bundles that are served or kept for a rollback."""
        paths = (kept.path(state) for kept in (self.active, self.previous) if kept)
        return {path for path in paths if path}

    def after_install(self, new: Installed, active_works: bool) -> "Ledger":
        """The bundle kept for a rollback is the last one that works and was not withdrawn.

        By publishing an earlier bundle again, head office withdraws all that came after it.
        """
        known = (kept.digest for kept in (self.previous, self.active) if kept and kept.digest)
        served = [*dict.fromkeys([*self.served, *known, new.digest])]
        withdrawn = new.release.withdrawn if new.release else ()
        good = [digest for digest in served[: served.index(new.digest)] if digest not in withdrawn]
        older = [self.active] * active_works + [self.previous]
        previous = next((b for b in older if b and b.digest in (None, *good)), None)
        digests = tuple(filter(None, (*good, new.digest)))
        return replace(self, active=new, previous=previous, rolled_back=None, served=digests)

    def after_rollback(self) -> "Ledger":
        return replace(self, active=self.previous, previous=None, rolled_back=self.active.release)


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
