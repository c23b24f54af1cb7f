"""What a kiosk keeps about a customer. These values also travel between kiosks."""

import hashlib
import unicodedata
import zlib
from typing import Literal

import numpy as np
from msgspec import Struct

from edge.errors import BadRequest
from firmware_bridge.signature import Signature

MAX_NAME_CHARACTERS = 128

# "file" is one named on the command line; "upload" is one sent over HTTP.
Source = Literal["tablet", "file", "browser", "upload"]
Decision = Literal["enrolled", "accept", "refer", "reject", "locked"]


class Stamp(Struct, frozen=True, order=True):
    """When and where a customer was enrolled or erased.

    A kiosk may have no clock, so the order rests on two counts for one customer ID: its erasures,
    and then its enrolments and erasures together.
    """

    erasures: int
    generation: int
    at: float
    kiosk: str


class Ink(Struct, frozen=True):
    """A signature, packed without loss."""

    columns: bytes
    stroke_starts: tuple[int, ...]
    unit: Literal["mm", "device"]
    has_pressure: bool
    has_tilt: bool
    surface: tuple[float, float] | None

    def __repr__(self) -> str:
        return "<Ink>"

    @classmethod
    def of(cls, signature: Signature) -> "Ink":
        pressure, tilt = signature.pressure, signature.tilt
        channels = [signature.t, signature.x, signature.y, pressure, tilt]
        columns = np.column_stack([channel for channel in channels if channel is not None]).T
        return cls(
            zlib.compress(columns.astype("<f8").tobytes(), level=1),
            tuple(signature.stroke_starts.tolist()),
            signature.unit,
            pressure is not None,
            tilt is not None,
            signature.surface,
        )

    def signature(self) -> Signature:
        count = 3 + self.has_pressure + 2 * self.has_tilt
        columns = np.frombuffer(zlib.decompress(self.columns), "<f8").reshape(count, -1)
        return Signature(
            t=columns[0],
            x=columns[1],
            y=columns[2],
            stroke_starts=np.array(self.stroke_starts),
            unit=self.unit,
            pressure=columns[3] if self.has_pressure else None,
            tilt=columns[-2:].T if self.has_tilt else None,
            surface=self.surface,
        )


class PersonalModel(Struct, frozen=True):
    """A model of one writer, which only the bundle with this digest can use."""

    bundle: str
    model: bytes


class Customer(Struct, frozen=True):
    id: str
    stamp: Stamp
    references: tuple[Ink, ...]
    updates: tuple[Ink, ...] = ()
    personal: PersonalModel | None = None
    source: str = "file"

    def signatures(self) -> list[Signature]:
        return [ink.signature() for ink in (*self.references, *self.updates)]


class Erasure(Struct, frozen=True):
    """What stays of an erased customer, so that no backup or pack can bring them back."""

    digest: bytes
    stamp: Stamp


def customer_digest(customer_id: str) -> bytes:
    """Name a customer alike on every kiosk, without spelling out the ID."""
    name = checked_name(customer_id, "a customer ID")
    return hashlib.sha256(f"penproof customer {name}".encode()).digest()


def checked_name(name: str, what: str) -> str:
    """Refuse a name that could pass for another on a screen or in a log."""
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise BadRequest(f"{what} must have 1 to {MAX_NAME_CHARACTERS} characters")
    if not name.isprintable() or name != name.strip():
        raise BadRequest(f"{what} must be printable, with no space at either end")
    if not name.strip("."):  # a URL could not name it
        raise BadRequest(f"{what} must hold more than dots")
    return unicodedata.normalize("NFC", name)
