"""Show where a pen display or touch screen lies on the signing screen, by five taps.

The running daemon shows crosses on the signing screen. Without this, a tablet is taken to have no
screen. Run it again after turning or changing the monitor.
"""

import argparse
import time

from edge.cli import say
from edge.commands._state import add_state_option
from edge.store.files import make_private_folder, write_private
from edge.store.pen_placement import PLACEMENT_FILE, REQUEST_FILE, load_placement
from firmware_bridge import PenproofError

LOOK_S = 0.2
LONGEST_WAIT_S = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--no-wait", action="store_true", help="return at once; the crosses show when they can"
    )
    choice.add_argument("--forget", action="store_true", help="the tablet has no screen after all")
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    request, result = args.state / REQUEST_FILE, args.state / PLACEMENT_FILE
    if args.forget:
        request.unlink(missing_ok=True)
        result.unlink(missing_ok=True)
        say("The tablet is now taken to have no screen.")
        return 0

    def version() -> int | None:
        return result.stat().st_mtime_ns if result.exists() else None

    before, until = version(), time.monotonic() + LONGEST_WAIT_S
    make_private_folder(args.state)
    write_private(request, b"")
    say("Tap the crosses on the signing screen. They show once the daemon, screen and pad are up.")
    if args.no_wait:
        return 0
    try:
        while request.exists() and time.monotonic() < until:
            time.sleep(LOOK_S)
    finally:
        request.unlink(missing_ok=True)
    if version() == before or not (saved := load_placement(args.state)):
        raise PenproofError(
            "no taps matched the crosses, so nothing has changed; a tablet needs this only if"
            " the signing screen is shown on it"
        )
    say(f"{saved.placement.tablet} now writes on the signing screen.")
    return 0
