"""How the exchange with a courier's stick is going.

`penproof exchange` writes it and the daemon shows it. They are two processes, so it is a file.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from edge.store.documents import Damaged, VersionedFile, decode, encode
from edge.store.files import make_private_folder, write_private
from edge.store.ledger import fleet_folder

# Long enough for a courier to read the result, and short enough to give the screen back.
SHOWN_FOR_S = 120
INTERRUPTED = "the exchange did not run to its end: plug the stick in again"

Step = Literal["update", "import", "export", "backup", "finish"]


class StickProgress(VersionedFile, frozen=True):
    """The state of the latest exchange. Customers can see `message`, so it names none of them."""

    stage: Literal["working", "done", "failed"]
    step: Step
    safe_to_remove: bool = False
    message: str = ""


def stick_progress(state: Path) -> StickProgress | None:
    """Return what the screen should say of a stick, or None if there is nothing to say."""
    progress = latest_progress(state)
    if progress is None or progress.stage == "working":
        return progress
    # The clock may have been set back since.
    return progress if abs(time.time() - _file(state).stat().st_mtime) < SHOWN_FOR_S else None


def latest_progress(state: Path) -> StickProgress | None:
    """Return the state of the latest exchange, however long ago it was."""
    progress = _read(state)
    if progress and progress.stage == "working" and not _is_running(state):
        # Read again: it may have ended properly since the first look.
        progress = _read(state)
        if progress and progress.stage == "working":
            return replace(progress, stage="failed", message=INTERRUPTED)
    return progress


def show_progress(state: Path, progress: StickProgress) -> None:
    make_private_folder(fleet_folder(state))
    write_private(_file(state), encode(progress))


def show_unmounted(state: Path) -> StickProgress:
    """Add "safe to remove" to the result. If no exchange left one, that is a failure."""
    progress = latest_progress(state)
    if progress is None or progress.safe_to_remove:
        progress = StickProgress("failed", "finish", message="the stick could not be read")
    progress = replace(progress, safe_to_remove=True)
    show_progress(state, progress)
    return progress


@contextmanager
def exchanging(state: Path) -> Iterator[None]:
    """Keep other exchanges out. The lock ends with its process, which shows a crash for one."""
    import fcntl  # Windows has none, and must still be able to list the commands.

    make_private_folder(fleet_folder(state))
    if not _lock_file(state).exists():
        write_private(_lock_file(state), b"")
    with _lock_file(state).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_running(state: Path) -> bool:
    import fcntl

    try:
        with _lock_file(state).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _read(state: Path) -> StickProgress | None:
    try:
        return decode(_file(state).read_bytes(), StickProgress, "the stick's progress")
    except (FileNotFoundError, Damaged):
        return None


def _file(state: Path) -> Path:
    return fleet_folder(state) / "stick-progress"  # not *.json, which a backup would keep


def _lock_file(state: Path) -> Path:
    return fleet_folder(state) / "exchange.lock"
