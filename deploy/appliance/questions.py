"""The questions that set-up asks at a terminal. Nothing is changed until all are answered."""

import socket
from pathlib import Path
from typing import get_args

from deploy.appliance import clock, key
from deploy.appliance.answers import Answers, BatteryClock
from deploy.appliance.lockdown import connected_displays
from edge.cli import say
from edge.store.keys import locate_key
from edge.store.ledger import trust_file
from edge.store.settings import load_settings
from edge.store.store import Store
from firmware_bridge import PenproofError

YES_OR_NO = {"y": "true", "yes": "true", "n": "false", "no": "false"}


def ask_everything(answers: Answers, state: Path) -> Answers:
    """Ask what the kiosk with this state folder still needs, offering the present answers."""
    answers.check_files()
    print("Enter takes the answer in brackets, and Ctrl-C leaves with nothing changed.")
    if not (Store.exists(state) and _key_is_off_the_card(state)):
        print("The key to customers' signatures belongs on an empty USB stick of its own.")
        answers = _ask(answers, "key", "Keep the key on a stick or the card?", "stick")
        if answers.key == "stick" and key.find_stick().holds_key and not Store.exists(state):
            print("That stick holds a kiosk's key, so this card takes that kiosk's place.")
            answers = _ask(answers, "restore", "Its newest backup, or none?")
    answers = _ask(answers, "time_zone", "Time zone?", clock.time_zone())
    clocks = ", ".join(get_args(BatteryClock))
    answers = _ask(answers, "rtc", f"Battery clock ({clocks})?", "none")
    if not trust_file(state).exists():
        answers = _ask(answers, "trust", "Head office's root.json, or none?", _find("root.json"))
    answers = _ask(answers, "screen", "Show the signing screen?", "yes")
    if answers.screen:
        if len(displays := connected_displays(Path("/"))) > 1:
            which = f"Which display faces the customer ({', '.join(displays)})?"
            answers = _ask(answers, "display", which, displays[0])
        answers = _ask(answers, "rotation", "Turn the picture clockwise by 0, 90, 180 or 270?", "0")
        answers = _ask(answers, "pen_display", "Do customers sign on the display itself?", "no")
    return ask_about_this_kiosk(answers)


def ask_about_this_kiosk(answers: Answers) -> Answers:
    """Ask the two things that one answer file cannot say for forty kiosks."""
    answers.check_files()
    if "trust" in answers.files() and not answers.name:
        answers = _ask(answers, "name", "This kiosk's name in the roster?", socket.gethostname())
    if not answers.time and not clock.is_synchronised():
        # No answer is offered: a Pi's guess is the time at which it was last switched off.
        answers = _ask(answers, "time", "Local time, as 2027-03-31 14:05?")
    return answers


def _ask(answers: Answers, name: str, question: str, usual: str = "") -> Answers:
    if (present := getattr(answers, name)) is not None:
        usual = ("yes" if present else "no") if isinstance(present, bool) else str(present)
    while True:
        reply = input(f"{question} [{usual}] " if usual else f"{question} ").strip() or usual
        if not reply:
            continue
        if name in ("screen", "pen_display"):
            reply = YES_OR_NO.get(reply.lower(), reply)
        try:
            updated = answers.updated(**{name: reply})
            updated.check_files()
            if (name, reply) == ("key", "stick"):
                key.find_stick()
            if name == "time":
                clock.parse_time(reply)
            return updated
        except PenproofError as error:
            say(str(error))


def _key_is_off_the_card(state: Path) -> bool:
    return locate_key(state, load_settings(state)).place == "other disk"


def _find(name: str) -> str:
    """Look here, and where the desktop mounts sticks."""
    return str(next(iter([*Path.cwd().glob(name), *Path("/media").glob(f"*/*/{name}")]), "none"))
