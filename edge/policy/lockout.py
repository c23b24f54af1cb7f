"""The wait that follows repeated failures.

It is measured on the time since boot, which nobody can set. A restart loses the time that was
served before it, so it can only make a wait longer.
"""

from msgspec import Struct

FREE_FAILURES = 4
FIRST_WAIT_S = 30.0
LONGEST_WAIT_S = 3600.0


class Moment(Struct, frozen=True):
    boot: str
    uptime_s: float

    def at_least_since(self, earlier: "Moment") -> float:
        same_boot = self.boot == earlier.boot and self.uptime_s >= earlier.uptime_s
        return self.uptime_s - earlier.uptime_s if same_boot else self.uptime_s


class Lockout(Struct, frozen=True):
    """A run of failures, and when the last one was."""

    failures: int = 0
    last: Moment = Moment("", 0.0)

    def after_failure(self, now: Moment) -> "Lockout":
        return Lockout(self.failures + 1, now)

    def wait_s(self, now: Moment) -> float:
        """How long until the next attempt may be scored."""
        if self.failures <= FREE_FAILURES:
            return 0.0
        doublings = min(self.failures - FREE_FAILURES - 1, 32)
        wait = min(FIRST_WAIT_S * 2.0**doublings, LONGEST_WAIT_S)
        return max(wait - now.at_least_since(self.last), 0.0)
