"""Prometheus metrics. None of them names a customer."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from edge.policy.records import Decision

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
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
