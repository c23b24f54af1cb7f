"""Finding who signed a receipt, in a repository's roster."""

from pathlib import Path

from edge.errors import FleetError
from edge.fleet.layout import read_contents
from edge.store.roster import Member


def signer(repo: Path, kiosk_id: str) -> Member:
    """Return the member whose receipts carry this ID, even if it has been revoked.

    Raises FleetError if the repository was altered, or has never had such a member.
    """
    for member in read_contents(repo).roster.members:
        if member.id == kiosk_id:
            return member
    raise FleetError(f"the roster of {repo} has never held a kiosk with the ID {kiosk_id!r}")
