"""Files and folders that only their owner can read."""

import errno
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def file_digest(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_private_folder(path: Path) -> None:
    if not path.is_dir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        give_to_owner_of_folder(path)


def write_private(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Write a whole file or nothing. Without `replace`, an existing file is a FileExistsError."""
    with private_draft(path, replace=replace) as draft:
        draft.write_bytes(content)


def append_private(path: Path, content: bytes) -> None:
    if not path.exists():
        write_private(path, b"")
    with path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def private_draft(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """Yield an empty file that takes the name `path` once it is filled and on the disk."""
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    draft = Path(name)
    try:
        os.close(handle)
        yield draft
        if not replace and path.exists():
            raise FileExistsError(errno.EEXIST, "the file exists already", str(path))
        move_into_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Rename a finished file, so that a power cut leaves either all of it or none."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    give_to_owner_of_folder(draft)
    draft.replace(path)
    sync_folder(path.parent)


def give_to_owner_of_folder(path: Path) -> None:
    """A command run with sudo must not leave a file that the daemon's user cannot open."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        folder = path.parent.stat()
        open_to_others = folder.st_mode & stat.S_IWOTH
        if folder.st_uid != path.stat().st_uid and not open_to_others:
            os.chown(path, folder.st_uid, folder.st_gid)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def spare_bytes(folder: Path) -> int:
    """Return how large a pack a store's disk can take, with room left to merge it and go on."""
    return shutil.disk_usage(folder).free // 2
