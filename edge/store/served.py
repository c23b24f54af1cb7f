"""The verifier of whichever bundle the kiosk serves at the moment."""

import threading
from pathlib import Path

from edge.store.ledger import active_bundle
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

    def get(self) -> Verifier:
        with self._lock:
            try:
                path = active_bundle(self._state)
                if self._verifier is None or path != self._path:
                    self._verifier = Verifier.load(path, self._operating_point)
                    self._path = path
                self.problem = None
            except (PenproofError, OSError) as error:
                if self._verifier is None:
                    raise
                self.problem = f"the previous bundle still serves: {error}"
            return self._verifier
