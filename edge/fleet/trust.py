"""Whom a kiosk trusts, and reading a repository under that trust by the rules of TUF."""

import hashlib
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tuf.api import exceptions as tuf_errors
from tuf.api.metadata import Metadata, Root, Timestamp
from tuf.api.serialization import DeserializationError
from tuf.ngclient import TargetFile, Updater

from edge.errors import FleetError
from edge.fleet.sources import Source
from edge.store.documents import VersionedFile, decode, encode
from edge.store.files import write_private
from edge.store.ledger import trust_file


class Trust(VersionedFile, frozen=True):
    """The newest root seen, which names the keys, and timestamp, which bars older releases."""

    root: bytes
    timestamp: bytes | None = None


def parse_root(data: bytes, what: str) -> Root:
    try:
        metadata = Metadata[Root].from_bytes(data)
        if not isinstance(metadata.signed, Root):
            raise DeserializationError
        metadata.signed.verify_delegate(Root.type, metadata.signed_bytes, metadata.signatures)
    except tuf_errors.RepositoryError as error:
        raise FleetError(f"{what} is not a repository's root, or was altered") from error
    return metadata.signed


def fingerprint(root: Root) -> str:
    """What two people compare to know that they hold the same root.

    It covers all that is signed, since a key's ID is only a label that a forger could copy.
    """
    return hashlib.sha256(Metadata(root).signed_bytes).hexdigest()[:32]


def read_trust(state: Path) -> Trust:
    path = trust_file(state)
    if not path.exists():
        raise FleetError("this kiosk trusts no head office yet: run `penproof trust ROOT_JSON`")
    return decode(path.read_bytes(), Trust, str(path))


class Repository:
    """The signed files of a repository whose metadata has passed every check."""

    def __init__(self, updater: Updater, source: Source, timestamp: Timestamp) -> None:
        self._updater = updater
        self._source = source
        self.version = timestamp.version
        self.expires = timestamp.expires

    def holds(self, name: str) -> bool:
        return self._updater.get_targetinfo(name) is not None

    def read(self, name: str, limit: int) -> bytes:
        target: TargetFile | None = self._updater.get_targetinfo(name)
        if target is None:
            raise FleetError(f"{name} is not among the signed files")
        if target.length > limit:
            raise FleetError(f"{name} is too large: {target.length} bytes, over {limit}")
        with _explained(self._source):
            return Path(self._updater.download_target(target)).read_bytes()


@contextmanager
def open_repository(state: Path, source: Source) -> Iterator[Repository]:
    """Check the repository's metadata, and remember the keys and the version that it proves."""
    trust = read_trust(state)
    # TUF's own cache is not safe against power cuts, so it works on a copy.
    with tempfile.TemporaryDirectory() as scratch:
        root, timestamp = Path(scratch, "root.json"), Path(scratch, "timestamp.json")
        if trust.timestamp:
            timestamp.write_bytes(trust.timestamp)
        with _explained(source):
            updater = Updater(
                scratch, "metadata", f"{scratch}/targets", "targets", source, bootstrap=trust.root
            )
            try:
                updater.refresh()
            finally:
                # A revocation counts even when the rest of the repository is refused.
                seen = timestamp.read_bytes() if timestamp.exists() else None
                if (learnt := Trust(root.read_bytes(), seen)) != trust:
                    write_private(trust_file(state), encode(learnt))
        yield Repository(updater, source, Metadata[Timestamp].from_file(str(timestamp)).signed)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except (
        tuf_errors.RepositoryError,
        tuf_errors.DownloadError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FleetError(_reason(error, source.last_file)) from error


def _reason(error: Exception, file: str) -> str:
    match error:
        case tuf_errors.UnsignedMetadataError():
            return f"{file} is not signed by a trusted key: altered, or by a wrong or revoked key"
        case tuf_errors.BadVersionNumberError():
            return f"the repository is older than one that this kiosk has seen ({error})"
        case tuf_errors.ExpiredMetadataError():
            return (
                f"the repository has expired by this kiosk's clock ({datetime.now(UTC):%Y-%m-%d}):"
                " renew the repository, or set the clock"
            )
        case tuf_errors.LengthOrHashMismatchError():
            return f"{file} is not what was signed: altered, half copied or from another release"
        case tuf_errors.DownloadLengthMismatchError():
            return f"{file} is too large: it is longer than was signed or is allowed"
        case tuf_errors.DownloadHTTPError(status_code=404):
            return f"{file} is missing: the copy is incomplete, or this is not a repository"
        case DeserializationError():
            return f"{file} is damaged or half copied"
    return f"cannot read {file}: {error.__cause__ or error}"
