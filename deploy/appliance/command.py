"""Turn this computer into a kiosk that starts on the signing screen and shows nothing else.

The first run asks a few questions, unless options or an answer file answer them. A later run
applies /etc/penproof/penproof.toml, mends the lock-down, and changes only what its options name.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import get_args

from deploy.appliance import questions, steps
from deploy.appliance.answers import Answers, BatteryClock, Rotation, read_answers
from deploy.appliance.system import STATE
from edge.cli import ERROR, INTERRUPTED, say
from firmware_bridge import PenproofError


def main() -> int:
    options = {name: it for name, it in vars(_parser().parse_args()).items() if it is not None}
    try:
        if os.geteuid():
            raise PenproofError("run this with sudo")
        os.umask(0o022)  # The daemon and the screen must get through the folders that this makes.
        if options.pop("undo", False):
            steps.undo()
        else:
            steps.set_up(_gather(options))
    except (KeyboardInterrupt, EOFError):
        return INTERRUPTED
    except (PenproofError, OSError) as error:
        say(f"penproof-setup: {error}")
        return ERROR
    return 0


def _gather(options: dict[str, object]) -> Answers:
    """Options beat the answer file, and that beats what earlier runs were told."""
    is_first = not steps.LASTING_ANSWERS.exists()
    guided = options.pop("ask", False) or (is_first and not options and sys.stdin.isatty())
    file = options.pop("answers", None)
    answers = Answers(screen=not steps.missing_for_screen())
    if not is_first:
        answers = answers.updated(**read_answers(steps.LASTING_ANSWERS))
    if isinstance(file, Path):
        answers = answers.updated(**read_answers(file))
    answers = answers.updated(**options)
    if guided:
        return questions.ask_everything(answers, STATE)
    return questions.ask_about_this_kiosk(answers) if file and sys.stdin.isatty() else answers


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="penproof-setup", description=__doc__)
    add, either_way = parser.add_argument, argparse.BooleanOptionalAction
    add("--answers", metavar="FILE", type=Path, help="take the answers from this file")
    add("--ask", action="store_true", default=None, help="ask the questions again")
    add("--undo", action="store_true", default=None, help="give back the desktop; keep the data")
    place = parser.add_mutually_exclusive_group().add_argument
    for medium, text in (
        ("stick", "keep the key on the one empty USB stick, or move it there"),
        ("card", "keep the key on the SD card, where whoever takes it can read every signature"),
    ):
        place(f"--key-on-{medium}", dest="key", action="store_const", const=medium, help=text)
    place(
        "--key-file",
        dest="key",
        metavar="PATH",
        type=os.path.abspath,
        help="keep the key on a medium in /etc/fstab",
    )
    add("--restore", metavar="BACKUP", help="replace a dead card from its backup, or from none")
    add("--time-zone", metavar="ZONE", help="such as Europe/London")
    add("--time", help="the local time, such as '2027-03-31 14:05'")
    add("--rtc", choices=get_args(BatteryClock), help="the battery clock; a Pi 5's is built-in")
    add("--trust", metavar="ROOT_JSON", help="head office's root.json")
    add("--push-key", metavar="FILE", help="head office's SSH public key; this switches SSH on")
    add("--name", help="write this kiosk's identity to NAME.pub, beside root.json")
    add("--screen", action=either_way, help="show the signing screen (default: if it can be)")
    add("--display", metavar="CONNECTOR", help="the one that faces the customer, such as DSI-1")
    add("--rotation", type=int, choices=get_args(Rotation), help="turn the picture clockwise")
    add("--pen-display", action=either_way, help="customers sign on the display itself")
    return parser
