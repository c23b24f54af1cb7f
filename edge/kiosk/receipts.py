"""Receipts: an audit entry's facts, signed by the kiosk, as a compact JWS (RFC 7515, RFC 8037).

PyJWT is imported where it is used: it would add a fifth to the start-up of every command.
"""

import re
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Struct

from edge.errors import BadRequest
from edge.store.audit import Entry
from edge.store.keys import Identity

FORMAT = 1  # a new claim leaves it as it is, since readers pass over claims they do not know
ALGORITHM = "EdDSA"
MAX_FILE_BYTES = 65_536

_COMPACT = re.compile(rb"\beyJ[\w-]+\.[\w-]+\.[\w-]+")


class Receipt(Struct, frozen=True, omit_defaults=True):
    """A claim with a default is left out where it has that value, as in the first release."""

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
    time_trusted: bool | None = None
    summary_sha256: str | None = None
    document_sha256: str | None = None
    ink_sha256: str | None = None
    device: str | None = None
    operating_point: str | None = None
    threshold: float | None = None
    reason: str | None = None
    consent_sha256: str | None = None
    held: tuple[str, ...] | None = None  # after an erasure: the transactions that a hold keeps


class _Origin(Struct):
    """What every format of receipt states."""

    format: int
    kiosk: str


def issue_receipt(entry: Entry, identity: Identity, held: tuple[str, ...] | None = None) -> str:
    """Sign an entry's facts. An entry always gives the same receipt, so none is stored."""
    import jwt

    facts = msgspec.structs.asdict(entry)
    facts |= {"format": FORMAT, "kiosk": identity.id, "audit_head": entry.hash, "held": held}
    claims = msgspec.json.encode(msgspec.convert(facts, Receipt))
    header = {"kid": identity.id, "typ": None}
    return jwt.api_jws.encode(claims, jwt.Key.load(identity.signing_key, ALGORITHM), headers=header)


def find_receipt(path: Path) -> str:
    """Return the receipt in a file, alone or inside the JSON that it came in, unchecked."""
    with path.open("rb") as file:
        found = _COMPACT.search(file.read(MAX_FILE_BYTES))
    if not found:
        raise BadRequest(f"{path} holds no receipt")
    return found[0].decode()


def claimed_kiosk(receipt: str) -> str:
    """Return the ID of the kiosk that a receipt says it is from, so that its key can be found."""
    return _origin(_payload(receipt, None)).kiosk


def read_receipt(path: Path, public_key: Ed25519PublicKey) -> Receipt:
    """Check the receipt in a file. Raises BadRequest if there is none, or it does not hold."""
    return check_receipt(find_receipt(path), public_key)


def check_receipt(receipt: str, public_key: Ed25519PublicKey) -> Receipt:
    """Return what a receipt states. Raises BadRequest unless `public_key` signed it."""
    payload = _payload(receipt, public_key)
    if (version := _origin(payload).format) > FORMAT:
        raise BadRequest(f"the receipt has format {version}; this Penproof reads format {FORMAT}")
    return msgspec.json.decode(payload, type=Receipt)


def _payload(receipt: str, public_key: Ed25519PublicKey | None) -> bytes:
    import jwt

    key = jwt.Key.load(public_key, ALGORITHM) if public_key is not None else ""
    try:
        payload: bytes = jwt.api_jws.decode(
            receipt.strip(), key, [ALGORITHM], {"verify_signature": public_key is not None}
        )
    except jwt.InvalidSignatureError:
        raise BadRequest("the receipt was altered, or another kiosk signed it") from None
    except jwt.InvalidTokenError:
        raise BadRequest("this is not a receipt, or it was altered or cut short") from None
    return payload


def _origin(payload: bytes) -> _Origin:
    try:
        return msgspec.json.decode(payload, type=_Origin)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise BadRequest("this is not a receipt, or it was altered") from None
