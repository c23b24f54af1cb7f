"""Check the audit log's chain, and export the log."""

import argparse
import csv
import json
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

from edge.commands._state import add_state_option
from edge.errors import DamagedRecord
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.receipts import read_receipt
from edge.spreadsheet import as_text
from edge.store.audit import Entry, Head
from edge.store.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--csv", action="store_true", help="print the entries as CSV")
    form.add_argument("--json", action="store_true", help="print the result and entries as JSON")
    parser.add_argument("--customer", metavar="ID", help="export only this customer's entries")
    parser.add_argument(
        "--receipt",
        type=Path,
        metavar="FILE",
        help="also check that the log holds this receipt's entry, which shows a rollback",
    )
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        head = kiosk.store.audit.check()
        if args.receipt:
            _check_against(kiosk.store, args.receipt)
        pseudonym = kiosk.vault(args.customer).pseudonym if args.customer else None
        logged = kiosk.store.audit.entries(pseudonym=pseudonym)
        entries = (entry for entry in logged if entry.sequence <= head.sequence)
        if args.csv:
            _print_csv(entries)
        elif args.json:
            _print_json(head, entries)
        else:
            whole = "unbroken, but a restore lost entries" if head.skipped else "intact"
            print(f"the audit log is {whole}: {head.entries} entries, head {head.hash}")
    return 0


def _check_against(store: Store, path: Path) -> None:
    receipt = read_receipt(path, store.identity.signing_key.public_key())
    entry = store.audit.entry(receipt.sequence)
    if entry is None or entry.hash != receipt.audit_head:
        raise DamagedRecord(
            f"the audit log lacks the receipt's entry {receipt.sequence}: "
            "the store was rolled back or restored after the receipt was issued"
        )


def _print_csv(entries: Iterable[Entry]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(Entry.__struct_fields__)
    writer.writerows(map(as_text, msgspec.structs.astuple(entry)) for entry in entries)


def _print_json(head: Head, entries: Iterable[Entry]) -> None:
    restored, top = json.dumps(head.skipped > 0), json.dumps(msgspec.to_builtins(head))
    # Entry by entry, since years of log need not fit in a kiosk's memory.
    print(f'{{"intact": true, "restored": {restored}, "head": {top}, "entries": [')
    for index, entry in enumerate(entries):
        print("," if index else " ", json.dumps(msgspec.to_builtins(entry)), sep="")
    print("]}")
