"""Make a signed repository for updates, and its keys.

Give REPO/root.json to `penproof trust` on each kiosk.
"""

import argparse
import os

from trainer.commands._office import (
    PASSPHRASE_VARIABLE,
    add_office_arguments,
    head_office,
    report_contents,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_office_arguments(parser)
    parser.add_argument(
        "--passphrase",
        action="store_true",
        help=f"ask for a passphrase to protect the keys (or set {PASSPHRASE_VARIABLE})",
    )


def run(args: argparse.Namespace) -> int:
    protected = args.passphrase or bool(os.environ.get(PASSPHRASE_VARIABLE))
    return report_contents(args, head_office(args, new_passphrase=True).init(protected=protected))
