"""What head office remembers of each kiosk's field reports, in whatever order they arrive."""

from msgspec import Struct
from msgspec.structs import replace

from edge.fleet.field_report import FieldReport
from edge.store.audit import Head
from edge.store.tallies import REPORTED_TALLIES, Tally

# Several sticks can be on the road at once, and each asks for the heads known when it left.
REMEMBERED_HEADS = 8


class AuditLoss(Struct, frozen=True):
    """The audit log no longer holds an entry that the kiosk had signed for."""

    noticed: str
    sequence: int


class KioskHistory(Struct, frozen=True):
    latest: FieldReport  # without its tallies and confirmations
    received: str
    heads: tuple[Head, ...]
    tallies: tuple[Tally, ...]
    audit_loss: AuditLoss | None = None

    def working_days(self) -> list[str]:
        """Return the days with counts, without those that a clock which was ahead has left."""
        return sorted({tally.day for tally in self.tallies if tally.day <= self.latest.time})


def with_report(history: KioskHistory | None, report: FieldReport, now: str) -> KioskHistory:
    """Add a report. One that is late or repeated can add counts, and changes nothing else."""
    latest = replace(report, tallies=(), confirmations=())
    if history is None:
        return KioskHistory(latest, now, (report.audit_head,), report.tallies)
    history = replace(history, tallies=_fullest(history.tallies + report.tallies))
    if lost := [head.sequence for head in report.lost_heads if head in history.heads]:
        kept = tuple(head for head in history.heads if head.sequence < min(lost))
        history = replace(history, heads=kept, audit_loss=AuditLoss(now, min(lost)))
    elif report.audit_head.sequence <= history.latest.audit_head.sequence:
        # Every exchange is logged, so a newer report has a later head.
        return history
    heads = (*history.heads, report.audit_head)[-REMEMBERED_HEADS:]
    return replace(history, latest=latest, received=now, heads=heads)


def _fullest(tallies: tuple[Tally, ...]) -> tuple[Tally, ...]:
    """A day's counts only grow, so of two copies the larger is the later."""
    by_size = sorted(tallies, key=lambda tally: sum(tally.counts.events.values()))
    by_name = {tally.name: tally for tally in by_size}
    return tuple(by_name[name] for name in sorted(by_name))[-REPORTED_TALLIES:]
