"""For the commands that tell head office of a kiosk's health, which includes its daemon."""

import argparse
from contextlib import closing

from edge.store.locks import FileLock


def add_daemon_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--daemon", action="store_true", help="report it as a problem if the daemon is not running"
    )


def daemon_problems(args: argparse.Namespace) -> tuple[str, ...]:
    """Ask before opening the store, which a daemon holds open. A stick's unit has no network."""
    if args.daemon:
        with closing(FileLock(args.state, "use")) as lock:
            if lock.take("sole"):
                return ("the daemon is not running",)
    return ()
