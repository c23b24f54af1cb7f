"""The names of the files that head office signs, and what a kiosk says that it has of them."""

from edge.store.documents import VersionedFile
from edge.store.ledger import Release
from edge.store.tallies import Tally

RELEASE = "release.json"
ROSTER = "roster.json"
BUNDLE = "bundle"


class KioskStatus(VersionedFile, frozen=True):
    """A kiosk's answer to a push."""

    repository_version: int | None
    release: Release | None
    rolled_back: Release | None
    bundle_version: str | None
    refusal: str | None
    problems: tuple[str, ...]
    tallies: tuple[Tally, ...] = ()
