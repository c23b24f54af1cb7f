"""A TUF repository as plain files, readable alike from a folder, a stick or a web server.

root.json                      what `penproof trust` is given
metadata/N.root.json           every root there has been, each signed by the one before
metadata/timestamp.json        written last: it makes a version the current one
metadata/N.snapshot.json, N.targets.json
targets/...                    files, with their hashes in their names
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner
from tuf.api.exceptions import LengthOrHashMismatchError, RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp

from edge.errors import FleetError
from edge.fleet.release import RELEASE, ROSTER, Roster
from edge.fleet.trust import parse_root
from edge.store.documents import decode
from edge.store.files import private_draft
from edge.store.ledger import Release

Role = TypeVar("Role", Root, Snapshot, Targets, Timestamp)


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


def read_contents(repo: Path) -> Contents:
    """Read a repository, so that nothing slipped into it is ever signed by the next change."""
    roots = _newest_first(repo, Root.type)
    if not roots:
        raise FleetError(f"{repo} is not a repository: make one with `penproof-train init`")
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


def write_contents(
    repo: Path, contents: Contents, release_key: Ed25519PrivateKey, signed_root: bytes | None = None
) -> None:
    """Sign `contents` and write it, in an order that an interruption leaves readable."""
    version, expires = contents.version, contents.expires
    targets = {
        name: TargetFile.from_data(name, data, ["sha256"]) for name, data in contents.files.items()
    }
    listing = signed(Targets(version, expires=expires, targets=targets), [release_key])
    meta = {"targets.json": MetaFile.from_data(version, listing, ["sha256"])}
    snapshot = signed(Snapshot(version, expires=expires, meta=meta), [release_key])
    pointer = MetaFile.from_data(version, snapshot, ["sha256"])
    timestamp = signed(Timestamp(version, expires=expires, snapshot_meta=pointer), [release_key])

    metadata = repo / "metadata"
    files = {_target_path(repo, targets[name]): data for name, data in contents.files.items()}
    files[metadata / f"{version}.targets.json"] = listing
    files[metadata / f"{version}.snapshot.json"] = snapshot
    if signed_root:
        files[metadata / f"{contents.root.version}.root.json"] = signed_root
        files[repo / "root.json"] = signed_root
    files[metadata / "timestamp.json"] = timestamp
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with private_draft(path) as draft:
            draft.write_bytes(data)
            draft.chmod(0o644)  # for a web server
    for path in set(_versioned_files(repo)) - set(files):
        path.unlink()


def served_files(repo: Path) -> list[Path]:
    """All that a kiosk may ask for."""
    timestamp = repo / "metadata/timestamp.json"
    return [*_newest_first(repo, Root.type), timestamp, *_versioned_files(repo)]


def signed(role: Role, keys: Sequence[Ed25519PrivateKey]) -> bytes:
    metadata = Metadata(role)
    for key in keys:
        metadata.sign(CryptoSigner(key), append=True)
    return metadata.to_bytes()


def _versioned_files(repo: Path) -> list[Path]:
    targets = [path for path in (repo / "targets").rglob("*") if path.is_file()]
    return [*targets, *_newest_first(repo, Targets.type), *_newest_first(repo, Snapshot.type)]


def _newest_first(repo: Path, role: str) -> list[Path]:
    numbered = {
        int(number): path
        for path in (repo / "metadata").glob(f"*.{role}.json")
        if (number := path.name.removesuffix(f".{role}.json")).isdecimal()
    }
    return [numbered[version] for version in sorted(numbered, reverse=True)]


def _target_path(repo: Path, target: TargetFile) -> Path:
    return repo / "targets" / target.get_prefixed_paths()[0]


def _read_target(repo: Path, target: TargetFile) -> bytes:
    path = _target_path(repo, target)
    data = path.read_bytes()
    try:
        target.verify_length_and_hashes(data)
    except LengthOrHashMismatchError as error:
        raise FleetError(f"{path} was altered after it was signed") from error
    return data
