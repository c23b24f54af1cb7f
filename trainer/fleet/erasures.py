"""How far each erasure order has got."""

from collections.abc import Iterable

from edge.fleet.notes import SignedNote
from edge.store.roster import HEAD_OFFICE, Member
from trainer.fleet.orders import Order
from trainer.fleet.overview import OrderOverview
from trainer.fleet.relay import Relay


def order_overviews(relay: Relay, orders: Iterable[Order]) -> list[OrderOverview]:
    kiosks, backups = _holders(relay), relay.backups.all()
    overviews = []
    for order in orders:
        overview = OrderOverview(order.id, order.time)
        for kiosk, incarnation in kiosks:
            if relay.orders.confirmation(order, kiosk, incarnation):
                overview.confirmed.append(kiosk.name)
            else:
                (overview.revoked if kiosk.revoked else overview.outstanding).append(kiosk.name)
        for backup in backups:
            label = backup.label
            done = relay.orders.confirmation(order, backup.kiosk, label.incarnation)
            if done is None or label.audit_head.sequence < done.confirmation.audit_sequence:
                overview.backups.append(backup.file)
        overviews.append(overview)
    return overviews


def signed_confirmations(relay: Relay, order: Order) -> dict[str, SignedNote]:
    """Return the proofs of an order, by the name of the kiosk that signed each."""
    return {
        kiosk.name: confirmed.signed
        for kiosk, incarnation in _holders(relay)
        if (confirmed := relay.orders.confirmation(order, kiosk, incarnation))
    }


def _holders(relay: Relay) -> list[tuple[Member, str | None]]:
    """Every kiosk that has ever been in the roster, with its present incarnation."""
    members = relay.office.roster.members
    return [(each, relay.incarnation(each)) for each in members if each.name != HEAD_OFFICE]
