"""What head office signs: a release of a bundle, and the roster of who may exchange packs."""

import re

import msgspec
from msgspec.structs import replace

from edge.errors import FleetError
from edge.fleet.identity import parse_identity
from edge.store.documents import Document
from edge.store.keys import kiosk_id
from edge.store.ledger import Release
from edge.store.tallies import Tally

RELEASE = "release.json"
ROSTER = "roster.json"
BUNDLE = "bundle"
HEAD_OFFICE = "head-office"


class KioskStatus(Document, frozen=True):
    """A kiosk's answer to a push."""

    repository_version: int | None
    release: Release | None
    rolled_back: Release | None
    bundle_version: str | None
    refusal: str | None
    problems: tuple[str, ...]
    tallies: tuple[Tally, ...] = ()


class Member(msgspec.Struct, frozen=True):
    """A kiosk or head office. `identity` is its public key, as an `ssh-ed25519` line."""

    name: str
    identity: str
    revoked: bool = False

    @property
    def id(self) -> str:
        """The short form of the identity, which receipts carry."""
        return kiosk_id(parse_identity(self.identity).public_bytes_raw())


class Roster(Document, frozen=True):
    members: tuple[Member, ...] = ()

    @property
    def current(self) -> dict[str, Member]:
        """The members that are not revoked, by name."""
        return {member.name: member for member in self.members if not member.revoked}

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
        if name in self.current:
            raise FleetError(f"{name} is in the roster with another identity: revoke it first")
        return Roster((*self.members, new))

    def revoking(self, name: str) -> "Roster":
        gone = self.named(name)
        return Roster(tuple(replace(m, revoked=True) if m == gone else m for m in self.members))
