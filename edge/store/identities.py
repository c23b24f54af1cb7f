"""One Ed25519 key signs a member's packs and receipts, and opens the packs sent to it.

It is written as OpenSSH writes it, which is also a form that age encrypts to.
"""

from pathlib import Path

import pyrage
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_ssh_public_key,
)

from edge.errors import FleetError


def identity_line(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def parse_identity(line: str) -> Ed25519PublicKey:
    """Read an identity's line. Raises FleetError if it is not an Ed25519 key."""
    try:
        key = load_ssh_public_key(line.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise FleetError(
            "an identity is the `ssh-ed25519 ...` line that `penproof identity` prints"
        )
    return key


def age_identity(key: Ed25519PrivateKey) -> pyrage.ssh.Identity:
    """Return the form of a key in which it opens what age has encrypted to its identity."""
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    return pyrage.ssh.Identity.from_buffer(secret)


def given_identity(argument: str) -> Ed25519PublicKey:
    """Read an identity from a command's argument, which is the line itself or a file with it."""
    if argument.startswith("ssh-ed25519 "):
        return parse_identity(argument)
    return parse_identity(Path(argument).read_text(encoding="utf-8-sig", errors="replace"))
