"""A TUF repository as plain files, readable alike from a folder, a stick or a web server.

root.json                      what `penproof trust` is given
metadata/N.root.json           every root there has been, each signed by the one before
metadata/timestamp.json        written last: it makes a version the current one
metadata/N.snapshot.json, N.targets.json
targets/...                    files, with their hashes in their names
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tuf.api.exceptions import LengthOrHashMismatchError, RepositoryError
from tuf.api.metadata import Metadata, Root, Snapshot, TargetFile, Targets

from edge.errors import FleetError
from edge.fleet.release import RELEASE, ROSTER
from edge.fleet.trust import parse_root
from edge.store.documents import decode
from edge.store.ledger import Release
from edge.store.roster import Roster


@dataclass(frozen=True)
class Contents:
    """What a repository holds now. `files` have been checked against its signatures."""

    root: Root
    version: int
    expires: datetime
    files: Mapping[str, bytes]

    @property
    def release(self) -> Release | None:
        if RELEASE not in self.files:
            return None
        return decode(self.files[RELEASE], Release, "the release")

    @property
    def roster(self) -> Roster:
        return decode(self.files[ROSTER], Roster, "the roster")


def require_repository(repo: Path) -> None:
    """Raise FleetError unless the folder holds a repository."""
    if not _newest_first(repo, Root.type):
        raise FleetError(f"{repo} is not a repository: make one with `penproof-train init`")


def read_contents(repo: Path) -> Contents:
    """Read a repository, so that nothing slipped into it is ever signed by the next change."""
    require_repository(repo)
    roots = _newest_first(repo, Root.type)
    root = parse_root(roots[0].read_bytes(), str(roots[0]))
    # There are several only after an interrupted change.
    for path in _newest_first(repo, Targets.type):
        try:
            metadata = Metadata[Targets].from_bytes(path.read_bytes())
            root.verify_delegate(Targets.type, metadata.signed_bytes, metadata.signatures)
        except RepositoryError:
            continue
        targets = metadata.signed
        files = {name: _read_target(repo, target) for name, target in targets.targets.items()}
        return Contents(root, targets.version, targets.expires, files)
    raise FleetError(f"{repo} was altered: its list of files is not signed by its release key")


def served_files(repo: Path) -> list[Path]:
    """All that a kiosk may ask for."""
    timestamp = repo / "metadata/timestamp.json"
    return [*_newest_first(repo, Root.type), timestamp, *versioned_files(repo)]


def versioned_files(repo: Path) -> list[Path]:
    targets = [path for path in (repo / "targets").rglob("*") if path.is_file()]
    return [*targets, *_newest_first(repo, Targets.type), *_newest_first(repo, Snapshot.type)]


def _newest_first(repo: Path, role: str) -> list[Path]:
    numbered = {
        int(number): path
        for path in (repo / "metadata").glob(f"*.{role}.json")
        if (number := path.name.removesuffix(f".{role}.json")).isdecimal()
    }
    return [numbered[version] for version in sorted(numbered, reverse=True)]


def target_path(repo: Path, target: TargetFile) -> Path:
    return repo / "targets" / target.get_prefixed_paths()[0]


def _read_target(repo: Path, target: TargetFile) -> bytes:
    path = target_path(repo, target)
    data = path.read_bytes()
    try:
        target.verify_length_and_hashes(data)
    except LengthOrHashMismatchError as error:
        raise FleetError(f"{path} was altered after it was signed") from error
    return data
