"""The warnings of the fleet report, each a sentence that says what happened and what to do."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from edge.store.tallies import Counts, Measure, Moments
from trainer.fleet.history import KioskHistory
from trainer.fleet.rates import captures_lost, increase, relative_change, turned_away

# A weekly courier has then missed two rounds.
SILENT_AFTER_DAYS = 14
AUDIT_LOSS_SHOWN_DAYS = 30
# A pad's last working days are compared with the two months before them.
RECENT_DAYS, USUAL_DAYS = 5, 45
# Every kiosk is tested on every report, so a 95% interval would raise false alarms daily.
DRIFT_Z = 3.5
# Smaller changes than these come and go with the customers.
NOTABLE_SHARE, NOTABLE_CHANGE = 0.05, 0.15
MEASURES: dict[Measure, str] = {"pressure": "mean pressure", "sample_rate": "sample rate"}
MEND = "`export` them from a kiosk, and give that pack to `sync --pack`"

AlertKind = Literal["release", "audit", "pad", "health", "contact", "erasure"]


class Alert(Struct, frozen=True):
    kind: AlertKind
    subject: str
    text: str


def office_alerts(*, behind: bool, damaged: int) -> Iterator[Alert]:
    if behind:
        text = "was restored, and is behind until every kiosk has made a round trip."
        yield Alert("health", "Head office", text)
    if damaged:
        text = f"cannot pass on its damaged customers ({damaged:,}): {MEND}."
        yield Alert("health", "Head office", text)


def kiosk_alerts(name: str, history: KioskHistory | None, now: datetime) -> Iterator[Alert]:
    if history is None:
        yield Alert("contact", name, "has never reported.")
        return
    report, loss = history.latest, history.audit_loss
    if loss and days_since(loss.noticed, now) <= AUDIT_LOSS_SHOWN_DAYS:
        yield Alert(
            "audit",
            name,
            f"has an audit log that has gone backwards: it no longer holds entry {loss.sequence:,},"
            f" which it had signed for (noticed {loss.noticed[:10]}). A restore from a backup does"
            " that. If nobody restored it, find out who has had the kiosk.",
        )
    if signs := list(_signs_of_drift(history)):
        text = f"has a pad that drifts: {'; '.join(signs)}. Have the branch check its pen and pad."
        yield Alert("pad", name, text)
    for problem in report.problems:
        yield Alert("health", name, f"is not healthy: {problem}.")
    if report.update_error and not any(report.update_error in each for each in report.problems):
        yield Alert("health", name, f"refused its last update: {report.update_error}.")
    if report.time > f"{datetime.fromisoformat(history.received) + timedelta(days=1):%FT%TZ}":
        yield Alert("health", name, f"has a clock that is ahead: it said {report.time[:10]}.")
    if (silent := days_since(history.received, now)) > SILENT_AFTER_DAYS:
        yield Alert("contact", name, f"has not reported for {silent} days.")


def days_since(time: str, now: datetime) -> int:
    return (now - datetime.fromisoformat(time)).days


def _signs_of_drift(history: KioskHistory) -> Iterator[str]:
    days = history.working_days()[-RECENT_DAYS - USUAL_DAYS :]
    periods = [
        [tally for tally in history.tallies if tally.day in period]
        for period in (days[:-RECENT_DAYS], days[-RECENT_DAYS:])
    ]
    usual, recent = (Counts.total(tally.counts for tally in period) for period in periods)
    for measure, words in MEASURES.items():
        before, after = (counts.pad.get(measure, Moments()) for counts in (usual, recent))
        change = relative_change(before, after, DRIFT_Z)
        if change and change.low * change.high > 0 and abs(change.value) >= NOTABLE_CHANGE:
            way = "risen" if change.value > 0 else "fallen"
            yield f"its {words} has {way} by {abs(change.value):.0%}"

    # Within each release, so that a bad release is not taken for a bad pad.
    by_release = [
        [Counts.total(t.counts for t in period if t.release == release) for period in periods]
        for release in {tally.release for tally in periods[1]}
    ]
    for words, pairs in {
        "captures lost": [(captures_lost(usual), captures_lost(recent))],
        "first tries turned away": [(turned_away(a), turned_away(b)) for a, b in by_release],
    }.items():
        rise = increase(pairs, DRIFT_Z)
        if rise and rise.low > 0 and rise.value >= NOTABLE_SHARE:
            yield f"its share of {words} is up {100 * rise.value:.0f} points"
