"""What happened at a kiosk, counted by day and release. It holds no ID and no ink.

Field reports and /metrics are both read from here, so they agree and outlive a restart.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from edge.errors import DamagedRecord
from edge.store.clock import Clock, iso_time
from edge.store.database import Database
from edge.store.sealing import SealedTable, Sealer
from firmware_bridge import Signature

Event = Literal[
    "enrolled",
    "accept",
    "refer",
    "reject",
    "locked",
    "first_tries",
    "first_try_accepts",
    "ruled_genuine",
    "ruled_forged",
    "replays",
    "lockouts",
    "void_captures",
    "conflicts",
    "device_faults",
]
Measure = Literal["pressure", "sample_rate"]
Count = Annotated[int, Meta(ge=0, le=10**9)]
Sum = Annotated[float, Meta(ge=0, le=1e100)]

# Scores are counted in steps of a half. Every threshold lies well inside the outermost steps.
SCORE_STEP = 0.5
OUTERMOST_STEP = 24
ScoreStep = Annotated[str, Meta(pattern=r"\A-?[0-9]{1,2}\Z")]  # text, as JSON's keys are
# Each report repeats the days before it, so a lost one costs nothing.
REPORTED_TALLIES = 400


class Moments(Struct, frozen=True, array_like=True):
    """The sums from which a mean and its uncertainty follow."""

    count: Count = 0
    total: Sum = 0.0
    squares: Sum = 0.0

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )


class Counts(Struct):
    events: dict[Event, Count] = {}
    # A score is counted under the first step that it does not exceed.
    scores: dict[ScoreStep, Count] = {}
    pad: dict[Measure, Moments] = {}

    def __getitem__(self, event: Event) -> int:
        return self.events.get(event, 0)

    def histogram(self) -> list[tuple[float, int]]:
        """Return the score at which each step ends, rising, with how many scores lay in it."""
        return sorted((int(step) * SCORE_STEP, count) for step, count in self.scores.items())

    @classmethod
    def of(
        cls, events: Iterable[Event], score: float | None = None, capture: Signature | None = None
    ) -> Self:
        """Count one occurrence. `capture` is ink from this kiosk's own pad, to watch for drift."""
        counts = cls(dict(Counter(events)))
        if score is not None:
            step = min(max(score / SCORE_STEP, -OUTERMOST_STEP), OUTERMOST_STEP)
            counts.scores[str(math.ceil(step))] = 1
        if capture is not None:
            counts.pad = {name: Moments(1, x, x * x) for name, x in _measures(capture).items()}
        return counts

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> Self:
        total = cls()
        for part in parts:
            for event, count in part.events.items():
                total.events[event] = total[event] + count
            for step, count in part.scores.items():
                total.scores[step] = total.scores.get(step, 0) + count
            for name, moments in part.pad.items():
                total.pad[name] = total.pad.get(name, Moments()) + moments
        return total


class Tally(Struct, frozen=True):
    """One day under one release. Release 0 is the starter bundle."""

    day: Annotated[str, Meta(pattern=r"\A\d{4}-\d\d-\d\d\Z")]
    release: Count
    bundle_version: str
    counts: Counts

    @property
    def name(self) -> str:
        return f"{self.day} {self.release} {self.bundle_version}"


class Tallies:
    """The store's tallies. A damaged one is passed over: no decision rests on them."""

    def __init__(self, database: Database, sealer: Sealer, clock: Clock) -> None:
        self._table = SealedTable(database, sealer, "tally", Tally)
        self._clock = clock

    def add(self, release: int, bundle_version: str, counts: Counts) -> None:
        with self._table.database.transaction():
            tally = Tally(iso_time(self._clock.now())[:10], release, bundle_version, counts)
            if held := self._get(tally.name):
                tally = replace(tally, counts=Counts.total([held.counts, counts]))
            self._table.put(tally, tally.name)

    def __iter__(self) -> Iterator[Tally]:
        return filter(None, map(self._get, self._table.names()))

    def latest(self) -> tuple[Tally, ...]:
        """Return those that a report holds, oldest first."""
        return tuple(filter(None, map(self._get, self._table.names()[-REPORTED_TALLIES:])))

    def _get(self, name: str) -> Tally | None:
        with suppress(DamagedRecord):
            return self._table.get(name)
        return None


def _measures(capture: Signature) -> dict[Measure, float]:
    measures: dict[Measure, float] = {}
    if capture.pressure is not None:
        measures["pressure"] = float(capture.pressure.mean())
    t, strokes = capture.t, capture.strokes
    if writing_s := sum(float(t[stroke.stop - 1] - t[stroke.start]) for stroke in strokes):
        measures["sample_rate"] = (len(capture) - len(strokes)) / max(writing_s, 1e-3)
    return measures
