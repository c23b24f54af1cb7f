"""The store's one secret, where it lives, and the kiosk's identity that derives from it."""

import base64
import hashlib
import hmac
import os
import secrets
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import StoreError
from edge.store.settings import Settings

KEY_FILE = "store.key"
KEY_BYTES = 32
CHECK_BYTES = 3


@dataclass(frozen=True)
class StoreKey:
    secret: bytes = field(repr=False, default_factory=lambda: secrets.token_bytes(KEY_BYTES))

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, f"penproof {purpose}".encode(), "sha256")

    @property
    def code(self) -> str:
        """The key as text that survives paper: the key file's content and the recovery code."""
        return grouped(self.secret + self.derive("check")[:CHECK_BYTES])

    @classmethod
    def from_code(cls, code: str, origin: str) -> "StoreKey":
        letters = "".join(filter(str.isalnum, code))
        try:
            raw = base64.b32decode(letters, casefold=True, map01="I")
        except ValueError:
            raw = b""
        key = cls(raw[:KEY_BYTES])
        if raw[KEY_BYTES:] != key.derive("check")[:CHECK_BYTES]:
            raise StoreError(f"{origin} is not a store key: it is mistyped or damaged")
        return key


def grouped(secret: bytes) -> str:
    """Write a secret so that a person can copy it."""
    return "-".join(textwrap.wrap(base64.b32encode(secret).decode(), 4))


@dataclass(frozen=True)
class KeyLocation:
    path: Path
    place: str
    chosen: bool


def locate_key(state: Path, settings: Settings) -> KeyLocation:
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and (Path(credentials) / KEY_FILE).exists():
        return KeyLocation(Path(credentials) / KEY_FILE, "systemd credential", chosen=True)
    path = state / (settings.key_file or KEY_FILE)
    if path.resolve().is_relative_to(state.resolve()):
        place = "state folder"
    else:
        place = "same disk" if _disk(path) == _disk(state) else "other disk"
    return KeyLocation(path, place, chosen=settings.key_file is not None)


def _disk(path: Path) -> object:
    """What tells one disk from another. Two partitions of one SD card are one disk."""
    path = path.resolve()
    device = next(folder for folder in (path, *path.parents) if folder.exists()).stat().st_dev
    if os.name == "posix":
        block = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
        if block.exists():
            return block.parent if (block / "partition").exists() else block
    return device


def read_key(path: Path) -> StoreKey:
    try:
        return StoreKey.from_code(path.read_text("ascii", errors="ignore"), str(path))
    except FileNotFoundError:
        raise StoreError(
            f"the store's key is missing from {path}: "
            "attach its medium, or run `penproof key recover` with the recovery code"
        ) from None


class Identity:
    """The key by which a kiosk signs receipts and packs, and receives packs."""

    def __init__(self, key: StoreKey) -> None:
        self.signing_key = Ed25519PrivateKey.from_private_bytes(key.derive("signing"))
        self.public_key = self.signing_key.public_key().public_bytes_raw()
        self.id = kiosk_id(self.public_key)

    def public_line(self) -> str:
        """The public key as OpenSSH writes it."""
        from cryptography.hazmat.primitives import serialization  # slow, and `verify` needs none

        form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        return self.signing_key.public_key().public_bytes(*form).decode()


def kiosk_id(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:16]
