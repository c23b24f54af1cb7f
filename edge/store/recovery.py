"""A kiosk that was restored knows that it is behind, until a pack or an operator says otherwise."""

import secrets
from contextlib import suppress

from msgspec import Struct, field
from msgspec.structs import replace

from edge.errors import Conflict, DamagedRecord
from edge.store.audit import AuditLog
from edge.store.clock import Clock
from edge.store.database import Database
from edge.store.sealing import SealedTable, Sealer

# Nobody knows how many entries were lost, so the log goes on from a number that they cannot have
# reached: one taken from the time, which also keeps two restores of one backup apart.
NUMBERS_A_SECOND = 10_000
LEAST_SKIP = 10_000_000
RANDOM_SKIP = 10**11  # for when the clock is of no use


class Incarnation(Struct, frozen=True):
    """One unbroken life of a store. Its change numbers mean nothing in another."""

    id: str = field(default_factory=lambda: secrets.token_hex(8))
    behind: bool = False
    restore_entry: int = 0  # in the audit log
    restored_at: float | None = None  # None if the clock then showed a time before the backup's


class Recovery:
    def __init__(self, database: Database, sealer: Sealer, audit: AuditLog, clock: Clock) -> None:
        self._database = database
        self._table = SealedTable(database, sealer, "incarnation", Incarnation)
        self._audit = audit
        self._clock = clock

    def start(self) -> None:
        self._table.put(Incarnation())

    def incarnation(self) -> Incarnation:
        with suppress(DamagedRecord):
            if incarnation := self._table.get():
                return incarnation
        return Incarnation("damaged", behind=True)

    @property
    def behind(self) -> bool:
        return self.incarnation().behind

    def fall_behind(self, *, actor: str, detail: str) -> None:
        """Begin a new incarnation, which knows that it has lost whatever came after its head."""
        with self._database.transaction():
            saved_at = self._clock.saved_time()  # first: with none saved, it is the present
            now, head = self._clock.now(), self._audit.head()
            skip = int(now * NUMBERS_A_SECOND) - head.sequence
            if skip < LEAST_SKIP or now < saved_at:
                skip = LEAST_SKIP + secrets.randbelow(RANDOM_SKIP)
            # Any of them may have been settled since.
            self._database.run("DELETE FROM referrals")
            detail = f"{detail}; whatever followed entry {head.sequence} is lost"
            entry = self._audit.append("restored", actor=actor, detail=detail, skip=skip)
            restored_at = now if now >= saved_at else None
            self._table.put(
                Incarnation(behind=True, restore_entry=entry.sequence, restored_at=restored_at)
            )

    def catch_up(self, *, actor: str, detail: str = "stated that nothing is missing") -> None:
        """Allow automatic accepts again. Raises Conflict if the kiosk is not behind."""
        with self._database.transaction():
            if not (incarnation := self.incarnation()).behind:
                raise Conflict("this kiosk is not behind")
            whole = incarnation.restore_entry > 0
            self._table.put(replace(incarnation, behind=False) if whole else Incarnation())
            self._audit.append("caught-up", actor=actor, detail=detail)
