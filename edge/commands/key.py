"""Show the store's recovery code, or make the key file again from it.

`recover` reads the code from standard input and writes the key where the settings say.
"""

import argparse
import getpass
import sys
from pathlib import Path

from edge.cli import say
from edge.commands._state import add_state_option, operator
from edge.kiosk.restore import recover_key
from edge.store.keys import StoreKey
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["show", "recover"])
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    (_show if args.action == "show" else _recover)(args.state)
    return 0


def _show(state: Path) -> None:
    with Store.open(state) as store:
        store.audit.append("key-shown", actor=operator())
        say("This code opens the store and its backups. Keep it in a safe, away from both.")
        print(store.key.code)


def _recover(state: Path) -> None:
    code = getpass.getpass("Recovery code: ") if sys.stdin.isatty() else sys.stdin.read(1000)
    path = recover_key(state, StoreKey.from_code(code, "the recovery code"), actor=operator())
    say(f"wrote the key to {path}")
