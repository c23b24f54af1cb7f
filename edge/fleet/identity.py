"""One Ed25519 key signs a member's packs and receipts, and opens the packs sent to it.

It is written as OpenSSH writes it, which is also a form that age encrypts to.
"""

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_ssh_public_key

from edge.errors import FleetError


def identity_line(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def parse_identity(line: str) -> Ed25519PublicKey:
    try:
        key = load_ssh_public_key(line.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise FleetError(
            "an identity is the `ssh-ed25519 ...` line that `penproof identity` prints"
        )
    return key
