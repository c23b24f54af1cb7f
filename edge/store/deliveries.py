"""Where each customer's record has been sent, from one audit entry for each pack."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from edge.policy.names import customer_digest
from edge.store.audit import Entry
from edge.store.sealing import SealedTable
from edge.store.store import Store


class Delivery(NamedTuple):
    receiver: str
    time: str
    sequence: int  # of the pack's audit entry


class _SentPack(Struct, frozen=True):
    time: str
    receivers: tuple[str, ...]
    # None if it left the receivers with every customer, as a pack of changes does too.
    pseudonyms: frozenset[int] | None


def note_pack(
    store: Store, entry: Entry, receivers: Iterable[str], ids: Sequence[str] | None
) -> None:
    """Remember whom the pack of this audit entry went to, and its customers if it had only some."""
    pseudonyms = None
    if ids is not None:
        vaults = (store.customers.vault(customer_digest(each)) for each in ids)
        pseudonyms = frozenset(vault.pseudonym for vault in vaults if vault)
    _table(store).put(_SentPack(entry.time, tuple(receivers), pseudonyms), f"{entry.sequence:020}")


def sent_to(store: Store, customer_id: str) -> list[Delivery]:
    """Return, for each member, the first pack that would have left it holding this customer.

    Head office passes a customer on to every other kiosk, which this kiosk cannot see.
    """
    vault = store.customers.vault(customer_digest(customer_id))
    if vault is None:
        return []
    first_entry = next(store.audit.entries(pseudonym=vault.pseudonym), None)
    arrived = first_entry.sequence if first_entry else 0
    table, first = _table(store), dict[str, Delivery]()
    for name in table.names():
        pack = table.get(name) if int(name) > arrived else None
        if pack and (pack.pseudonyms is None or vault.pseudonym in pack.pseudonyms):
            for receiver in pack.receivers:
                first.setdefault(receiver, Delivery(receiver, pack.time, int(name)))
    return list(first.values())


def _table(store: Store) -> SealedTable[_SentPack]:
    return SealedTable(store.database, store.sealer, "sent pack", _SentPack)
