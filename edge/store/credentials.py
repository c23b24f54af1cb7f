"""Who may call the daemon. The tokens are sealed in the store like everything else."""

import hmac
import secrets
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from edge.errors import Conflict, DamagedRecord, NotFound, StoreError
from edge.policy.names import checked_new_name
from edge.store.files import write_private
from edge.store.keys import grouped
from edge.store.sealing import SealedTable
from edge.store.store import Store
from edge.store.tombstones import sealed_lines

Role = Literal["screen", "integrator", "teller", "monitor"]

FIRST_ROLES: tuple[Role, ...] = ("screen", "integrator", "teller")
COPY_FILE = "credentials"  # so that a restore on the same card brings no removed one back
TOKEN_BYTES = 15  # beyond guessing at any rate, and short enough to type


class Credential(Struct, frozen=True):
    name: str
    role: Role
    token: str

    def __repr__(self) -> str:
        return f"<Credential of {self.actor}>"

    @property
    def actor(self) -> str:
        return self.role if self.name == self.role else f"{self.role}:{self.name}"


class Credentials:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._copy = store.state / COPY_FILE
        self._table = SealedTable(
            store.database, store.sealer, "credentials", dict[str, Credential]
        )

    def make_first(self) -> None:
        """One for each role, named after it. Once only, so that a removed one stays removed."""
        if self._table.get() is not None:
            self.keep_copy()
            return
        with self._store.transaction():
            if self._table.get() is None:
                for role in FIRST_ROLES:
                    self._issue(role, role, "credential-added", "kiosk")

    def all(self) -> dict[str, Credential]:
        return self._table.get() or {}

    def named(self, name: str) -> Credential:
        if credential := self.all().get(name):
            return credential
        raise NotFound(f"there is no credential named {name!r}")

    def holder(self, token: str) -> Credential | None:
        offered = _plain(token)
        matches = (c for c in self.all().values() if hmac.compare_digest(_plain(c.token), offered))
        return next(matches, None)

    def add(self, name: str, role: Role, *, actor: str) -> Credential:
        with self._store.transaction():
            if checked_new_name(name, "a credential's name") in self.all():
                raise Conflict(f"there is a credential named {name!r} already")
            return self._issue(name, role, "credential-added", actor)

    def rotate(self, name: str, *, actor: str) -> Credential:
        with self._store.transaction():
            return self._issue(name, self.named(name).role, "credential-rotated", actor)

    def remove(self, name: str, *, actor: str) -> None:
        with self._store.transaction():
            removed = self.named(name)
            self._put({key: kept for key, kept in self.all().items() if key != name})
            self._store.audit.append("credential-removed", actor=actor, detail=removed.actor)

    def keep_copy(self) -> None:
        """Write the copy, if a restored or upgraded kiosk has none yet."""
        if not self._copy.exists() and self._table.get() is not None:
            with suppress(OSError, StoreError), self._store.transaction():
                self._put(self.all())

    def mend(self) -> None:
        """If the credentials are damaged, take the copy on the card."""
        try:
            self.all()
        except DamagedRecord:
            self._take_copy()

    def after_restore(self) -> list[str]:
        """Take the copy on the card. Without one, renew every token, and return their names.

        Any of a backup's tokens may have been withdrawn since it was made.
        """
        if self._take_copy():
            return []
        renewed = {name: _new(name, old.role) for name, old in self.all().items()}
        if renewed:
            self._table.put(renewed)
        return list(renewed)

    def _take_copy(self) -> bool:
        for copy in sealed_lines(self._copy, self._store.sealer, dict[str, Credential]):
            self._table.put(copy)
            return True
        return False

    def _put(self, credentials: dict[str, Credential]) -> None:
        write_private(self._copy, self._store.sealer.seal(credentials, COPY_FILE).hex().encode())
        self._table.put(credentials)

    def _issue(self, name: str, role: Role, event: str, actor: str) -> Credential:
        credential = _new(name, role)
        self._put(self.all() | {name: credential})
        self._store.audit.append(event, actor=actor, detail=credential.actor)
        return credential


def _new(name: str, role: Role) -> Credential:
    return Credential(name, role, grouped(secrets.token_bytes(TOKEN_BYTES)))


def _plain(token: str) -> bytes:
    return "".join(filter(str.isalnum, token)).upper().encode()
