"""What can go wrong on a kiosk, named so that the API can give each its own status."""

from firmware_bridge import PenproofError


class BadRequest(PenproofError):
    """What was asked for is malformed."""


class NotFound(PenproofError):
    """There is no such customer, referral, credential or session."""


class Conflict(PenproofError):
    """The request is well formed, but the kiosk's state does not allow it."""


class SettingsError(PenproofError):
    """The configuration file is wrong."""


class StoreError(PenproofError):
    """The store cannot be opened, read or written."""


class DamagedRecord(StoreError):
    """A stored record fails its authentication."""


class FleetError(PenproofError):
    """An update, a pack or a change to the repository was refused."""


class EvidenceError(PenproofError):
    """A file of evidence cannot be opened, or something that it states does not hold."""
