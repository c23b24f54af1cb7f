"""The --state option of every command that touches a kiosk's data."""

import argparse
import getpass
import os
from pathlib import Path

SYSTEM_STATE = Path("/var/lib/penproof")


def add_state_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--state",
        type=Path,
        default=_default_state(),
        metavar="DIR",
        help="the kiosk's state folder (default: %(default)s)",
    )


def _default_state() -> Path:
    if chosen := os.environ.get("PENPROOF_STATE"):
        return Path(chosen)
    if SYSTEM_STATE.exists():
        return SYSTEM_STATE
    return Path(os.path.expanduser("~/.local/state/penproof"))  # noqa: PTH111  needs no home


def operator() -> str:
    """Who runs this command, for the audit log."""
    try:
        return f"command:{os.environ.get('SUDO_USER') or getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "command"
