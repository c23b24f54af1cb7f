"""Read a bundle's folder, and check every file against the manifest."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from edge.bundle.manifest import (
    MANIFEST,
    MAX_BUNDLE_BYTES,
    MAX_MANIFEST_BYTES,
    BundleError,
    File,
    Manifest,
    parse_manifest,
)

STARTER = Path(__file__).parents[1] / "starter"


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: dict[str, bytes] = field(repr=False)
    digest: str  # the manifest's SHA-256, which covers every file through its hash
    manifest_bytes: bytes = field(default=b"", repr=False)  # as hashed, for an exact copy


def read_bundle(folder: Path) -> Bundle:
    try:
        text = _read(folder / MANIFEST, MAX_MANIFEST_BYTES)
        manifest = parse_manifest(text)
        files = {name: _read_listed(folder / name, file) for name, file in manifest.files.items()}
    except BundleError as error:
        raise BundleError(f"bundle {folder}: {error}") from None
    return Bundle(manifest, files, hashlib.sha256(text).hexdigest(), text)


def _read(path: Path, limit: int) -> bytes:
    try:
        if not path.is_file():
            raise BundleError(f"{path.name} is missing")
        if path.stat().st_size > limit:
            raise BundleError(f"{path.name} is oversized: over {limit} bytes")
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"{path.name} cannot be read: {error.strerror}") from None


def _read_listed(path: Path, listed: File) -> bytes:
    data = _read(path, listed.bytes)
    if hashlib.sha256(data).hexdigest() != listed.sha256:
        raise BundleError(f"{path.name} is damaged: its hash is not the manifest's")
    if path.suffix == ".npz":
        try:
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        except zipfile.BadZipFile:
            raise BundleError(f"{path.name} is damaged: it is not an .npz archive") from None
        if sum(member.file_size for member in members) > MAX_BUNDLE_BYTES:
            raise BundleError(f"{path.name} is oversized once unpacked")
    return data
