"""The files that head office and one kiosk leave for each other, on a stick or sent over SSH.

A stick holds the repository at its top, and a mailbox for each kiosk in kiosks/NAME. Whoever has
taken a pack deletes it, since it holds ink.
"""

import os
import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated

from msgspec import Meta

from edge.errors import FleetError
from edge.fleet.local_member import LocalMember
from edge.fleet.notes import Note, read_note
from edge.store.audit import Head
from edge.store.files import spare_bytes
from edge.store.roster import HEAD_OFFICE, Member

KIOSKS_FOLDER = "kiosks"
TICKET, INBOX = "ticket", "to-kiosk.pack"
OUTBOX, REPORT, BACKUP, BACKUP_LABEL = "to-office.pack", "report", "backup", "backup-label"
FOR_KIOSK = (TICKET, INBOX)
FOR_OFFICE = (OUTBOX, REPORT, BACKUP, BACKUP_LABEL)
SET_ASIDE = "before-"

# The rest are asked for in the next ticket.
ORDERS_IN_A_TICKET = 2000
LEAST_FREE_BYTES = 1 << 20


class Ticket(Note, frozen=True):
    """Head office's leave for one kiosk to write into a mailbox, with what it wants to know."""

    KIND = "ticket"

    kiosk: str
    audit_heads: tuple[Head, ...]
    # Erasure orders that await this kiosk's confirmation, each with its customer's digest.
    orders: Annotated[dict[str, bytes], Meta(max_length=ORDERS_IN_A_TICKET)]
    # A larger store leaves no backup this time. None asks for one at any size.
    backup_up_to_bytes: int | None


class BackupLabel(Note, frozen=True):
    """What lets head office, which cannot open a backup, know that it has arrived whole."""

    KIND = "backup label"

    incarnation: Annotated[str, Meta(pattern=r"\A\w{1,32}\Z")]
    audit_head: Head
    size: int
    sha256: str


@dataclass(frozen=True)
class Mailbox:
    folder: Path

    @classmethod
    def on(cls, stick: Path, name: str) -> "Mailbox":
        """Return a kiosk's mailbox on a stick. Raises FleetError if it leads off the stick."""
        folder = stick / KIOSKS_FOLDER / name
        if folder.is_symlink() or folder.parent.is_symlink():
            raise FleetError(f"{folder} is a link, and not a folder on the stick")
        return cls(folder)

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def holds(self, name: str) -> bool:
        # Only plain files: opening a pipe would wait for ever.
        return (self / name).is_file()

    def ticket(self, reader: LocalMember, kiosk: Member) -> Ticket:
        """Return the ticket. Raises FleetError unless head office signed it for this kiosk."""
        if not self.holds(TICKET):
            raise FleetError(f"head office did not prepare this stick for {kiosk.name}")
        ticket = read_note(self / TICKET, Ticket, reader, HEAD_OFFICE)
        if ticket.kiosk != kiosk.id:
            raise FleetError("the ticket is for another kiosk")
        return ticket

    def remove(self, *names: str) -> None:
        for name in names:
            (self / name).unlink(missing_ok=True)

    def remove_drafts(self) -> None:
        """Delete what was half written when the stick was last pulled out."""
        for name in (*FOR_KIOSK, *FOR_OFFICE):
            for draft in self.folder.glob(f".{name}.*"):
                draft.unlink()

    def set_aside(self, incarnation: str) -> None:
        """Move what head office has not collected to a folder within, once in an incarnation."""
        aside = Mailbox(self / f"{SET_ASIDE}{incarnation}")
        for name in FOR_OFFICE:
            if self.holds(name) and not aside.holds(name):
                aside.folder.mkdir(exist_ok=True)
                (self / name).rename(aside / name)

    def those_set_aside(self) -> list["Mailbox"]:
        folders = sorted(self.folder.glob(f"{SET_ASIDE}*"))
        return [Mailbox(each) for each in folders if each.is_dir() and not each.is_symlink()]

    def zip_into(self, stream: IO[bytes], names: Iterable[str]) -> None:
        with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
            for name in filter(self.holds, names):
                archive.write(self / name, name)

    def unzip_from(self, archive: zipfile.ZipFile, names: Iterable[str]) -> None:
        """Take the named files. Raises FleetError if they are damaged or would fill the disk."""
        wanted = [archive.getinfo(name) for name in names if name in archive.namelist()]
        if any(member.compress_type != zipfile.ZIP_STORED for member in wanted):
            raise FleetError("what came over SSH is not an exchange")
        if sum(member.file_size for member in wanted) > spare_bytes(self.folder):
            raise FleetError("what came over SSH is too large for the room on the disk")
        try:
            archive.extractall(self.folder, wanted)
        except zipfile.BadZipFile as error:
            raise FleetError("what came over SSH is damaged or cut short") from error


def require_writable(folder: Path) -> None:
    """Raise FleetError for a read-only stick. Finding that out writes nothing."""
    if not os.access(folder, os.W_OK):
        raise FleetError("the stick is read-only: check its write switch, or use another")


def require_room(folder: Path) -> None:
    """Raise FleetError for a full stick."""
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        raise FleetError("the stick is full: delete other files from it, or use a larger one")
