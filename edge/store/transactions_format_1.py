"""The steps that give a first-release log its index of transactions, a batch at a time."""

from contextlib import suppress
from typing import TYPE_CHECKING

from edge.errors import DamagedRecord
from edge.policy.transactions import final_entry
from edge.store.sealing import SealedTable

if TYPE_CHECKING:
    from edge.store.store import Store

BATCH = 2000


def index_transactions(store: "Store") -> str | None:
    reached = SealedTable(store.database, store.sealer, "transactions indexed up to", int)
    query = "SELECT sequence FROM audit WHERE sequence > ? AND +pseudonym ORDER BY sequence LIMIT ?"
    batch = [sequence for (sequence,) in store.database.rows(query, reached.get() or 0, BATCH)]
    for sequence in batch:
        with suppress(DamagedRecord):
            if (entry := store.audit.entry(sequence)) and entry.transaction:
                store.audit.index_transaction(entry.transaction, sequence)
    if not batch:
        reached.delete()
        return None
    reached.put(batch[-1])
    return f"indexing transactions, at audit entry {batch[-1]:,}"


def close_decided_referrals(store: "Store") -> None:
    """The first release could leave a referral open after its transaction was decided."""
    for (number,) in list(store.database.rows("SELECT number FROM referrals")):
        with suppress(DamagedRecord):
            entry = store.audit.entry(number)
            entries = (
                store.audit.of_transaction(entry.transaction) if entry and entry.transaction else []
            )
            if entry and entry.customer and final_entry(entries, entry.customer):
                store.database.run("DELETE FROM referrals WHERE number = ?", number)
