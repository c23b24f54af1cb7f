"""A teller or an administrator tells the kiosk what time it is."""

from datetime import datetime

from edge.errors import BadRequest
from edge.store.clock import iso_time
from edge.store.store import Store

PLAUSIBLE_YEARS = range(2026, 2100)


def set_time(store: Store, true_time: datetime | None, *, actor: str) -> None:
    """Correct the kiosk's time, or with None confirm the system's, and log it.

    A time with no zone is local. Raises BadRequest for a year that cannot be right.
    """
    true_time = true_time or datetime.now()
    if true_time.year not in PLAUSIBLE_YEARS:
        raise BadRequest(f"the year cannot be {true_time.year}: give the right date and time")
    with store.transaction():
        detail = f"from {iso_time(store.clock.now())} to {iso_time(true_time.timestamp())}"
        store.clock.confirm(true_time.timestamp())
        store.audit.append("clock-set", actor=actor, detail=detail)
