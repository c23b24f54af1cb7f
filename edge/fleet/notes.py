"""Small signed statements between members: a ticket, a field report, a confirmation."""

from pathlib import Path
from typing import ClassVar, TypeVar

import pyrage
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import FleetError
from edge.fleet.local_member import LocalMember
from edge.store.documents import VersionedFile, decode, encode
from edge.store.files import write_private
from edge.store.identities import age_identity, identity_line, parse_identity
from edge.store.roster import Member, Roster

# Twice a report with all the days and confirmations that it may hold.
MAX_NOTE_BYTES = 4 << 20


class Note(VersionedFile, frozen=True):
    """A statement to be signed. `KIND` is signed with it, so one kind never passes for another."""

    KIND: ClassVar[str]


class SignedNote(VersionedFile, frozen=True):
    signer: str
    text: str
    signature: bytes


N = TypeVar("N", bound=Note)


def sign_note(note: Note, key: Ed25519PrivateKey) -> SignedNote:
    text = encode(note).decode()
    return SignedNote(identity_line(key.public_key()), text, key.sign(_message(type(note), text)))


def check_note(signed: SignedNote, kind: type[N], roster: Roster) -> tuple[Member, N]:
    """Return a note with its signer. Raises FleetError unless a current member signed it."""
    member = roster.admitted(signed.signer, f"the signer of the {kind.KIND}")
    try:
        parse_identity(member.identity).verify(signed.signature, _message(kind, signed.text))
    except InvalidSignature:
        raise FleetError(f"the {kind.KIND} was altered, or {member.name} did not sign it") from None
    return member, decode(signed.text.encode(), kind, f"the {kind.KIND}")


def _message(kind: type[Note], text: str) -> bytes:
    return f"penproof {kind.KIND}\n{text}".encode()


def write_note(path: Path, note: Note, key: Ed25519PrivateKey, *readers: Member) -> None:
    """Sign a note and write it so that only `readers` can open it."""
    recipients = [pyrage.ssh.Recipient.from_str(reader.identity) for reader in readers]
    write_private(path, pyrage.encrypt(encode(sign_note(note, key)), recipients))


def read_note(path: Path, kind: type[N], reader: LocalMember, signer: str) -> N:
    """Open and check a note. Raises FleetError unless the member named `signer` made it."""
    with path.open("rb") as file:
        sealed = file.read(MAX_NOTE_BYTES + 1)
    if len(sealed) > MAX_NOTE_BYTES:
        raise FleetError(f"the {kind.KIND} is too large: over {MAX_NOTE_BYTES >> 20} MiB")
    try:
        opened = pyrage.decrypt(sealed, [age_identity(reader.key)])
    except (pyrage.DecryptError, OSError) as error:
        raise FleetError(f"the {kind.KIND} is cut short, altered, or for somebody else") from error
    member, note = check_note(decode(opened, SignedNote, f"the {kind.KIND}"), kind, reader.roster)
    if member.name != signer:
        raise FleetError(f"the {kind.KIND} was signed by {member.name}, and not by {signer}")
    return note
