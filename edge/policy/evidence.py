"""What is kept of an attempt, so that somebody else can judge it again."""

import hashlib

import msgspec
import numpy as np
from msgspec import Struct

from firmware_bridge import Signature


class KeptAttempt(Struct, frozen=True, kw_only=True):
    """One scored attempt. Its audit entry holds the hash of this record, which fixes all of it.

    Ink and a per-writer model are parts, named here by their hashes, so that the references are
    stored once for all the attempts that met them.
    """

    salt: bytes  # so that the hash in the log gives nothing away once this record is gone
    summary: str | None
    score: float
    reasons: tuple[str, ...]
    ink: bytes
    references: tuple[bytes, ...]  # of the enrolment
    updates: tuple[bytes, ...]  # which joined them later
    personal: bytes | None
    enrolled: str  # when
    enrolled_at_kiosk: str

    @property
    def parts(self) -> set[bytes]:
        return {self.ink, *self.references, *self.updates, *filter(None, [self.personal])}


class Hold(Struct, frozen=True):
    """A legal hold: one transaction's evidence is kept through expiry and erasure."""

    customer: str
    transaction: str
    reason: str
    actor: str
    time: str


class Case(Struct, frozen=True, kw_only=True):
    """All that a kiosk holds about one customer's transaction."""

    customer: str
    transaction: str
    receipts: tuple[str, ...]  # of each attempt and ruling, oldest first
    attempts: dict[int, bytes]  # encoded KeptAttempts, by their audit entries' numbers
    parts: dict[bytes, bytes]  # by their hashes
    links: tuple[bytes, ...]  # the audit log as stored, from the first receipt's entry to the last
    hold: Hold | None = None

    def __repr__(self) -> str:
        return "<Case>"


def decode_attempt(encoded: bytes) -> KeptAttempt:
    return msgspec.msgpack.decode(encoded, type=KeptAttempt)


def part_name(part: bytes) -> bytes:
    return hashlib.sha256(part).digest()


def ink_digest(signature: Signature) -> str:
    """Return the SHA-256 by which a receipt names ink, whatever form that is stored in.

    It covers t, x, y, pressure and tilt where present, and then the index of each stroke's first
    sample, all as little-endian 64-bit floats.
    """
    arrays = (signature.t, signature.x, signature.y, signature.pressure, signature.tilt)
    digest = hashlib.sha256()
    for values in (*arrays, signature.stroke_starts):
        if values is not None:
            digest.update(np.asarray(values, "<f8").tobytes())
    return digest.hexdigest()
