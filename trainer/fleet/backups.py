"""The kiosks' backups at head office. Each opens only with its own kiosk's recovery code.

A backup holds the ink of whoever was erased after it was made, so only the newest is kept.
"""

import shutil
from pathlib import Path

from msgspec import Struct

from edge.errors import FleetError
from edge.fleet.mailbox import BackupLabel
from edge.store.files import file_digest, make_private_folder, private_draft
from edge.store.roster import Member
from edge.store.sealing import SealedTable
from edge.store.store import Store


class KeptBackup(Struct, frozen=True):
    file: str
    kiosk: Member
    label: BackupLabel
    received: float


class Backups:
    def __init__(self, store: Store) -> None:
        self.folder = store.state / "backups"
        self._store = store
        self._table = SealedTable(store.database, store.sealer, "kiosk backup", KeptBackup)

    def all(self) -> list[KeptBackup]:
        """Return those whose files have not been deleted by hand, oldest first."""
        kept = (each for each in self._table.values() if (self.folder / each.file).exists())
        return sorted(kept, key=lambda each: each.received)

    def of(self, kiosk: Member) -> list[KeptBackup]:
        return [each for each in self.all() if each.kiosk.identity == kiosk.identity]

    def take(self, kiosk: Member, path: Path, label: BackupLabel) -> None:
        """Keep a backup, unless it is late. Raises FleetError if it does not match its label."""
        name, held = f"{kiosk.name}-{label.incarnation}.backup", self.of(kiosk)
        same_life = (each.label.audit_head for each in held if each.file == name)
        if any(head.sequence > label.audit_head.sequence for head in same_life):
            return
        make_private_folder(self.folder)
        for draft in self.folder.glob(f".{name}.*"):
            draft.unlink()
        with private_draft(self.folder / name) as draft:
            if path.stat().st_size == label.size:
                shutil.copyfile(path, draft)
            if file_digest(draft) != label.sha256:
                raise FleetError("the backup is cut short or altered")
        self._table.put(KeptBackup(name, kiosk, label, self._store.clock.now()), name)
        for old in held:
            # One with a longer log than a restored kiosk has may be the last copy of that log.
            if old.file != name and old.label.audit_head.entries <= label.audit_head.entries:
                (self.folder / old.file).unlink()
                self._table.delete(old.file)
