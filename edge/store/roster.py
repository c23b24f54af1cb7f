"""The roster: who may exchange packs. Head office signs it, and each kiosk keeps a copy."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.errors import FleetError
from edge.store.documents import VersionedFile, decode
from edge.store.identities import parse_identity
from edge.store.keys import kiosk_id
from edge.store.ledger import roster_file

HEAD_OFFICE = "head-office"


class Member(msgspec.Struct, frozen=True):
    """A kiosk or head office. `identity` is its public key, as an `ssh-ed25519` line."""

    name: str
    identity: str
    revoked: bool = False

    @property
    def id(self) -> str:
        """The short form of the identity, which receipts carry."""
        return kiosk_id(parse_identity(self.identity).public_bytes_raw())

    @property
    def peer_name(self) -> str:
        """What its acknowledgements are kept under. Head office's outlive a change of its key."""
        return HEAD_OFFICE if self.name == HEAD_OFFICE else self.id


class Roster(VersionedFile, frozen=True):
    members: tuple[Member, ...] = ()

    @property
    def current(self) -> dict[str, Member]:
        """The members that are not revoked, by name."""
        return {member.name: member for member in self.members if not member.revoked}

    @property
    def kiosks(self) -> list[Member]:
        """The current members other than head office."""
        return [member for name, member in self.current.items() if name != HEAD_OFFICE]

    def named(self, name: str) -> Member:
        if name not in self.current:
            raise FleetError(f"{name} is not in the roster, or was revoked")
        return self.current[name]

    def identified(self, identity: str) -> Member | None:
        return next((member for member in self.members if member.identity == identity), None)

    def admitted(self, identity: str, who: str) -> Member:
        """Return the member with this identity. Raises FleetError for a stranger or one revoked."""
        member = self.identified(identity)
        if member is None:
            raise FleetError(
                f"{who} is not in the roster: head office adds it, and an update follows"
            )
        if member.revoked:
            raise FleetError(f"{who}, {member.name}, was revoked")
        return member

    def adding(self, name: str, identity: str) -> "Roster":
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise FleetError("a member's name is up to 64 letters, digits, dots and hyphens")
        new, known = Member(name, identity), self.identified(identity)
        if known == new:
            return self
        if known and known.revoked:
            raise FleetError(f"that identity was revoked, as {known.name}, and cannot return")
        if known:
            raise FleetError(f"that identity is already in the roster, as {known.name}")
        # A stick does not tell folders apart by capitals or by a final dot.
        for held in self.current:
            if held.casefold().rstrip(".") == name.casefold().rstrip("."):
                raise FleetError(f"{held} is in the roster with another identity: revoke it first")
        return Roster((*self.members, new))

    def revoking(self, name: str) -> "Roster":
        gone = self.named(name)
        return Roster(tuple(replace(m, revoked=True) if m == gone else m for m in self.members))


def read_roster(state: Path) -> Roster:
    """Return a kiosk's copy of the roster. Raises FleetError if it has none."""
    path = roster_file(state)
    if not path.exists():
        raise FleetError("this kiosk has no roster yet: it comes with `penproof update`")
    return decode(path.read_bytes(), Roster, str(path))


def current_members(state: Path) -> dict[str, Member]:
    """Return the members that are not revoked, by name. A kiosk with no fleet has none."""
    return read_roster(state).current if roster_file(state).exists() else {}
