"""The verifier of whichever bundle the kiosk serves at the moment."""

import threading
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from edge.bundle import BundleError
from edge.errors import DamagedRecord, StoreError
from edge.store.documents import Damaged
from edge.store.ledger import read_ledger
from edge.store.sealing import SealedTable
from edge.store.store import Store
from edge.store.tallies import Counts
from edge.verifier import Verifier
from firmware_bridge import PenproofError


class ActiveVerifier:
    """Follows updates and rollbacks. If a new bundle will not load, the old one goes on serving."""

    def __init__(self, state: Path, operating_point: str | None) -> None:
        self.problem: str | None = None
        self._state = state
        self._operating_point = operating_point
        self._lock = threading.Lock()
        self._path: Path | None = None
        self._verifier: Verifier | None = None
        self._release = 0

    @property
    def from_head_office(self) -> bool:
        return self._path is not None

    def get(self) -> Verifier:
        """Return the verifier. Raises BundleError if there is none that passes its self-test."""
        with self._lock:
            try:
                active = read_ledger(self._state).active
                path = active.path(self._state)
                if self._verifier is None or path != self._path:
                    verifier = Verifier.load(path, self._operating_point)
                    verifier.self_test()  # an upgrade of the package must not change its scores
                    self._verifier, self._path = verifier, path
                    self._release = active.release.number if active.release else 0
                self.problem = None
            except (PenproofError, OSError) as error:
                if self._verifier is None:
                    raise
                self.problem = f"the previous bundle still serves: {error}"
            return self._verifier

    def tally(self, store: Store, counts: Counts) -> None:
        """Count something under the release that is being served."""
        with suppress(BundleError, Damaged):  # with no bundle there is no release to count it under
            version = (self._verifier or self.get()).bundle.manifest.version
            store.tallies.add(self._release, version, counts)


class _Served(Struct, frozen=True):
    bundle: str
    operating_point: str
    from_head_office: bool


def note_what_is_served(store: Store, active: ActiveVerifier) -> Verifier:
    """Return the verifier, after logging any change to it that no command has logged.

    Raises StoreError if head office's bundles have vanished, so that the starter does not stand in.
    """
    verifier, table = active.get(), SealedTable(store.database, store.sealer, "served", _Served)
    now = _Served(verifier.bundle.digest, verifier.operating_point, active.from_head_office)

    def last() -> _Served | None:
        with suppress(DamagedRecord):
            return table.get()
        return None

    if last() == now:
        return verifier
    with store.transaction():
        before = last() or now
        back_to_starter = before.from_head_office and not now.from_head_office
        if back_to_starter and not read_ledger(store.state).rolled_back:
            raise StoreError(
                "head office's bundles are missing: run `penproof trust` and `penproof update`"
            )
        if before.operating_point != now.operating_point:
            detail = f"from {before.operating_point} to {now.operating_point}"
            store.audit.append("operating-point-changed", actor="kiosk", detail=detail)
        if before.bundle != now.bundle and not (before.from_head_office or now.from_head_office):
            store.audit.append("starter-changed", actor="kiosk", bundle=now.bundle)
        table.put(now)
    return verifier
