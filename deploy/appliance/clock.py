"""The system's clock, its time zone, and the battery clock that keeps it through a power cut."""

import fcntl
import re
import shutil
import struct
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from deploy.appliance.answers import BatteryClock
from deploy.appliance.system import is_booted, run, write_public
from firmware_bridge import PenproofError

RTC = Path("/dev/rtc0")  # the one from which the kernel sets its clock
RTC_SET_TIME = 0x4024700A  # from linux/rtc.h
BOOT_CONFIG = Path("/boot/firmware/config.txt")
LAST_KNOWN_TIME = Path("/var/lib/systemd/timesync/clock")
EARLIEST_YEAR = 2027  # of this release: an earlier one is a slip of the finger

_HEADING = "# Battery clock, added by penproof-setup"


def time_zone() -> str:
    return str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2] or "UTC"


def set_time_zone(zone: str) -> None:
    if is_booted():
        run("timedatectl", "set-timezone", zone)
    else:
        run("ln", "-sf", f"/usr/share/zoneinfo/{zone}", "/etc/localtime")
    time.tzset()


def is_synchronised() -> bool:
    return is_booted() and run("timedatectl", "show", "-P", "NTPSynchronized") == "yes"


def parse_time(text: str) -> datetime:
    """Read a date and time of day. Raises PenproofError unless it has both and is plausible."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if ":" in text and moment.year >= EARLIEST_YEAR:
            return moment
    raise PenproofError(f"{text!r} is not today's date and time, written as 2027-03-31 14:05")


def set_time(seconds: float) -> None:
    """Set the system's clock, and each record from which a start-up would set it again."""
    time.clock_settime(time.CLOCK_REALTIME, seconds)
    if LAST_KNOWN_TIME.exists():
        LAST_KNOWN_TIME.touch()
    if shutil.which("fake-hwclock"):
        run("fake-hwclock", "save", "force")


def write_battery_clock() -> None:
    """Copy the system's time to the battery clock. Raspberry Pi OS may have no `hwclock`."""
    now = time.gmtime()
    fields = now.tm_sec, now.tm_min, now.tm_hour, now.tm_mday, now.tm_mon - 1, now.tm_year - 1900
    with RTC.open("rb") as device:
        fcntl.ioctl(device, RTC_SET_TIME, struct.pack("9i", *fields, (now.tm_wday + 1) % 7, 0, 0))


def fit_battery_clock(kind: BatteryClock) -> None:
    """Have the kernel find the clock, now and at each start. Raises PenproofError if it fails."""
    chip = None if kind in ("none", "built-in") else kind
    if BOOT_CONFIG.exists():
        config = BOOT_CONFIG.read_text()
        if (wanted := with_clock_chip(config, chip)) != config:
            write_public(BOOT_CONFIG, wanted)
    if chip and not RTC.exists() and shutil.which("dtoverlay"):
        run("dtparam", "i2c_arm=on")
        run("dtoverlay", "i2c-rtc", chip)
        run("udevadm", "settle")
    if kind != "none" and not RTC.exists():
        raise PenproofError(f"no {kind} clock answers: check it, restart and run set-up again")


def with_clock_chip(config: str, chip: str | None) -> str:
    """Return the text of config.txt with set-up's lines for this chip, or with none."""
    config = re.sub(rf"\n{_HEADING}\n(.*\n){{3}}", "", config)
    lines = f"\n{_HEADING}\n[all]\ndtparam=i2c_arm=on\ndtoverlay=i2c-rtc,{chip}\n"
    return config + lines if chip else config
