"""How far each erasure order has got."""

import math
from collections.abc import Iterable

from edge.fleet.notes import SignedNote
from edge.store.roster import HEAD_OFFICE, Member
from trainer.fleet.orders import Order
from trainer.fleet.overview import OrderOverview
from trainer.fleet.relay import Relay


def order_overviews(relay: Relay, orders: Iterable[Order]) -> list[OrderOverview]:
    kiosks = [(kiosk, relay.orders.confirmed(kiosk, life)) for kiosk, life in _holders(relay)]
    backups = [
        (backup, relay.orders.confirmed(backup.kiosk, backup.label.incarnation))
        for backup in relay.backups.all()
    ]
    reports = {kiosk.name: h.latest for kiosk in relay.kiosks if (h := relay.history(kiosk))}
    overviews = []
    for order in orders:
        overview = OrderOverview(order.id, order.time)
        for kiosk, confirmed in kiosks:
            unconfirmed = overview.revoked if kiosk.revoked else overview.outstanding
            (overview.confirmed if order.id in confirmed else unconfirmed).append(kiosk.name)
        overview.held.extend(name for name in reports if order.id in reports[name].held_orders)
        for backup, confirmed in backups:
            if backup.label.audit_head.sequence < confirmed.get(order.id, math.inf):
                overview.backups.append(backup.file)
        overviews.append(overview)
    return overviews


def signed_confirmations(relay: Relay, order: Order) -> dict[str, SignedNote]:
    """Return the proofs of an order, by the name of the kiosk that signed each."""
    return {
        kiosk.name: proof
        for kiosk, incarnation in _holders(relay)
        if (proof := relay.orders.proof(order, kiosk, incarnation))
    }


def _holders(relay: Relay) -> list[tuple[Member, str | None]]:
    """Every kiosk that has ever been in the roster, with its present incarnation."""
    members = relay.office.roster.members
    return [(each, relay.incarnation(each)) for each in members if each.name != HEAD_OFFICE]
