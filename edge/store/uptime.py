"""The one clock that a kiosk can trust: the time since it booted."""

import time
from functools import cache
from pathlib import Path

from edge.policy.lockout import Moment

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
UPTIME = Path("/proc/uptime")  # unlike the monotonic clock, it also counts a suspend


def now() -> Moment:
    if not _boot():  # then two boots pass for one, which can only understate the time between
        return Moment("", time.monotonic())
    return Moment(_boot(), float(UPTIME.read_bytes().split()[0]))


@cache
def _boot() -> str:
    return BOOT_ID.read_text() if BOOT_ID.exists() and UPTIME.exists() else ""
