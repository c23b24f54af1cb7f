"""The fleet report as one page that needs no network and runs no script."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from edge.store.tallies import SCORE_STEP
from trainer.fleet.alerts import days_since
from trainer.fleet.overview import COMPARED_DAYS, FleetOverview
from trainer.fleet.rates import Estimate

# Okabe and Ito's colours, which stay apart under colour blindness. Each has a label as well.
COLOURS = ("#0072b2", "#009e73", "#d55e00", "#7b5ea7", "#b8860b")
SHOWN_RELEASES = len(COLOURS)
SHOWN_ORDERS = 50


def render(fleet: FleetOverview) -> str:
    now = datetime.fromisoformat(fleet.time)
    releases = fleet.releases[:SHOWN_RELEASES]
    numbers = [release.release for release in releases]
    days = [day for day in fleet.days if day.figures.turned_away and day.release in numbers]
    dates = sorted({date.fromisoformat(day.day) for day in days})
    scores = [score for release in releases for score, _ in release.scores]
    ranked = [kiosk for kiosk in fleet.kiosks if kiosk.figures.turned_away]
    warned = {alert.subject for alert in fleet.warnings}
    warnings = defaultdict(list)  # one line for all the kiosks that share a warning
    for alert in fleet.warnings:
        warnings[alert.kind, alert.text].append(alert.subject)
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["days_ago"] = lambda time: days_since(time, now)
    templates.filters["day_number"] = lambda day: (date.fromisoformat(day) - dates[0]).days
    return templates.get_template("page.html").render(
        fleet=fleet,
        warnings=warnings,
        kiosks=sorted(fleet.kiosks, key=lambda kiosk: kiosk.name not in warned),
        releases=releases,
        colours=dict(zip(numbers, COLOURS, strict=False)),
        days=days,
        dates=dates,
        ranked=ranked,
        orders=fleet.open_erasures[:SHOWN_ORDERS],
        compared_days=COMPARED_DAYS,
        score_step=SCORE_STEP,
        score_span=(min(scores, default=0) - SCORE_STEP, max(scores, default=0)),
        release_axis=_axis_end(release.figures.turned_away for release in releases),
        branch_axis=_axis_end(kiosk.figures.turned_away for kiosk in ranked),
        day_axis=_axis_end(day.figures.turned_away for day in days),
    )


def _axis_end(estimates: Iterable[Estimate | None]) -> float:
    """The end of an axis of shares that holds every interval and divides into four round steps."""
    highest = max((estimate.high for estimate in estimates if estimate), default=0)
    return max(math.ceil(highest / 0.2), 1) * 0.2
