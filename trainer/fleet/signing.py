"""Signing a version of the repository, and writing it in the layout that kiosks read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp

from edge.fleet.layout import Contents, target_path, versioned_files
from edge.store.files import private_draft

Role = TypeVar("Role", Root, Snapshot, Targets, Timestamp)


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
    files = {target_path(repo, targets[name]): data for name, data in contents.files.items()}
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
    for path in set(versioned_files(repo)) - set(files):
        path.unlink()


def signed(role: Role, keys: Sequence[Ed25519PrivateKey]) -> bytes:
    metadata = Metadata(role)
    for key in keys:
        metadata.sign(CryptoSigner(key), append=True)
    return metadata.to_bytes()
