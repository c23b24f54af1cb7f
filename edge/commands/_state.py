"""The --state option of every command that touches a kiosk's data."""

import argparse
import os
from pathlib import Path

SYSTEM_STATE = "/var/lib/penproof"
USER_STATE = "~/.local/state/penproof"


def add_state_option(parser: argparse.ArgumentParser) -> None:
    usual = SYSTEM_STATE if Path(SYSTEM_STATE).exists() else USER_STATE
    parser.add_argument(
        "--state",
        type=lambda text: Path(text).expanduser(),
        default=os.environ.get("PENPROOF_STATE") or usual,
        metavar="DIR",
        help="the kiosk's state folder (default: %(default)s)",
    )


def operator() -> str:
    """Who runs this command, for the audit log."""
    # Not from the user database, which may be reached through a socket.
    names = map(os.environ.get, ("SUDO_USER", "LOGNAME", "USER", "USERNAME"))
    name = next(filter(None, names), "")
    return f"command:{name}" if name and name.isprintable() else "command"
