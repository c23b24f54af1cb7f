"""The file that takes a transaction's evidence off a kiosk: signed, and then encrypted by age.

It carries the bundles that judged its attempts, so it can be checked after any later release.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import pyrage
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from edge.errors import BadRequest, Conflict, EvidenceError
from edge.kiosk.cases import gather_case
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.receipts import check_receipt
from edge.policy.evidence import Case
from edge.store.identities import age_identity
from edge.store.keys import Identity
from edge.store.roster import HEAD_OFFICE, current_members

FORMAT = 1
MAX_FILE_BYTES = 256 << 20  # four of the largest bundles; a usual file has about one megabyte
# The same key signs receipts and packs, and one must never pass for another.
SIGNED_AS = b"penproof evidence 1\n"


class ExportedCase(Struct, frozen=True, kw_only=True):
    case: Case
    bundles: dict[str, dict[str, bytes]]  # each one's files, by its digest
    exported: str  # when
    exported_by: str

    def __repr__(self) -> str:
        return "<ExportedCase>"


class _Format(Struct):
    format: int


class _Signed(_Format):
    public_key: bytes
    signature: bytes
    content: bytes


def export_case(
    kiosk: Kiosk, customer_id: str, transaction: str, *, actor: str, recipient: str | None = None
) -> bytes:
    """Return the content of a transaction's evidence file, and log who took it and for whom.

    It is for `recipient`, or else for the one in the settings, or else for head office. Raises
    NotFound if there is no such evidence, and Conflict if there is nobody to encrypt it to.
    """
    store = kiosk.store
    case = gather_case(store, customer_id, transaction)
    receiver, recipient = _receiver(kiosk, recipient)
    public_key = store.identity.signing_key.public_key()
    receipts = (check_receipt(receipt, public_key) for receipt in case.receipts)
    digests = {r.bundle for r in receipts if r.bundle and r.sequence in case.attempts}
    bundles = {digest: store.evidence_folder.bundle_files(digest) for digest in digests}
    with store.transaction():
        entry = store.audit.append(
            "evidence-exported",
            actor=actor,
            customer=case.customer,
            transaction=case.transaction,
            detail=f"to {receiver}",
        )
        exported = ExportedCase(case=case, bundles=bundles, exported=entry.time, exported_by=actor)
        return seal_case(exported, store.identity, recipient)


def seal_case(exported: ExportedCase, identity: Identity, recipient: str) -> bytes:
    """Sign a case and encrypt it. Raises BadRequest if `recipient` is no public key."""
    try:
        key = pyrage.ssh.Recipient.from_str(recipient)
    except pyrage.RecipientError:
        key = None
    if key is None or not recipient.startswith("ssh-ed25519 "):
        raise BadRequest("the recipient is not a public key that begins with ssh-ed25519")
    content = msgspec.msgpack.encode(exported)
    signature = identity.signing_key.sign(SIGNED_AS + content)
    signed = _Signed(FORMAT, identity.public_key, signature, content)
    sealed: bytes = pyrage.encrypt(msgspec.msgpack.encode(signed), [key])
    return sealed


def open_case(
    path: Path, keys: Sequence[Ed25519PrivateKey]
) -> tuple[ExportedCase, Ed25519PublicKey]:
    """Return what a file holds and the key that signed it. Whose key that is, is not checked.

    Raises EvidenceError if none of `keys` opens it, or if it was altered.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise EvidenceError(f"{path} is too large for evidence: over {MAX_FILE_BYTES >> 20} MiB")
    sealed = path.read_bytes()
    try:
        opened = pyrage.decrypt(sealed, [*map(age_identity, keys)])
    except (pyrage.DecryptError, OSError):
        raise EvidenceError(
            f"{path} does not open: it was altered or cut short, is for another key, "
            "or is not evidence"
        ) from None
    try:
        if (found := msgspec.msgpack.decode(opened, type=_Format).format) != FORMAT:
            raise EvidenceError(f"{path} has format {found}; this Penproof reads format {FORMAT}")
        signed = msgspec.msgpack.decode(opened, type=_Signed)
        signer = Ed25519PublicKey.from_public_bytes(signed.public_key)
        signer.verify(signed.signature, SIGNED_AS + signed.content)
        return msgspec.msgpack.decode(signed.content, type=ExportedCase), signer
    except InvalidSignature:
        raise EvidenceError(f"{path} was altered after the kiosk signed it") from None
    except (ValueError, RecursionError):
        raise EvidenceError(f"{path} was altered, or is not evidence") from None


def _receiver(kiosk: Kiosk, recipient: str | None) -> tuple[str, str]:
    """Return a name for the log, and the key."""
    if named := recipient or kiosk.settings.evidence.recipient:
        line = " ".join(named.split()[:2])  # without the comment that ssh-keygen adds
        return line, line
    if office := current_members(kiosk.state).get(HEAD_OFFICE):
        return HEAD_OFFICE, office.identity
    raise Conflict(
        "this kiosk has no head office to encrypt evidence to: "
        "set evidence.recipient, or give `penproof evidence` a key with --to"
    )
