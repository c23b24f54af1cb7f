"""Answer a customer's access request: what is held, each decision, who looked, where it went."""

import argparse
from pathlib import Path

import msgspec

from edge.cli import report
from edge.commands import _customer
from edge.commands._state import operator
from edge.kiosk.access_report import as_text, held_ink, make_access_report
from edge.kiosk.kiosk import Kiosk
from edge.store.files import make_private_folder, write_private
from firmware_bridge.files.inkml import write_inkml


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _customer.add_arguments(parser)
    parser.add_argument(
        "--ink",
        metavar="DIR",
        type=Path,
        help="also write the customer's signatures there, as InkML that is not encrypted",
    )


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        kiosk.remove_expired()
        made = make_access_report(kiosk, args.id, actor=operator())
        if args.ink:
            make_private_folder(args.ink)
            for name, signature in held_ink(kiosk, args.id, actor=operator()):
                write_private(args.ink / f"{name}.inkml", write_inkml(signature), replace=False)
    report(args, msgspec.to_builtins(made), as_text(made))
    return 0
