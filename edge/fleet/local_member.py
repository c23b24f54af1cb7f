"""The member of the roster that this process acts as: a kiosk, or head office."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.store.identities import identity_line
from edge.store.roster import Member, Roster, read_roster
from edge.store.store import Store


@dataclass(frozen=True)
class LocalMember:
    store: Store
    key: Ed25519PrivateKey
    roster: Roster

    @property
    def member(self) -> Member:
        """Its line in the roster. Raises FleetError if it has none, or was revoked."""
        return self.roster.admitted(identity_line(self.key.public_key()), "this kiosk")


@contextmanager
def open_kiosk(state: Path) -> Iterator[LocalMember]:
    """Open a kiosk's store. Raises FleetError if it has no roster, and StoreError."""
    roster = read_roster(state)
    with Store.open(state) as store:
        yield LocalMember(store, store.identity.signing_key, roster)
