"""Show which kiosks have confirmed an erasure order, and which are outstanding.

Without an ID it lists the orders that are still open. With one, the JSON holds each kiosk's signed
confirmation.
"""

import argparse

import msgspec

from edge.cli import add_json_option, report
from edge.errors import FleetError
from trainer.commands._relay import add_relay_arguments, open_relay
from trainer.fleet.erasures import order_overviews, signed_confirmations
from trainer.fleet.overview import OrderOverview


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_relay_arguments(parser)
    parser.add_argument("--customer", metavar="ID", help="show this customer's orders")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with open_relay(args) as relay:
        if args.customer is None:
            shown = [each for each in order_overviews(relay, relay.orders.all()) if each.is_open]
            facts = msgspec.to_builtins(shown)
        elif orders := relay.orders.of(args.customer):
            shown = order_overviews(relay, orders)
            facts = [
                msgspec.to_builtins(overview)
                | {"confirmations": msgspec.to_builtins(signed_confirmations(relay, order))}
                for order, overview in zip(orders, shown, strict=True)
            ]
        else:
            raise FleetError(f"no erasure of {args.customer} has been ordered")
    report(args, {"orders": facts}, "\n".join(map(_in_words, shown)) or "no order is open")
    return 0


def _in_words(order: OrderOverview) -> str:
    lists = {
        "confirmed": order.confirmed,
        "outstanding": order.outstanding,
        "evidence kept by a legal hold at": order.held,
        "revoked before confirming": order.revoked,
        "still in these backups": order.backups,
    }
    lines = [f"  {title}: {', '.join(names)}" for title, names in lists.items() if names]
    return "\n".join([f"order {order.order} of {order.time[:10]}", *lines])
