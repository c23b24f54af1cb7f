"""Couriers' sticks at head office."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from edge.errors import FleetError
from edge.fleet import mailbox as files
from edge.fleet.causes import STICK
from edge.fleet.layout import served_files
from edge.fleet.mailbox import Mailbox, require_room, require_writable
from edge.fleet.turns import taking_turns
from edge.store.files import private_draft
from edge.store.roster import Member
from trainer.fleet.relay import ALWAYS_BACKED_UP_BYTES, Relay

# With the drafts that a stick keeps when it is pulled out early.
REPOSITORY_FILE = re.compile(
    r"\.?(\d+\.(root|targets|snapshot)\.json|timestamp\.json|[0-9a-f]{64}\.).*"
)


class Stick:
    """A stick's folder. Its troubles are noted in the relay's rounds, and stop no other stick."""

    def __init__(self, relay: Relay, folder: Path, repo: Path) -> None:
        self._relay, self._folder, self._repo = relay, folder, repo
        self._kiosks: dict[Member, Mailbox] = {}

    def take_in(self, new_kiosks: Sequence[Member] = ()) -> None:
        """Empty its mailboxes, and add one for each of `new_kiosks`."""
        with self._relay.round(str(self._folder)).noting_failure():
            if not self._folder.is_dir():
                raise FleetError("there is no such folder: is the stick mounted?")
            if self._folder.resolve().is_relative_to(self._repo.resolve()):
                raise FleetError("this is the repository, and not a stick")
            require_writable(self._folder)
            found = (self._folder / files.KIOSKS_FOLDER).glob(f"*/{files.TICKET}")
            names = {ticket.parent.name for ticket in found}
            if not (names or new_kiosks):
                raise FleetError("this is no kiosk's stick yet: name its kiosk with --for")
            for name in sorted(names | {kiosk.name for kiosk in new_kiosks}):
                with self._relay.round(name).noting_failure():
                    self._empty(name, new_kiosks)

    def fill(self, *, with_update: bool) -> None:
        """Fill its mailboxes, and replace its copy of the repository or take that off."""
        if not self._kiosks:
            return
        with self._relay.round(str(self._folder)).noting_failure(STICK):
            require_room(self._folder)  # only now, since emptying it may have made room
            _remove_repository(self._folder)
            if with_update:
                _copy_repository(self._repo, self._folder)
            for kiosk, mailbox in self._kiosks.items():
                with self._relay.round(kiosk.name).noting_failure(STICK):
                    mailbox.folder.mkdir(parents=True, exist_ok=True)
                    self._relay.fill(kiosk, mailbox, ALWAYS_BACKED_UP_BYTES)

    def _empty(self, name: str, new_kiosks: Sequence[Member]) -> None:
        office, mailbox = self._relay.office, Mailbox.on(self._folder, name)
        if name not in office.roster.current and any(m.name == name for m in office.roster.members):
            mailbox.remove(*files.FOR_KIOSK)
            raise FleetError(f"it was revoked, so nothing is taken from {mailbox.folder}")
        kiosk = self._relay.kiosk(name)
        try:
            reader = self._relay.issuer(kiosk, mailbox)
        except FleetError as error:
            if kiosk not in new_kiosks:
                raise FleetError(f"{error}; if the stick is yours, give --for {name}") from None
            reader = office
        self._relay.empty(kiosk, mailbox, reader)
        self._kiosks[kiosk] = mailbox


def _remove_repository(stick: Path) -> None:
    """Delete only files that are named as a repository's: the folder may be no stick at all."""
    for path in [*stick.glob("metadata/*"), *stick.glob("targets/**/*")]:
        if REPOSITORY_FILE.fullmatch(path.name):
            path.unlink()


def _copy_repository(repo: Path, stick: Path) -> None:
    with taking_turns(repo):
        # The timestamp goes last, so that a stick that is pulled early is seen to be incomplete.
        for path in sorted(served_files(repo), key=lambda path: path.name == "timestamp.json"):
            copy = stick / path.relative_to(repo)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with private_draft(copy) as draft:
                shutil.copyfile(path, draft)
