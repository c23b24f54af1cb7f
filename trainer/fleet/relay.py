"""Head office's half of a round trip: empty a kiosk's mailbox, and fill it again.

Head office merges every kiosk's changes into a store of its own, and sends each kiosk what that
one lacks. It keeps no pack.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import DamagedRecord, FleetError
from edge.fleet import mailbox as files
from edge.fleet.causes import OFFICE_DISK, cause_of
from edge.fleet.field_report import FieldReport
from edge.fleet.local_member import LocalMember
from edge.fleet.mailbox import BackupLabel, Mailbox, Ticket
from edge.fleet.notes import read_note, write_note
from edge.fleet.transfer import Imported, export_changes, import_pack
from edge.policy.timekeeping import DAY_S
from edge.store.clock import iso_time
from edge.store.identities import identity_line
from edge.store.roster import HEAD_OFFICE, Member, Roster
from edge.store.sealing import SealedTable
from firmware_bridge import PenproofError
from trainer.fleet.alerts import MEND
from trainer.fleet.backups import Backups
from trainer.fleet.history import KioskHistory, with_report
from trainer.fleet.orders import Orders

# A store up to this size is backed up on every stick: a slow one writes it in about a minute.
ALWAYS_BACKED_UP_BYTES = 256 << 20
# A larger one is backed up weekly. Its customers are at head office anyway; its log is not.
BACKUP_EVERY_DAYS = 7


@dataclass
class Round:
    """What has passed between head office and one kiosk in this run."""

    taken: int = 0
    sent: int = 0
    reported: bool = False
    backed_up: bool = False
    conflicts: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    kiosk_problems: tuple[str, ...] = ()  # as its newest report has them

    @contextmanager
    def noting_failure(self, written: str = OFFICE_DISK) -> Iterator[None]:
        try:
            yield
        except (PenproofError, OSError) as error:
            self.problems.append(cause_of(error, written))


class Relay:
    def __init__(
        self,
        office: LocalMember,
        earlier_keys: Sequence[Ed25519PrivateKey],
        repository_version: int,
        actor: str,
    ) -> None:
        self._earlier = [_as_it_was(office, key) for key in earlier_keys]
        self.office, self.store = office, office.store
        self.orders, self.backups = Orders(self.store), Backups(self.store)
        self.kiosks = office.roster.kiosks
        self.rounds: dict[str, Round] = {}
        self._repository_version, self._actor = repository_version, actor
        database, sealer = self.store.database, self.store.sealer
        self._histories = SealedTable(database, sealer, "kiosk history", KioskHistory)
        self._read_histories: dict[Member, KioskHistory | None] = {}

    def kiosk(self, name: str) -> Member:
        """Return a kiosk by name. Raises FleetError unless it is a current one."""
        if name == HEAD_OFFICE:
            raise FleetError(f"{name} is not a kiosk")
        return self.office.roster.named(name)

    def round(self, name: str) -> Round:
        return self.rounds.setdefault(name, Round())

    def history(self, kiosk: Member) -> KioskHistory | None:
        """Return what a kiosk has reported. It is large and often asked for, so it is read once."""
        if kiosk not in self._read_histories:
            self._read_histories[kiosk] = None
            with suppress(DamagedRecord):  # the next report brings it all again
                self._read_histories[kiosk] = self._histories.get(kiosk.id)
        return self._read_histories[kiosk]

    def incarnation(self, kiosk: Member) -> str | None:
        return history.latest.incarnation if (history := self.history(kiosk)) else None

    def issuer(self, kiosk: Member, mailbox: Mailbox) -> LocalMember:
        """Return head office with the key that signed a mailbox's ticket, and opens its files.

        Raises FleetError if the ticket is not head office's for this kiosk.
        """
        for earlier in self._earlier:  # the key may have been rotated while the stick was away
            with suppress(FleetError):
                mailbox.ticket(earlier, kiosk)
                return earlier
        mailbox.ticket(self.office, kiosk)
        return self.office

    def empty(self, kiosk: Member, mailbox: Mailbox, reader: LocalMember) -> None:
        """Take and delete what a kiosk has left. A file that is refused stays where it is."""
        for earlier in mailbox.those_set_aside():
            self._take_files(kiosk, earlier, reader)
            try:
                earlier.folder.rmdir()
            except OSError:
                advice = f"{earlier.folder} was not all taken: try again, or delete it"
                self.round(kiosk.name).problems.append(advice)
        self._take_files(kiosk, mailbox, reader)

    def fill(self, kiosk: Member, mailbox: Mailbox, backup_up_to_bytes: int) -> None:
        """Leave a ticket and a pack for a kiosk. Raises FleetError, StoreError or OSError."""
        self.require_newest_repository()
        history, incarnation = self.history(kiosk), self.incarnation(kiosk)
        awaited = self.orders.awaiting(kiosk, incarnation, files.ORDERS_IN_A_TICKET)
        ticket = Ticket(
            kiosk.id,
            history.heads if history else (),
            {order.id: order.digest for order in awaited},
            None if self._backup_is_due(kiosk) else backup_up_to_bytes,
        )
        write_note(mailbox / files.TICKET, ticket, self.office.key, kiosk, self.office.member)
        mailbox.remove(files.INBOX)
        sent = export_changes(self.office, mailbox / files.INBOX, kiosk.name, actor=self._actor)
        self.round(kiosk.name).sent += sent.customers + sent.erasures
        if names := ", ".join(sent.damaged):
            self.round(kiosk.name).problems.append(f"damaged here, and not sent: {names}; {MEND}")

    def take_pack(self, path: Path, reader: LocalMember, sender: str | None = None) -> Imported:
        """Merge a kiosk's pack. Raises FleetError, having changed nothing, if it is refused."""
        imported = import_pack(
            reader, path, actor=self._actor, only_from=sender, on_record=self.orders.register
        )
        self.round(imported.sender).taken += imported.changed
        self.round(imported.sender).conflicts += imported.named.get("conflict", [])
        return imported

    def require_newest_repository(self) -> None:
        """An older copy of the roster may still hold a kiosk that has been revoked."""
        for kiosk in self.kiosks:
            history = self.history(kiosk)
            if history and history.latest.repository_version > self._repository_version:
                raise FleetError(
                    f"{kiosk.name} has seen version {history.latest.repository_version} of the"
                    f" repository, and this copy is version {self._repository_version}: use the"
                    " newest copy, or repeat the changes that it lacks and `renew` it past that"
                )

    def _take_files(self, kiosk: Member, mailbox: Mailbox, reader: LocalMember) -> None:
        takers: dict[str, Callable[[Member, Mailbox, LocalMember], None]] = {
            files.OUTBOX: self._take_outbox,
            files.REPORT: self._take_report,
            files.BACKUP_LABEL: self._take_backup,
        }
        for name, take in takers.items():
            with self.round(kiosk.name).noting_failure():
                if mailbox.holds(name):
                    take(kiosk, mailbox, reader)
                    mailbox.remove(name)
        with self.round(kiosk.name).noting_failure():
            if not mailbox.holds(files.BACKUP_LABEL):  # it was taken, or was never finished
                mailbox.remove(files.BACKUP)
            mailbox.remove_drafts()

    def _take_outbox(self, kiosk: Member, mailbox: Mailbox, reader: LocalMember) -> None:
        self.take_pack(mailbox / files.OUTBOX, reader, kiosk.name)

    def _take_report(self, kiosk: Member, mailbox: Mailbox, reader: LocalMember) -> None:
        report = read_note(mailbox / files.REPORT, FieldReport, reader, kiosk.name)
        with self.store.transaction():
            self.orders.take_confirmations(
                kiosk, report.incarnation, report.confirmations, self.office.roster
            )
            history = with_report(self.history(kiosk), report, iso_time(self.store.clock.now()))
            self._histories.put(history, kiosk.id)
        self._read_histories[kiosk] = history
        self.round(kiosk.name).reported = True
        self.round(kiosk.name).kiosk_problems = history.latest.problems

    def _take_backup(self, kiosk: Member, mailbox: Mailbox, reader: LocalMember) -> None:
        label = read_note(mailbox / files.BACKUP_LABEL, BackupLabel, reader, kiosk.name)
        if mailbox.holds(files.BACKUP):
            self.backups.take(kiosk, mailbox / files.BACKUP, label)
            self.round(kiosk.name).backed_up = True

    def _backup_is_due(self, kiosk: Member) -> bool:
        since = self.store.clock.now() - BACKUP_EVERY_DAYS * DAY_S
        return not any(each.received > since for each in self.backups.of(kiosk))


def _as_it_was(office: LocalMember, key: Ed25519PrivateKey) -> LocalMember:
    """Head office under an earlier key, only to read. Kiosks that are revoked stay so."""
    member = Member(HEAD_OFFICE, identity_line(key.public_key()))
    kiosks = (each for each in office.roster.members if each.name != HEAD_OFFICE)
    return LocalMember(office.store, key, Roster((member, *kiosks)))
