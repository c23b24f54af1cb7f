"""A kiosk's half of a round trip: take what head office has left, and leave what it wants.

Each file is written whole or not at all, and nothing counts as delivered until it is acknowledged.
So a stick may be pulled at any moment, and a step that fails does not stop those after it.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from edge.errors import FleetError
from edge.fleet import mailbox as files
from edge.fleet.causes import KIOSK_DISK, STICK, cause_of
from edge.fleet.field_report import field_report
from edge.fleet.local_member import LocalMember
from edge.fleet.mailbox import BackupLabel, Mailbox, Ticket
from edge.fleet.notes import Note, write_note
from edge.fleet.transfer import Imported, UnusableRecord, export_changes, import_pack
from edge.store.backup import back_up
from edge.store.files import file_digest
from edge.store.roster import HEAD_OFFICE
from edge.store.sync_status import Step
from firmware_bridge import PenproofError

FAILED: dict[Step, str] = {
    "update": "the update was not taken",
    "import": "head office's pack was not taken",
    "export": "the changes were not left",
    "backup": "no backup was left",
    "finish": "the exchange failed",
}


@dataclass
class Exchange:
    """One exchange and how it has gone. `announce` is told of each step as it begins."""

    actor: str
    announce: Callable[[Step], None] = lambda step: None
    medium: str = STICK  # what the mailbox lies on
    problems: tuple[str, ...] = ()  # the kiosk's, beyond those that `status` finds
    updated: bool = False
    imported: Imported | None = None
    sent: int | None = None
    backed_up: bool = False
    found_damage: bool = False  # by the backup, which reads all of the store
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def step(self, step: Step) -> Iterator[None]:
        self.announce(step)
        with self.noting_failure(step):
            yield

    @contextmanager
    def noting_failure(self, step: Step = "finish") -> Iterator[None]:
        try:
            yield
        except UnusableRecord:  # its words name a customer, and these reach the screen
            self.failures.append(f"{FAILED[step]}: it holds a record that cannot be used")
        except (PenproofError, OSError) as error:
            written = KIOSK_DISK if step in ("update", "import") else self.medium
            self.failures.append(f"{FAILED[step]}: {cause_of(error, written)}")

    def use(self, kiosk: LocalMember, mailbox: Mailbox) -> None:
        """Do the exchange. Raises FleetError, having written nothing, without a valid ticket."""
        ticket = mailbox.ticket(kiosk, kiosk.member)
        mailbox.remove_drafts()
        if (life := kiosk.store.recovery.incarnation()).restore_entry:
            # What it left here before the restore may be the only copy of what it has lost.
            mailbox.set_aside(life.id)
        with self.step("import"):
            if mailbox.holds(files.INBOX):
                inbox = mailbox / files.INBOX
                self.imported = import_pack(kiosk, inbox, actor=self.actor, only_from=HEAD_OFFICE)
                mailbox.remove(files.INBOX)
        with self.step("export"):
            outbox = mailbox / files.OUTBOX
            sent = export_changes(kiosk, outbox, HEAD_OFFICE, actor=self.actor, overwrite=True)
            self.sent = sent.customers + sent.erasures
        kiosk.store.audit.append("exchanged", actor=self.actor, detail=HEAD_OFFICE)
        self._leave_report(kiosk, mailbox, ticket)

        # It goes last because it takes longest, and so that it holds the head that was reported.
        limit = ticket.backup_up_to_bytes
        if limit is None or kiosk.store.database.path.stat().st_size <= limit:
            with self.step("backup"):
                self._leave_backup(kiosk, mailbox)
            if not self.backed_up or self.found_damage:
                with self.noting_failure():
                    self._leave_report(kiosk, mailbox, ticket)

    def _leave_report(self, kiosk: LocalMember, mailbox: Mailbox, ticket: Ticket) -> None:
        report = field_report(kiosk.store, ticket, (*self.problems, *self.failures))
        _leave(kiosk, mailbox / files.REPORT, report)

    def _leave_backup(self, kiosk: LocalMember, mailbox: Mailbox) -> None:
        store, path = kiosk.store, mailbox / files.BACKUP
        mailbox.remove(files.BACKUP_LABEL, files.BACKUP)
        if shutil.disk_usage(mailbox.folder).free < store.database.path.stat().st_size:
            raise FleetError(f"{self.medium} is full")
        incarnation, head = store.recovery.incarnation().id, store.audit.head()
        damage = back_up(store, path, actor=self.actor).damage
        store.customers.note_damage(*damage.customers)
        self.problems += tuple(damage.problems)
        self.found_damage = any(damage)
        label = BackupLabel(incarnation, head, path.stat().st_size, file_digest(path))
        _leave(kiosk, mailbox / files.BACKUP_LABEL, label)
        self.backed_up = True


def _leave(kiosk: LocalMember, path: Path, note: Note) -> None:
    write_note(path, note, kiosk.key, kiosk.roster.named(HEAD_OFFICE))
