"""See the whole flow with no hardware and no data, then try it in a browser.

Made-up signers go through the same path as a tablet's events. All is kept in a throwaway folder.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from edge.kiosk.kiosk import Kiosk, Request
from edge.store.credentials import Credentials
from edge.store.settings import SETTINGS_FILE
from firmware_bridge.simulation import through_evdev
from firmware_bridge.synthetic import SyntheticWriter

CUSTOMER = "sample"
# A steady signer, chosen to show an accept. The starter bundle was fitted on neither.
SIGNER, STRANGER = SyntheticWriter(9_000_010), SyntheticWriter(9_000_002)

SETTINGS = """
[policy]
references = 3

[sources]
tablet = false
browser = true
upload = true

[screen]
timeout_s = 600

[service]
port = {port}
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--serve",
        action=argparse.BooleanOptionalAction,
        help="end by serving the pages (default: only on a terminal)",
    )
    parser.add_argument("--port", type=int, default=0, help="for the pages (default: a free one)")


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="penproof-demo-") as folder:
        (Path(folder) / SETTINGS_FILE).write_text(SETTINGS.format(port=args.port))
        with Kiosk(Path(folder), create=True) as kiosk:
            _play(kiosk)
            on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
            if on_terminal if args.serve is None else args.serve:
                _serve(kiosk)
    return 0


def _play(kiosk: Kiosk) -> None:
    request = Request(CUSTOMER, "demo", "tablet")
    references = [through_evdev(SIGNER.sign(take=take)) for take in range(5)]
    kiosk.enroll(request, references)
    print(f"A made-up customer enrols with {len(references)} signatures on a simulated tablet.\n")

    genuine = SIGNER.sign(sitting=1)
    for who, signature in {
        "The customer, on another day": genuine,
        "A skilled forger": SIGNER.forge(),
        "A stranger": STRANGER.sign(),
        "A recording of the customer": genuine,
    }.items():
        outcome = kiosk.verify(request, through_evdev(signature))
        print(f"  {who:30}{outcome.decision:7} score {outcome.score:6.2f}")
        for reason in outcome.reasons:
            print(f"      {reason}")
    kiosk.unlock(CUSTOMER, actor="demo")
    entries = kiosk.store.audit.check().sequence
    print(f"\nThe audit log holds {entries} entries, and its chain is intact.")
    print("Made-up signatures show the flow; docs/accuracy.md has the error rates on real ones.")


def _serve(kiosk: Kiosk) -> None:
    from edge.service import daemon  # the script alone needs no web server

    def invite(address: str) -> None:
        held = Credentials(kiosk.store).all()
        print("\nNow enrol yourself and try a forgery, with a mouse, a finger or a pen:\n")
        print(f"  {address}/demo#{held['screen'].token},{held['teller'].token}\n")
        print("Ctrl-C stops the demo and deletes all that it stored.", flush=True)

    asyncio.run(daemon.serve(kiosk, kiosk.settings.pen, invite))
