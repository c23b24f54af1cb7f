"""Run the kiosk: the signing screen, the teller console and the API.

It is configured by penproof.toml in the state folder.
"""

import argparse
import asyncio
import shlex

from edge.cli import say
from edge.commands._pen import add_device_option, pen_settings
from edge.commands._state import add_state_option
from edge.kiosk.kiosk import Kiosk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_option(parser)
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    from edge.service import daemon, systemd  # `penproof --help` should not load a web server

    def point_the_way(address: str) -> None:
        state = shlex.quote(str(args.state))
        for role, path in (("screen", "/"), ("teller", "/console")):
            say(f"{address}{path} (credential: penproof credential show {role} --state {state})")

    systemd.start_logging()
    with Kiosk(args.state, create=True) as kiosk:
        asyncio.run(daemon.serve(kiosk, pen_settings(args, kiosk.settings.pen), point_the_way))
    return 0
