"""Receipts: an audit entry's facts, signed by the kiosk, as a compact JWS (RFC 7515, RFC 8037)."""

import base64
import re
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Struct

from edge.errors import BadRequest
from edge.store.audit import Entry
from edge.store.keys import Identity

FORMAT = 1
MAX_FILE_BYTES = 65_536

_COMPACT = re.compile(rb"\beyJ[\w-]+\.[\w-]+\.[\w-]+")


class Receipt(Struct, frozen=True):
    format: int
    kiosk: str
    sequence: int
    audit_head: str
    time: str
    event: str
    actor: str
    customer: str | None
    transaction: str | None
    decision: str | None
    bundle: str | None
    source: str | None


class _Versioned(Struct):
    format: int


def issue_receipt(entry: Entry, identity: Identity) -> str:
    """Ed25519 is deterministic, so an entry always gives the same receipt and none is stored."""
    facts = msgspec.structs.asdict(entry)
    facts |= {"format": FORMAT, "kiosk": identity.id, "audit_head": entry.hash}
    header = {"alg": "EdDSA", "kid": identity.id}
    parts = (header, msgspec.convert(facts, Receipt))
    signed = b".".join(_encode(msgspec.json.encode(part)) for part in parts)
    return b".".join([signed, _encode(identity.signing_key.sign(signed))]).decode()


def read_receipt(path: Path, public_key: Ed25519PublicKey) -> Receipt:
    """Check the receipt in a file, alone or inside the JSON that it came in."""
    with path.open("rb") as file:
        found = _COMPACT.search(file.read(MAX_FILE_BYTES))
    if not found:
        raise BadRequest(f"{path} holds no receipt")
    return check_receipt(found[0].decode(), public_key)


def check_receipt(text: str, public_key: Ed25519PublicKey) -> Receipt:
    try:
        header, payload, signature = text.strip().encode("ascii").split(b".")
        public_key.verify(_decode(signature), header + b"." + payload)
    except ValueError:
        raise BadRequest("this is not a receipt, or only part of one") from None
    except InvalidSignature:
        raise BadRequest("the receipt was altered, or another kiosk signed it") from None
    version = msgspec.json.decode(_decode(payload), type=_Versioned).format
    if version > FORMAT:
        raise BadRequest(f"the receipt has format {version}; this Penproof reads format {FORMAT}")
    return msgspec.json.decode(_decode(payload), type=Receipt)


def _encode(raw: bytes) -> bytes:
    return base64.urlsafe_b64encode(raw).rstrip(b"=")


def _decode(text: bytes) -> bytes:
    raw = base64.urlsafe_b64decode(text + b"==")
    if _encode(raw) != text:  # one receipt, one spelling
        raise InvalidSignature
    return raw
