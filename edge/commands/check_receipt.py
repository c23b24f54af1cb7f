"""Check a receipt's signature and print what it states. This needs no kiosk and no network."""

import argparse
from pathlib import Path

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from edge.cli import add_json_option, report
from edge.errors import BadRequest
from edge.kiosk.receipts import read_receipt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("receipt", type=Path, metavar="FILE", help="a receipt, or JSON with one")
    parser.add_argument(
        "--key",
        required=True,
        help="the line that `penproof identity` printed on the kiosk, or a file that holds it",
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    report(args, msgspec.to_builtins(read_receipt(args.receipt, _public_key(args.key))))
    return 0


def _public_key(given: str) -> Ed25519PublicKey:
    line = given.encode() if given.startswith("ssh-") else Path(given).read_bytes()
    try:
        key = load_ssh_public_key(line.strip())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise BadRequest("--key is not a kiosk's identity, which begins with ssh-ed25519")
    return key
