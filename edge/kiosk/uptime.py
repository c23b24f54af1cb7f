"""The one clock that a kiosk can trust: the time since it booted."""

import time
from functools import cache
from pathlib import Path

from edge.policy.lockout import Moment

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def now() -> Moment:
    return Moment(_boot(), time.monotonic())


@cache
def _boot() -> str:
    # Without an ID, two boots pass for one, which also can only lengthen a wait.
    return BOOT_ID.read_text() if BOOT_ID.exists() else ""
