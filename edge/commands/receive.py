"""The kiosk's end of `penproof-train push` and `sync`.

Given a zipped repository on standard input, or nothing, it applies that and prints where it stands.
Given a zipped mailbox, it does the same exchange as with a stick and writes the mailbox back.
"""

import argparse
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from edge.commands._daemon import add_daemon_option, daemon_problems
from edge.commands._state import add_state_option, operator
from edge.commands._updates import take_update
from edge.errors import FleetError
from edge.fleet.causes import KIOSK_DISK
from edge.fleet.exchange import Exchange
from edge.fleet.local_member import open_kiosk
from edge.fleet.mailbox import FOR_KIOSK, FOR_OFFICE, TICKET, Mailbox
from edge.fleet.release import KioskStatus
from edge.fleet.sources import CHUNK_BYTES, Source
from edge.fleet.updating import sound_ledger
from edge.kiosk.status import status
from edge.store.documents import encode
from edge.store.files import spare_bytes
from edge.store.folder import scratch
from edge.store.ledger import Ledger
from edge.store.store import Store
from edge.store.sync_status import exchanging
from edge.store.tallies import Tally
from firmware_bridge import PenproofError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_daemon_option(parser)
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    state, refusal = args.state, None
    # Beside the store, since /tmp may be in memory and a first pack holds every customer.
    folder = state if state.is_dir() else Path(tempfile.gettempdir())
    with tempfile.TemporaryFile(dir=folder) as request:
        archive = _spooled(request, spare_bytes(folder))
        if archive and TICKET in archive.namelist():
            _exchange(args, archive)
            return 0
        try:
            if archive:
                take_update(state, Source(zipfile.Path(archive)))
        except (PenproofError, OSError) as error:
            refusal = str(error)
    # `status` names a damaged ledger, and head office then sends the update that mends it.
    ledger, facts = sound_ledger(state) or Ledger(), status(state, thorough=False)
    answer = KioskStatus(
        ledger.repository_version,
        ledger.active.release,
        ledger.rolled_back,
        facts["bundle_version"],
        refusal,
        (*facts["problems"], *daemon_problems(args)),
        _tallies(state),
    )
    print(encode(answer).decode())
    return 0


def _spooled(file: IO[bytes], room: int) -> zipfile.ZipFile | None:
    while not sys.stdin.isatty() and (chunk := sys.stdin.buffer.read(CHUNK_BYTES)):
        if file.tell() + len(chunk) > room:
            raise FleetError("the push is too large for the room on this kiosk's disk")
        file.write(chunk)
    try:
        return zipfile.ZipFile(file) if file.tell() else None
    except zipfile.BadZipFile as error:
        raise FleetError("the push was cut short, or is not a zip archive") from error


def _exchange(args: argparse.Namespace, archive: zipfile.ZipFile) -> None:
    with exchanging(args.state):
        exchange = Exchange(operator(), medium=KIOSK_DISK, problems=daemon_problems(args))
        with open_kiosk(args.state) as kiosk, scratch(args.state) as folder:
            mailbox = Mailbox(folder)
            mailbox.unzip_from(archive, FOR_KIOSK)
            exchange.use(kiosk, mailbox)
            mailbox.zip_into(sys.stdout.buffer, FOR_OFFICE)


def _tallies(state: Path) -> tuple[Tally, ...]:
    with suppress(PenproofError, OSError), Store.open(state) as store:  # `status` names the fault
        return store.tallies.latest()
    return ()
