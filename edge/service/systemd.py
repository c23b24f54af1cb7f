"""What the daemon tells systemd: readiness, signs of life, and log priorities."""

import logging
import os
import socket
import sys
from contextlib import suppress

_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


def notify(message: str) -> None:
    """See sd_notify(3). Outside systemd this does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)  # a manager that has stopped reading must not stop the kiosk
            channel.sendto(message.encode(), f"\0{address[1:]}" if address[0] == "@" else address)


def watchdog_s() -> float | None:
    microseconds = os.environ.get("WATCHDOG_USEC")
    return int(microseconds) / 1e6 if microseconds else None


class _JournalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{_PRIORITIES.get(record.levelno, 7)}>"
        return "\n".join(prefix + line for line in super().format(record).splitlines())


def start_logging() -> None:
    """The journal adds the time itself, and reads a priority from the start of each line."""
    handler = logging.StreamHandler(sys.stderr)
    in_journal = "JOURNAL_STREAM" in os.environ
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
    handler.setFormatter(_JournalFormatter() if in_journal else plain)
    logging.basicConfig(level=logging.INFO, handlers=[handler])
