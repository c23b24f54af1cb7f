"""The kiosk's end of `penproof-train push`.

It applies the zipped repository on standard input, if there is one, and prints where it stands.
"""

import argparse
import io
import socket
import sys
import zipfile
from pathlib import Path

from edge.bundle import MAX_BUNDLE_BYTES
from edge.commands._state import add_state_option
from edge.commands._updates import log_change, serving
from edge.errors import FleetError
from edge.fleet.release import KioskStatus
from edge.fleet.sources import Source
from edge.fleet.updating import update
from edge.kiosk.status import status
from edge.store.documents import encode
from edge.store.ledger import read_ledger
from edge.store.settings import load_settings
from firmware_bridge import PenproofError

MAX_ARCHIVE_BYTES = 2 * MAX_BUNDLE_BYTES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--daemon", action="store_true", help="count it as a problem if the daemon is not listening"
    )
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    archive = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_ARCHIVE_BYTES + 1)
    refusal = None
    try:
        if archive:
            _apply(args.state, archive)
    except PenproofError as error:
        refusal = str(error)
    ledger, facts = read_ledger(args.state), status(args.state, thorough=False)
    problems = facts["problems"] + (_daemon_problems(args.state) if args.daemon else [])
    answer = KioskStatus(
        ledger.repository_version,
        ledger.active.release,
        ledger.rolled_back,
        facts["bundle_version"],
        refusal,
        tuple(problems),
    )
    print(encode(answer).decode())
    return 0


def _daemon_problems(state: Path) -> list[str]:
    service = load_settings(state).service
    try:
        socket.create_connection((service.host, service.port), timeout=5).close()
    except OSError:
        return ["the daemon is not running"]
    return []


def _apply(state: Path, archive: bytes) -> None:
    if len(archive) > MAX_ARCHIVE_BYTES:
        raise FleetError(f"the push is too large: over {MAX_ARCHIVE_BYTES >> 20} MiB")
    try:
        source = Source(zipfile.Path(io.BytesIO(archive)))
    except zipfile.BadZipFile as error:
        raise FleetError("the push was cut short, or is not a zip archive") from error
    if update(state, source) == "updated":
        log_change(state, "updated", serving(state))
