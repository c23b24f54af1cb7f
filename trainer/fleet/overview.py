"""The fleet report's figures: the JSON is this, and the page shows this."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import get_args

from msgspec import Struct

from edge.store.audit import Head
from edge.store.tallies import Counts, Event, Tally
from trainer.fleet.alerts import Alert, AlertKind, days_since, kiosk_alerts
from trainer.fleet.history import KioskHistory
from trainer.fleet.rates import Estimate, Rate, captures_lost, interval, turned_away
from trainer.fleet.releases import ReleaseVerdict, judge_release, under_release

# Branches are compared over a month, and the trend is drawn over a quarter.
COMPARED_DAYS, TREND_DAYS = 30, 90
# The GDPR gives a month to erase (Article 12), so this leaves time to send somebody.
ERASURE_OVERDUE_DAYS = 14


class Figures(Struct, frozen=True):
    events: dict[Event, int]
    turned_away: Estimate | None
    captures_lost: Estimate | None
    ruled_genuine: Estimate | None  # of the referrals that tellers ruled on


class KioskOverview(Struct, frozen=True, kw_only=True):
    """All that only a report can tell is None for a kiosk that has never sent one."""

    name: str
    healthy: bool | None = None
    problems: tuple[str, ...] = ()
    release: int | None = None
    bundle_version: str | None = None
    rolled_back_release: int | None = None
    software: str | None = None
    last_contact: str | None = None
    customers: int | None = None
    conflicts: int | None = None
    outstanding_erasures: int
    audit_head: Head | None = None
    figures: Figures


class ReleaseOverview(Struct, frozen=True):
    release: int
    bundle_version: str
    serving: int
    figures: Figures
    scores: list[tuple[float, int]]  # how many scores lay in the step that ends at each
    against_previous: ReleaseVerdict


class DayOverview(Struct, frozen=True):
    day: str
    release: int
    figures: Figures


class OrderOverview(Struct, frozen=True):
    """An erasure order. `backups` are the files here that may still hold its customer."""

    order: str
    time: str
    confirmed: list[str] = []
    outstanding: list[str] = []
    backups: list[str] = []
    revoked: list[str] = []  # kiosks that never confirmed it, and now cannot
    held: list[str] = []  # those of the outstanding where a legal hold keeps evidence

    @property
    def is_open(self) -> bool:
        return bool(self.outstanding or self.backups)


class FleetOverview(Struct, frozen=True, kw_only=True):
    format: int = 1
    time: str
    release: int
    warnings: list[Alert]
    figures: Figures
    kiosks: list[KioskOverview]
    releases: list[ReleaseOverview]
    days: list[DayOverview]
    open_erasures: list[OrderOverview]


def fleet_overview(
    histories: Mapping[str, KioskHistory | None],
    orders: Iterable[OrderOverview],
    release: int,
    now: datetime,
    of_head_office: Iterable[Alert] = (),
) -> FleetOverview:
    """Sum up the kiosks' histories, by name, for a fleet whose newest release is `release`."""
    heard = [history for history in histories.values() if history]
    unfinished = [order for order in orders if order.is_open]
    releases = _releases(heard)
    alerts = [
        *of_head_office,
        *_release_alerts(releases),
        *_erasure_alerts(unfinished, now),
        *(alert for name in histories for alert in kiosk_alerts(name, histories[name], now)),
    ]
    return FleetOverview(
        time=f"{now:%FT%TZ}",
        release=release,
        warnings=sorted(alerts, key=lambda alert: get_args(AlertKind).index(alert.kind)),
        figures=_figures(Counts.total(map(_last_month, heard))),
        kiosks=[_kiosk(name, histories[name], unfinished) for name in sorted(histories)],
        releases=releases,
        days=_days([tally for history in heard for tally in history.tallies], now.date()),
        open_erasures=unfinished,
    )


def _figures(counts: Counts) -> Figures:
    genuine = counts["ruled_genuine"]
    return Figures(
        {event: counts[event] for event in get_args(Event)},
        interval(turned_away(counts)),
        interval(captures_lost(counts)),
        interval(Rate(genuine, genuine + counts["ruled_forged"])),
    )


def _last_month(history: KioskHistory) -> Counts:
    """By the kiosk's own clock, so that one with the wrong date is still counted."""
    month = history.working_days()[-COMPARED_DAYS:]
    return Counts.total(tally.counts for tally in history.tallies if tally.day in month)


def _kiosk(
    name: str, history: KioskHistory | None, orders: Sequence[OrderOverview]
) -> KioskOverview:
    outstanding = sum(name in order.outstanding for order in orders)
    if history is None:
        return KioskOverview(
            name=name, outstanding_erasures=outstanding, figures=_figures(Counts())
        )
    report = history.latest
    return KioskOverview(
        name=name,
        healthy=not report.problems,
        problems=report.problems,
        release=report.release,
        bundle_version=report.bundle_version,
        rolled_back_release=report.rolled_back_release,
        software=report.software,
        last_contact=history.received,
        customers=report.customers,
        conflicts=report.conflicts,
        outstanding_erasures=outstanding,
        audit_head=report.audit_head,
        figures=_figures(_last_month(history)),
    )


def _releases(histories: Sequence[KioskHistory]) -> list[ReleaseOverview]:
    versions = {h.latest.release: h.latest.bundle_version or "" for h in histories}
    versions |= {t.release: t.bundle_version for h in histories for t in h.tallies}
    serving = [history.latest.release for history in histories]
    overviews = []
    for release in sorted(versions, reverse=True):
        counts = Counts.total(under_release(release, history.tallies) for history in histories)
        overviews.append(
            ReleaseOverview(
                release,
                versions[release],
                serving.count(release),
                _figures(counts),
                counts.histogram(),
                judge_release(release, [history.tallies for history in histories], serving),
            )
        )
    return overviews


def _days(tallies: Iterable[Tally], today: date) -> list[DayOverview]:
    shown = {str(today - timedelta(back)) for back in range(-1, TREND_DAYS)}
    parts = defaultdict(list)
    for tally in tallies:
        if tally.day in shown:
            parts[tally.day, tally.release].append(tally.counts)
    return [DayOverview(*key, _figures(Counts.total(parts[key]))) for key in sorted(parts)]


def _release_alerts(releases: Iterable[ReleaseOverview]) -> Iterable[Alert]:
    for each in releases:
        if each.serving and each.against_previous.verdict == "worse":
            kiosks = "1 kiosk" if each.serving == 1 else f"{each.serving} kiosks"
            yield Alert(
                "release",
                f"Release {each.release}",
                f"{each.against_previous}. It serves at {kiosks}."
                " To go back, publish the earlier bundle again.",
            )


def _erasure_alerts(orders: Iterable[OrderOverview], now: datetime) -> Iterable[Alert]:
    overdue = [order for order in orders if days_since(order.time, now) > ERASURE_OVERDUE_DAYS]
    late = [(n, order.time) for order in overdue for n in order.outstanding if n not in order.held]
    for name in sorted({name for name, _ in late}):
        since = min(time for each, time in late if each == name)[:10]
        yield Alert("erasure", name, f"has not confirmed an erasure that was ordered on {since}.")
