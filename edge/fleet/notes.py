"""Small signed statements between members: a ticket, a field report, a confirmation."""

from typing import ClassVar, TypeVar

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import FleetError
from edge.fleet.identity import identity_line, parse_identity
from edge.fleet.release import Member, Roster
from edge.store.documents import Document, decode, encode


class Note(Document, frozen=True):
    """A statement to be signed. `KIND` is signed with it, so one kind never passes for another."""

    KIND: ClassVar[str]


class SignedNote(Document, frozen=True):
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
