"""A pack: customers' records, signed by their sender and encrypted to their receivers.

It is a zip archive of age files. Numbered ones hold the records, under a key of this pack alone.
Each is signed on its own, so a pack of any size is written and read in little memory, and no ink
touches a disk in the clear. The others hold that key, one file for each receiver: age could list
them all in one header, but the time to read such a header grows with the square of their number.
"""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

import pyrage
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct, msgpack
from msgspec.structs import replace

from edge.errors import FleetError
from edge.policy.acknowledgements import Cover
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store.documents import VersionedFile, decode, encode
from edge.store.files import private_draft
from edge.store.identities import age_identity, identity_line, parse_identity
from edge.store.records_format_1 import OldCustomer, OldErasure
from edge.store.roster import Member, Roster

HEADER = "pack.json"
PART_BYTES = 2 << 20
MAX_PART_BYTES = 32 << 20
FORMAT = 2


class Preface(Struct, frozen=True):
    """What a pack says of itself. Every part repeats it under the sender's signature."""

    made: float = 0.0  # by the sender's clock
    complete: bool = False  # it holds all that its sender knows, and the sender is not behind
    cover: Cover | None = None  # if it holds only changes


class Part(Struct, frozen=True):
    pack: str  # the public half of the pack's key
    number: int
    last: bool
    receivers: tuple[str, ...]  # signed, so that a receiver cannot pass the pack on as the sender
    records: tuple[Record, ...] = ()
    preface: Preface = Preface()


class _PartOfFormat1(Struct, frozen=True):
    customers: tuple[OldCustomer, ...]
    erasures: tuple[OldErasure, ...]


class _Envelope(Struct, frozen=True):
    sender: str
    signature: bytes
    part: bytes


def write_pack(
    path: Path,
    records: Iterable[Record],
    key: Ed25519PrivateKey,
    roster: Roster,
    to: Sequence[str] = (),
    preface: Preface | None = None,
    *,
    overwrite: bool = False,
) -> list[Member]:
    """Write a pack for the members named in `to`, or for all the others, and return them."""
    sender = roster.admitted(identity_line(key.public_key()), "this kiosk")
    others = [name for name in roster.current if name != sender.name]
    members = [roster.named(name) for name in dict.fromkeys(to or others)]
    if not members:
        raise FleetError("the roster holds nobody to send a pack to")
    if path.exists() and not overwrite:
        raise FleetError(f"{path} exists already")
    receivers = tuple(member.identity for member in members)
    pack_key = pyrage.x25519.Identity.generate()
    pack = pack_key.to_public()
    with private_draft(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo is dated 1980. A clock at 1970 would be out of a zip's range.
        archive.writestr(zipfile.ZipInfo(HEADER), encode(VersionedFile(format=FORMAT)))
        for receiver in receivers:
            sealed = pyrage.encrypt(
                str(pack_key).encode(), [pyrage.ssh.Recipient.from_str(receiver)]
            )
            archive.writestr(zipfile.ZipInfo(_key_name(receiver)), sealed)
        for number, (batch, last) in enumerate(_batches(records)):
            place = str(pack), number, last, receivers
            part = msgpack.encode(Part(*place, tuple(batch), preface or Preface()))
            envelope = _Envelope(sender.identity, key.sign(_signed_as(FORMAT) + part), part)
            sealed = pyrage.encrypt(msgpack.encode(envelope), [pack])
            if len(sealed) > MAX_PART_BYTES:
                raise FleetError(f"a customer is too large: over {MAX_PART_BYTES >> 20} MiB")
            archive.writestr(zipfile.ZipInfo(f"{number}.age"), sealed)
    return members


def read_pack(path: Path, key: Ed25519PrivateKey, roster: Roster) -> Iterator[tuple[Member, Part]]:
    """Yield each part with its sender. Only reaching the end proves that the pack is whole.

    Raises FleetError for a pack that is damaged, altered, too new or not from and to a member.
    """
    erasures = None
    for sender, part, old in _parts(path, key, roster):
        if old:
            if erasures is None:  # they come last, and say what each enrolment had seen
                parts = (each for *_, each in _parts(path, key, roster) if each)
                erasures = {e.digest: e.record() for each in parts for e in each.erasures}
            part = replace(part, records=_converted(old, erasures))
        yield sender, part


def _converted(part: _PartOfFormat1, erasures: dict[bytes, Record]) -> tuple[Record, ...]:
    try:
        customers = [c.record(erasures.get(customer_digest(c.id))) for c in part.customers]
    except ValueError as error:
        raise FleetError(f"the pack holds unusable ink: {error}") from error
    return (*customers, *(erasure.record() for erasure in part.erasures))


def _parts(
    path: Path, key: Ed25519PrivateKey, roster: Roster
) -> Iterator[tuple[Member, Part, _PartOfFormat1 | None]]:
    receiver = roster.admitted(identity_line(key.public_key()), "this kiosk")
    try:
        with zipfile.ZipFile(path) as archive:
            version = decode(_read(archive, HEADER), VersionedFile, str(path), FORMAT).format
            if _key_name(receiver.identity) not in archive.namelist():
                raise FleetError(f"{path} is not addressed to {receiver.name}")
            sealed_key = _read(archive, _key_name(receiver.identity))
            opened = pyrage.decrypt(sealed_key, [age_identity(key)])
            pack_key = pyrage.x25519.Identity.from_str(opened.decode())
            first = None
            for number in count():
                opened = pyrage.decrypt(_read(archive, f"{number}.age"), [pack_key])
                envelope = msgpack.decode(opened, type=_Envelope)
                sender = _signer(envelope, version, roster)
                part = msgpack.decode(envelope.part, type=Part)
                first = first or sender
                if (sender, part.pack, part.number) != (first, str(pack_key.to_public()), number):
                    raise FleetError(f"{path} was put together from parts of other packs")
                if receiver.identity not in part.receivers:
                    raise FleetError(f"{sender.name} did not address {path} to {receiver.name}")
                old = msgpack.decode(envelope.part, type=_PartOfFormat1) if version == 1 else None
                yield sender, part, old
                if part.last:
                    return
    except (pyrage.DecryptError, pyrage.IdentityError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise FleetError(f"{path} was altered, or cannot be read") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError) as error:
        raise FleetError(f"{path} is damaged, half copied or not a pack") from error


def _key_name(identity: str) -> str:
    return f"key-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.age"


def _signed_as(version: int) -> bytes:
    """The same key signs receipts, and one must never pass for the other."""
    return f"penproof pack {version}\n".encode()


def _signer(envelope: _Envelope, version: int, roster: Roster) -> Member:
    sender = roster.admitted(envelope.sender, "the pack's sender")
    signed = _signed_as(version) + envelope.part
    try:
        parse_identity(sender.identity).verify(envelope.signature, signed)
    except InvalidSignature:
        raise FleetError(f"the pack claims to be from {sender.name}, who did not sign it") from None
    return sender


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as file:
        data = file.read(MAX_PART_BYTES + 1)
    if len(data) > MAX_PART_BYTES:
        raise FleetError(f"a part of the pack is too large: over {MAX_PART_BYTES >> 20} MiB")
    return data


def _batches(records: Iterable[Record]) -> Iterator[tuple[list[Record], bool]]:
    """Runs of about PART_BYTES, each with whether it is the last."""
    batch: list[Record] = []
    size = 0
    for record in records:
        if size >= PART_BYTES:
            yield batch, False
            batch, size = [], 0
        batch.append(record)
        size += len(msgpack.encode(record))
    yield batch, True
