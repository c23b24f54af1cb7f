"""Erasure orders, and each kiosk's signed confirmation of them."""

from collections.abc import Iterable

from msgspec import Struct

from edge.errors import FleetError
from edge.fleet.field_report import ErasureConfirmation
from edge.fleet.notes import SignedNote, check_note
from edge.policy.acts import order_erasure
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store.clock import iso_time
from edge.store.roster import Member, Roster
from edge.store.sealing import SealedTable
from edge.store.store import Store


class Order(Struct, frozen=True):
    """It names its customer by digest alone, since the ID is erased with them."""

    id: str
    digest: bytes
    time: str


class Orders:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = SealedTable(store.database, store.sealer, "erasure order", Order)

    def give(self, customer_id: str, *, actor: str) -> bool:
        """Erase a customer here and order it everywhere. Say whether they were held here."""
        store = self._store
        with store.transaction():
            held = store.customers.read(customer_digest(customer_id))
            after = store.merge(
                order_erasure(held.to_supersede(), store.origin()), actor=actor
            ).after
            self.register(after)
            (order,) = after.orders - held.record.orders
            store.audit.append("erasure-ordered", actor=actor, detail=f"order {order}")
        store.require_wiped()
        return held.enrolled

    def register(self, record: Record) -> None:
        """Note a record's orders. A head office that was restored learns its own from kiosks."""
        times = {erasure.id: erasure.at for erasure in record.erasures}
        for order in record.orders:
            if not self._table.get(order):
                time = iso_time(times.get(order, self._store.clock.now()))
                self._table.put(Order(order, record.digest, time), order)

    def all(self) -> list[Order]:
        return sorted(self._table.values(), key=lambda order: order.time)

    def of(self, customer_id: str) -> list[Order]:
        ids = self._store.customers.read(customer_digest(customer_id)).record.orders
        return sorted(filter(None, map(self._table.get, ids)), key=lambda order: order.time)

    def awaiting(self, kiosk: Member, incarnation: str | None, limit: int) -> list[Order]:
        ids = sorted(set(self._table.names()).difference(self.confirmed(kiosk, incarnation)))
        return list(filter(None, map(self._table.get, ids[:limit])))

    def confirmed(self, kiosk: Member, incarnation: str | None) -> dict[str, int]:
        """Return the orders that a kiosk has confirmed, each with its audit log's head then."""
        names = (name.rpartition(" ") for name in self._proofs(kiosk, incarnation).names())
        return {order: int(sequence) for order, _, sequence in names}

    def proof(self, order: Order, kiosk: Member, incarnation: str | None) -> SignedNote | None:
        sequence = self.confirmed(kiosk, incarnation).get(order.id)
        return self._proofs(kiosk, incarnation).get(f"{order.id} {sequence}")

    def take_confirmations(
        self, kiosk: Member, incarnation: str, notes: Iterable[SignedNote], roster: Roster
    ) -> None:
        """Keep each order's first confirmation. Raises FleetError unless `kiosk` signed them."""
        known, proofs = self.confirmed(kiosk, incarnation), self._proofs(kiosk, incarnation)
        for signed in notes:
            signer, confirmation = check_note(signed, ErasureConfirmation, roster)
            if (signer, confirmation.incarnation) != (kiosk, incarnation):
                raise FleetError("the report holds a confirmation that is not its own")
            if confirmation.order not in known:
                proofs.put(signed, f"{confirmation.order} {confirmation.audit_sequence}")

    def _proofs(self, kiosk: Member, incarnation: str | None) -> SealedTable[SignedNote]:
        """A restore may bring a customer back, so each incarnation confirms for itself."""
        topic = f"confirmed by {kiosk.id} in {incarnation}"
        return SealedTable(self._store.database, self._store.sealer, topic, SignedNote)
