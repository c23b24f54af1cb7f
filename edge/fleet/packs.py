"""A pack: customers and erasures, signed by their sender and encrypted to their receivers.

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
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from msgspec import Struct, msgpack

from edge.errors import FleetError
from edge.fleet.identity import identity_line, parse_identity
from edge.fleet.release import Member, Roster
from edge.policy.records import Customer, Erasure
from edge.store.documents import Document, decode, encode
from edge.store.files import private_draft

HEADER = "pack.json"
PART_BYTES = 2 << 20
MAX_PART_BYTES = 32 << 20
# The same key signs receipts, and one must never pass for the other.
SIGNED_AS = b"penproof pack 1\n"

Entry = Customer | Erasure


class Part(Struct, frozen=True):
    pack: str  # the public half of the pack's key
    number: int
    last: bool
    receivers: tuple[str, ...]  # signed, so that a receiver cannot pass the pack on as the sender
    customers: tuple[Customer, ...]
    erasures: tuple[Erasure, ...]

    @property
    def entries(self) -> list[Entry]:
        return [*self.erasures, *self.customers]


class _Envelope(Struct, frozen=True):
    sender: str
    signature: bytes
    part: bytes


def write_pack(
    path: Path,
    entries: Iterable[Entry],
    key: Ed25519PrivateKey,
    roster: Roster,
    to: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> list[Member]:
    """Write a pack for the members named in `to`, or for all the others, and return them."""
    sender = _member(roster, identity_line(key.public_key()), "this kiosk")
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
        archive.writestr(zipfile.ZipInfo(HEADER), encode(Document()))
        for receiver in receivers:
            sealed = pyrage.encrypt(
                str(pack_key).encode(), [pyrage.ssh.Recipient.from_str(receiver)]
            )
            archive.writestr(zipfile.ZipInfo(_key_name(receiver)), sealed)
        for number, (batch, last) in enumerate(_batches(entries)):
            customers = tuple(entry for entry in batch if isinstance(entry, Customer))
            erasures = tuple(entry for entry in batch if isinstance(entry, Erasure))
            part = msgpack.encode(Part(str(pack), number, last, receivers, customers, erasures))
            envelope = _Envelope(sender.identity, key.sign(SIGNED_AS + part), part)
            sealed = pyrage.encrypt(msgpack.encode(envelope), [pack])
            if len(sealed) > MAX_PART_BYTES:
                raise FleetError(f"a customer is too large: over {MAX_PART_BYTES >> 20} MiB")
            archive.writestr(zipfile.ZipInfo(f"{number}.age"), sealed)
    return members


def read_pack(path: Path, key: Ed25519PrivateKey, roster: Roster) -> Iterator[tuple[Member, Part]]:
    """Each part with its sender. Only reaching the end proves that the pack is whole."""
    receiver = _member(roster, identity_line(key.public_key()), "this kiosk")
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    try:
        with zipfile.ZipFile(path) as archive:
            decode(_read(archive, HEADER), Document, str(path))
            if _key_name(receiver.identity) not in archive.namelist():
                raise FleetError(f"{path} is not addressed to {receiver.name}")
            sealed_key = _read(archive, _key_name(receiver.identity))
            opened = pyrage.decrypt(sealed_key, [pyrage.ssh.Identity.from_buffer(secret)])
            pack_key = pyrage.x25519.Identity.from_str(opened.decode())
            first = None
            for number in count():
                opened = pyrage.decrypt(_read(archive, f"{number}.age"), [pack_key])
                sender, part = _verified(msgpack.decode(opened, type=_Envelope), roster)
                first = first or sender
                if (sender, part.pack, part.number) != (first, str(pack_key.to_public()), number):
                    raise FleetError(f"{path} was put together from parts of other packs")
                if receiver.identity not in part.receivers:
                    raise FleetError(f"{sender.name} did not address {path} to {receiver.name}")
                yield sender, part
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


def _verified(envelope: _Envelope, roster: Roster) -> tuple[Member, Part]:
    sender = _member(roster, envelope.sender, "the pack's sender")
    try:
        parse_identity(sender.identity).verify(envelope.signature, SIGNED_AS + envelope.part)
    except InvalidSignature:
        raise FleetError(f"the pack claims to be from {sender.name}, who did not sign it") from None
    return sender, msgpack.decode(envelope.part, type=Part)


def _member(roster: Roster, identity: str, who: str) -> Member:
    member = roster.identified(identity)
    if member is None:
        raise FleetError(f"{who} is not in the roster: head office adds it, and an update follows")
    if member.revoked:
        raise FleetError(f"{who}, {member.name}, was revoked")
    return member


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as file:
        data = file.read(MAX_PART_BYTES + 1)
    if len(data) > MAX_PART_BYTES:
        raise FleetError(f"a part of the pack is too large: over {MAX_PART_BYTES >> 20} MiB")
    return data


def _batches(entries: Iterable[Entry]) -> Iterator[tuple[list[Entry], bool]]:
    """Runs of about PART_BYTES, each with whether it is the last."""
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if size >= PART_BYTES:
            yield batch, False
            batch, size = [], 0
        batch.append(entry)
        size += len(msgpack.encode(entry))
    yield batch, True
