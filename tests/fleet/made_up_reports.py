"""Field reports with invented counts, for testing what head office makes of them."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np

from edge.fleet.field_report import FieldReport
from edge.store.audit import Head
from edge.store.tallies import Counts, Moments, Tally
from trainer.fleet.history import with_report

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)


def stamp(days_ago=0):
    return f"{NOW - timedelta(days_ago):%FT%TZ}"


def day(rng, days_ago, release, *, away=0.1, tries=40, void=0.02, pressure=0.5):
    turned, second = rng.binomial(tries, away), rng.normal(6 - 10 * away, 2.2, tries)
    genuine = rng.binomial(turned // 2, 0.9)
    events = {
        "first_tries": tries,
        "first_try_accepts": tries - turned,
        "accept": tries - turned,
        "refer": turned,
        "ruled_genuine": genuine,
        "ruled_forged": turned // 2 - genuine,
        "void_captures": rng.binomial(tries, void),
    }
    presses = rng.normal(pressure, 0.1, tries)
    counts = Counts(
        events,
        dict(Counter(np.ceil(2 * second).clip(-24, 24).astype(int).astype(str).tolist())),
        {"pressure": Moments(tries, float(presses.sum()), float(presses @ presses))},
    )
    return Tally(stamp(days_ago)[:10], release, f"bundle-{release}", counts)


def report(tallies=(), sequence=100, **facts):
    release = tallies[-1].release if tallies else 1
    usual = {"release": release, "bundle_version": f"bundle-{release}", "time": stamp()}
    usual["incarnation"] = "first"
    head = Head(sequence, f"{sequence:064x}")
    return FieldReport(software="0.2.0", audit_head=head, tallies=tuple(tallies), **usual | facts)


def history(tallies=(), days_ago=0, **facts):
    return with_report(None, report(tallies, time=stamp(days_ago), **facts), stamp(days_ago))
