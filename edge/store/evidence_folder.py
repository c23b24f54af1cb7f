"""What must outlive the database: legal holds, past bundles, and which transactions are decided.

These are files, so that a restore from an older backup undoes none of them while the card lives.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from edge.bundle import MANIFEST, Bundle
from edge.errors import DamagedRecord
from edge.policy.evidence import Case
from edge.policy.names import customer_digest
from edge.store.files import make_private_folder, write_private
from edge.store.sealing import Sealer

EVIDENCE_FOLDER = "evidence"
FORMAT = 1  # of a hold's file


def files_to_back_up(state: Path) -> set[Path]:
    folder = state / EVIDENCE_FOLDER
    return {*folder.glob("hold-*"), *folder.glob("bundle-*")}


class EvidenceFolder:
    def __init__(self, state: Path, sealer: Sealer, tag: Callable[[bytes], str]) -> None:
        self._folder = state / EVIDENCE_FOLDER
        self._sealer = sealer
        self._tag = tag

    def held(self, customer_id: str, transaction: str) -> Case | None:
        """Return what a hold keeps, if there is one. Raises DamagedRecord."""
        path = self._hold_file(customer_id, transaction)
        return self._open(path) if _in_force(path) else None

    def is_held(self, customer_id: str, transaction: str) -> bool:
        return _in_force(self._hold_file(customer_id, transaction))

    def holds_any_of(self, digest: bytes) -> bool:
        return any(map(_in_force, self._folder.glob(f"hold-{self._tag(digest)}*")))

    def all_held(self, customer_id: str | None = None) -> Iterator[Case]:
        """Yield what each hold keeps, of one customer or of all, leaving out the damaged."""
        whose = "" if customer_id is None else self._tag(customer_digest(customer_id))
        for path in filter(_in_force, self._folder.glob(f"hold-{whose}*")):
            with suppress(DamagedRecord):
                yield self._open(path)

    def check(self) -> None:
        """Raise DamagedRecord if a hold or a kept bundle cannot be read."""
        for path in filter(_in_force, files_to_back_up(self._folder.parent)):
            try:
                self._sealer.open_bytes(path.read_bytes(), path.name)
            except DamagedRecord:
                raise DamagedRecord(f"{path} is damaged") from None

    def hold(self, case: Case) -> None:
        """Keep a whole copy under the store's key, where no expiry and no erasure reaches it."""
        path = self._hold_file(case.customer, case.transaction)
        self._write(path, self._sealer.seal((FORMAT, case), path.name))

    def release(self, customer_id: str, transaction: str) -> None:
        """Wipe the copy. The empty file stays, so that a restore does not bring the hold back."""
        path = self._hold_file(customer_id, transaction)
        with path.open("r+b") as old:
            size = path.stat().st_size
            self._write(path, b"")
            old.write(bytes(size))
            old.flush()
            os.fsync(old.fileno())

    def drafts(self) -> list[Path]:
        """Return the holds that are being written, or whose writing was killed."""
        return list(self._folder.glob(".hold-*"))

    def keep_bundle(self, bundle: Bundle) -> None:
        """Keep a bundle for good. It holds nothing personal, and updates delete the original."""
        path = self._folder / f"bundle-{bundle.digest}"
        if not path.exists():
            files = {MANIFEST: bundle.manifest_bytes, **bundle.files}
            self._write(path, self._sealer.seal(files, path.name))

    def bundle_files(self, digest: str) -> dict[str, bytes]:
        """Return a kept bundle's files by their names. Raises DamagedRecord."""
        path = self._folder / f"bundle-{digest}"
        if not path.exists():
            raise DamagedRecord(f"the store has lost {path}: copy it back with `penproof restore`")
        return self._sealer.open(path.read_bytes(), path.name, dict[str, bytes])

    def note_decided(self, customer_id: str, transaction: str) -> None:
        path, mark = self._mark(customer_id, transaction)
        if not path.exists():
            self._write(path, b"")
        # Not flushed: the audit log is the record, and this only stands in when that is lost.
        with path.open("ab") as file:
            file.write(mark)

    def was_decided(self, customer_id: str, transaction: str) -> bool:
        path, mark = self._mark(customer_id, transaction)
        return path.exists() and mark in path.read_bytes()

    def _mark(self, customer_id: str, transaction: str) -> tuple[Path, bytes]:
        """Marks are spread over sixteen files, so that years of them stay quick to search."""
        tag = self._tag(customer_digest(customer_id) + transaction.encode())
        return self._folder / f"decided-{tag[0]}", bytes.fromhex(tag)

    def _hold_file(self, customer_id: str, transaction: str) -> Path:
        digest = customer_digest(customer_id)
        return self._folder / f"hold-{self._tag(digest)}-{self._tag(digest + transaction.encode())}"

    def _open(self, path: Path) -> Case:
        found, case = self._sealer.open(path.read_bytes(), path.name, tuple[int, msgspec.Raw])
        if found != FORMAT:
            raise DamagedRecord(f"{path} has format {found}; this Penproof reads format {FORMAT}")
        return msgspec.msgpack.decode(case, type=Case)

    def _write(self, path: Path, content: bytes) -> None:
        make_private_folder(self._folder)
        write_private(path, content)


def _in_force(hold_file: Path) -> bool:
    return hold_file.exists() and hold_file.stat().st_size > 0
