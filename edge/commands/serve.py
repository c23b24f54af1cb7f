"""Run the kiosk: the signing screen, the teller console and the API.

It is configured by penproof.toml in the state folder. It reads no real tablet while the store's key
lies beside the store, unless `key_file` in the settings says that this is meant.
"""

import argparse
import asyncio
import shlex
from pathlib import Path

from edge.cli import say
from edge.commands._pen import add_device_option, pen_settings
from edge.commands._state import add_state_option
from edge.kiosk.kiosk import Kiosk
from edge.store.keys import KEY_FILE, locate_key
from edge.store.settings import SETTINGS_FILE, Settings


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
        pen = pen_settings(args, kiosk.settings.pen)
        refusal = _tablet_refusal(args.state, kiosk.settings, pen.device)
        asyncio.run(daemon.serve(kiosk, pen, point_the_way, refusal))
    return 0


def _tablet_refusal(state: Path, settings: Settings, device: str) -> str | None:
    """Customers must not sign onto a card that also holds the key, merely by default."""
    port = Path(device.partition(":")[2]).resolve()
    is_simulated = port.is_relative_to("/dev/pts")
    if is_simulated or locate_key(state, settings).chosen:
        return None
    return (
        "no tablet is read while the store's key lies beside the store: move the key with"
        f' `penproof-setup --key-on-stick`, or put key_file = "{KEY_FILE}" at the top of'
        f" {state / SETTINGS_FILE} to say that this is meant"
    )
