"""Head office's private keys: PEM files, which age encrypts if there is a passphrase."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pyrage
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from securesystemslib.signer import SSlibKey

from edge.errors import FleetError
from edge.store.files import make_private_folder, write_private
from edge.store.keys import StoreKey

STORE = "store"


def no_passphrase() -> str:
    raise FleetError("the keys are protected by a passphrase, and none was given")


def key_id(key: Ed25519PublicKey) -> str:
    return SSlibKey.from_crypto(key).keyid


class Keys:
    """A key's file is named by its job and its ID, so a new key never overwrites an old one."""

    def __init__(self, folder: Path, passphrase: Callable[[], str] = no_passphrase) -> None:
        self.folder = folder
        self._passphrase = cache(passphrase)
        self._loaded: dict[str, Ed25519PrivateKey] = {}

    @property
    def protected(self) -> bool:
        return any(self.folder.glob("*.pem.age"))

    def create(self, job: str, protected: bool) -> Ed25519PrivateKey:
        key = Ed25519PrivateKey.generate()
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        name = _file_name(job, key_id(key.public_key()))
        make_private_folder(self.folder)
        if protected:
            sealed = pyrage.passphrase.encrypt(pem, self._passphrase())
            write_private(self.folder / f"{name}.age", sealed)
        else:
            write_private(self.folder / name, pem)
        self._loaded[name] = key
        return key

    def load(self, job: str, identifier: str) -> Ed25519PrivateKey:
        name = _file_name(job, identifier)
        if name not in self._loaded:
            self._loaded[name] = self._read(name, job)
        if key_id(self._loaded[name].public_key()) != identifier:
            raise FleetError(f"{self.folder / name} is not the repository's {job} key")
        return self._loaded[name]

    def store_key(self, *, create: bool) -> StoreKey:
        """Return the key to head office's customers. Raises FleetError if it is missing."""
        if path := min(self.folder.glob(f"{STORE}-*.pem*"), default=None):
            key = self._read(path.name.removesuffix(".age"), STORE)
        elif create:
            key = self.create(STORE, self.protected)
        else:
            raise FleetError(f"{self.folder} does not hold the key to head office's customers")
        return StoreKey(key.private_bytes_raw())

    def _read(self, name: str, job: str) -> Ed25519PrivateKey:
        plain, sealed = self.folder / name, self.folder / f"{name}.age"
        if not (plain.exists() or sealed.exists()):
            raise FleetError(f"{self.folder} does not hold this repository's {job} key, {name}")
        try:
            if sealed.exists():
                pem = pyrage.passphrase.decrypt(sealed.read_bytes(), self._passphrase())
            else:
                pem = plain.read_bytes()
            key = load_pem_private_key(pem, None)
        except pyrage.DecryptError as error:
            raise FleetError(f"the passphrase does not open {sealed}") from error
        except ValueError as error:
            raise FleetError(f"{plain} is damaged") from error
        if not isinstance(key, Ed25519PrivateKey):
            raise FleetError(f"{plain} is not an Ed25519 key")
        return key


def _file_name(job: str, identifier: str) -> str:
    return f"{job}-{identifier[:12]}.pem"
