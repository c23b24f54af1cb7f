"""Who may call the daemon. The tokens are sealed in the store like everything else."""

import hmac
import secrets
from typing import Literal

from msgspec import Struct

from edge.errors import Conflict, NotFound
from edge.policy.records import checked_name
from edge.store.keys import grouped
from edge.store.sealing import SealedTable
from edge.store.store import Store

Role = Literal["screen", "integrator", "teller", "monitor"]

FIRST_ROLES: tuple[Role, ...] = ("screen", "integrator", "teller")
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
        self._table = SealedTable(
            store.database, store.sealer, "credentials", dict[str, Credential]
        )

    def make_first(self) -> None:
        """One for each role, named after it. Once only, so that a removed one stays removed."""
        if self._table.get() is not None:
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
            if checked_name(name, "a credential's name") in self.all():
                raise Conflict(f"there is a credential named {name!r} already")
            return self._issue(name, role, "credential-added", actor)

    def rotate(self, name: str, *, actor: str) -> Credential:
        with self._store.transaction():
            return self._issue(name, self.named(name).role, "credential-rotated", actor)

    def remove(self, name: str, *, actor: str) -> None:
        with self._store.transaction():
            removed = self.named(name)
            self._table.put({key: kept for key, kept in self.all().items() if key != name})
            self._store.audit.append("credential-removed", actor=actor, detail=removed.actor)

    def _issue(self, name: str, role: Role, event: str, actor: str) -> Credential:
        credential = Credential(name, role, grouped(secrets.token_bytes(TOKEN_BYTES)))
        self._table.put(self.all() | {name: credential})
        self._store.audit.append(event, actor=actor, detail=credential.actor)
        return credential


def _plain(token: str) -> bytes:
    return "".join(filter(str.isalnum, token)).upper().encode()
