"""What a kiosk tells head office of itself: its health and its counts, with no IDs and no ink."""

from typing import Annotated

from msgspec import Meta

from edge.fleet.notes import Note
from edge.store.audit import Head
from edge.store.tallies import Count, Tally

# Each report repeats the days before it, so a lost one costs nothing.
REPORTED_TALLIES = 400
Timestamp = Annotated[str, Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\Z")]


class FieldReport(Note, frozen=True, kw_only=True):
    KIND = "field report"

    time: Timestamp  # by the kiosk's clock
    software: str
    release: Count
    bundle_version: str | None
    rolled_back_release: Count | None = None
    update_error: str | None = None
    problems: tuple[str, ...] = ()
    customers: Count = 0
    conflicts: Count = 0
    audit_head: Head
    # Those of the heads that head office had seen which the audit log no longer holds.
    lost_heads: tuple[Head, ...] = ()
    tallies: Annotated[tuple[Tally, ...], Meta(max_length=REPORTED_TALLIES)] = ()
