"""Prometheus metrics. None of them names a customer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector

from edge.policy.records import Decision
from edge.store.tallies import OUTERMOST_STEP, SCORE_STEP, Counts, Event, Tally

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class TallyCollector(Collector):
    """The counts of the field reports, over the store's whole life and labelled by bundle."""

    def __init__(self) -> None:
        self._by_bundle: dict[str, Counts] = {}

    def read(self, tallies: Iterable[Tally]) -> None:
        parts = defaultdict(list)
        for tally in tallies:
            parts[tally.bundle_version].append(tally.counts)
        self._by_bundle = {bundle: Counts.total(parts[bundle]) for bundle in parts}

    def collect(self) -> Iterator[Metric]:
        labels = ["bundle", "event"]
        events = CounterMetricFamily("penproof_events", "What field reports count", labels=labels)
        scores = HistogramMetricFamily("penproof_score", "Attempts' scores", labels=["bundle"])
        pad = SummaryMetricFamily("penproof_pad", "Captures", labels=["bundle", "measure"])
        for bundle, counts in self._by_bundle.items():
            for event in get_args(Event):
                events.add_metric([bundle, event], counts[event])
            scores.add_metric([bundle], _buckets(counts), sum_value=None)
            for measure, moments in counts.pad.items():
                pad.add_metric([bundle, measure], moments.count, moments.total)
        yield from (events, scores, pad)


def _buckets(counts: Counts) -> list[tuple[str, float]]:
    """The outermost step holds every higher score too, so it becomes the bucket with no bound."""
    histogram = counts.histogram()
    bounds = [str(step * SCORE_STEP) for step in range(-OUTERMOST_STEP, OUTERMOST_STEP)]
    return [
        (bound, sum(count for score, count in histogram if score <= float(bound)))
        for bound in (*bounds, "+Inf")
    ]


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.tallies = TallyCollector()
        registry.register(self.tallies)
        self.sessions = Counter(
            "penproof_sessions", "Sessions, by how they ended", ["outcome"], registry=registry
        )
        self.unusable = Counter(
            "penproof_unusable_captures", "Captures that asked for another try", registry=registry
        )
        self.refused = Counter(
            "penproof_refused_requests", "Requests answered with 401 or 403", registry=registry
        )
        self.decision_seconds = Histogram(
            "penproof_decision_seconds",
            "From finished ink to a decision on the disk",
            buckets=SECONDS,
            registry=registry,
        )
        self.gauges = {
            name: Gauge(f"penproof_{name}", meaning, registry=registry)
            for name, meaning in {
                "healthy": "1 if the health report names no problem",
                "tablet_ready": "1 if the tablet is ready",
                "customers": "Enrolled customers",
                "conflicts": "Customers whose enrolments wait for a teller's ruling",
                "behind": "1 if the kiosk was restored and has not caught up",
                "open_referrals": "Referrals that wait for a teller",
                "audit_entries": "Entries in the audit log",
            }.items()
        }
        for outcome in (*get_args(Decision), "cancelled", "timed-out", "failed"):
            self.sessions.labels(outcome)
