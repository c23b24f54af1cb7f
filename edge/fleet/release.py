"""What head office signs: a release of a bundle, and the roster of who may exchange packs."""

from typing import Annotated

import msgspec

from edge.fleet.formats import Document

RELEASE = "release.json"
ROSTER = "roster.json"

# One path component, so that a name can never lead out of the bundle's folder.
FileName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]{0,99}\Z")]


class Release(Document, frozen=True):
    number: int
    bundle_version: str
    digest: str
    files: tuple[str, ...]


class Member(msgspec.Struct, frozen=True):
    name: str
    identity: str
    revoked: bool = False


class Roster(Document, frozen=True):
    members: tuple[Member, ...] = ()
