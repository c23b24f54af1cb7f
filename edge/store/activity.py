"""When each customer last enrolled or signed, here or at a branch whose news has come here."""

from contextlib import suppress

from msgspec import Struct

from edge.errors import DamagedRecord
from edge.store.clock import Clock
from edge.store.customers import Customers, Merged
from edge.store.database import Database
from edge.store.sealing import SealedTable, Sealer
from edge.store.vaults import Vault


class LastActive(Struct, frozen=True, array_like=True):
    elapsed_s: float = 0.0  # with no note, they count from when this store began to keep time
    time: float | None = None


class Activity:
    def __init__(
        self, database: Database, sealer: Sealer, customers: Customers, clock: Clock
    ) -> None:
        self._customers = customers
        self._clock = clock
        self._heard = SealedTable(database, sealer, "last news of the fleet", float)

    def note(self, merged: Merged) -> None:
        """Every signature leaves a trace in the record, and traces travel between branches."""
        before, after = merged.before.record, merged.after
        if after.id and (after.spent, after.enrolment_ids) != (before.spent, before.enrolment_ids):
            vault = self._customers.vault(after.digest)
            assert vault
            vault.write("active", LastActive(self._clock.elapsed_s(), self._clock.now()))

    def last(self, vault: Vault) -> LastActive:
        """Raises DamagedRecord, since a guess could have somebody erased."""
        return vault.read("active", LastActive) or LastActive()

    def note_news(self) -> None:
        """Say that a pack has just been taken."""
        self._heard.put(self._clock.elapsed_s())

    def last_news_s(self) -> float | None:
        """Return the clock's elapsed time at the last pack, or None if there has been none."""
        with suppress(DamagedRecord):
            return self._heard.get()
        return None
