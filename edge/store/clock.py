"""The kiosk's time, kept in the store so that commands and daemon agree on it."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge.errors import DamagedRecord
from edge.policy import timekeeping
from edge.policy.timekeeping import ClockReading, Timeline
from edge.store import uptime
from edge.store.database import Database
from edge.store.sealing import SealedTable, Sealer

# systemd-timesyncd makes this file once a time server has answered in this boot.
SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
BATTERY_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
BATTERY_SLACK_S = 60  # more than two clocks drift apart between restarts
SAVE_EVERY_S = 600  # a power cut forgets at most this much of the time that has passed


class Clock:
    def __init__(self, database: Database, sealer: Sealer, *, rtc: bool) -> None:
        self._table = SealedTable(database, sealer, "clock", Timeline)
        self._rtc = rtc and _battery_clock_agrees()

    def now(self) -> float:
        """Return the best guess at the seconds since 1970."""
        return self._advanced().latest.time

    def trusted(self) -> bool:
        return self._advanced().latest.trusted

    def elapsed_s(self) -> float:
        """Return the seconds that have surely passed since the store was made. Expire by this."""
        return self._advanced().latest.elapsed_s

    def saved_time(self) -> float:
        """Return the time of the last reading that was saved."""
        return self._saved().latest.time

    def tick(self) -> ClockReading:
        """Read the clock and save the reading."""
        with self._table.database.transaction():
            self._table.put(timeline := self._advanced())
        return timeline.latest

    def tick_if_due(self) -> None:
        if uptime.now().at_least_since(self._saved().latest.moment) > SAVE_EVERY_S:
            self.tick()

    def confirm(self, true_time: float) -> None:
        with self._table.database.transaction():
            saved = self._saved()
            self._table.put(timekeeping.confirm(saved, uptime.now(), time.time(), true_time))

    def _advanced(self) -> Timeline:
        saved, synchronised = self._saved(), SYNCHRONISED.exists()
        return timekeeping.advance(
            saved, uptime.now(), time.time(), synchronised=synchronised, rtc=self._rtc
        )

    def _saved(self) -> Timeline:
        with suppress(DamagedRecord):  # starting again only keeps things for longer
            if saved := self._table.get():
                return saved
        return Timeline(ClockReading(uptime.now(), time.time(), trusted=False, elapsed_s=0.0))


def _battery_clock_agrees() -> bool:
    """After a flat battery, systemd moves the clock up to the last time it saved, which is stale
    but has not gone backwards."""
    try:
        return abs(int(BATTERY_CLOCK.read_text()) - time.time()) < BATTERY_SLACK_S
    except OSError:
        return False


def iso_time(unix_time: float) -> str:
    # Unlike fromtimestamp, this takes a time before 1970 on every system.
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=unix_time)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
