"""Put back a backup's settings, trust, roster and bundles, where the card has no newer ones."""

import re
from contextlib import suppress
from pathlib import Path

from edge.store import folder
from edge.store.documents import Damaged, decode
from edge.store.files import make_private_folder, write_private
from edge.store.ledger import Ledger, fleet_folder, ledger_file, read_ledger
from edge.store.settings import SETTINGS_FILE

_KEY_FILE_LINE = re.compile(rb"""^[ \t]*["']?key_file["']?[ \t]*=.*$\n?""", re.MULTILINE)


def restore_files(state: Path, files: dict[str, bytes]) -> list[str]:
    """Write the files, which are named by their paths in the folder. Return those it changed."""
    new_card = not folder.has_had_store(state)
    ledger = ledger_file(state)
    fleet_is_stale = _is_stale(state, files.get(ledger.relative_to(state).as_posix()))
    written = []
    # The ledger comes last, since it is the switch from one bundle to the next.
    for name in sorted(files, key=lambda name: state / name == ledger):
        path, content = state / name, files[name]
        held = path.read_bytes() if path.exists() else None
        if name == SETTINGS_FILE:
            content = _with_key_file_of(held or b"", content)
        in_fleet = path.is_relative_to(fleet_folder(state))
        if held == content or not (held is None or (fleet_is_stale if in_fleet else new_card)):
            continue
        if held and name == SETTINGS_FILE:
            write_private(state / f"{SETTINGS_FILE}.before-restore", held)
        for parent in reversed(Path(name).parents):
            make_private_folder(state / parent)
        if path.is_symlink():  # a package keeps the settings in /etc, with their own owner and mode
            path.write_bytes(content)
        else:
            write_private(path, content)
        written.append(name)
    return written


def _is_stale(state: Path, backed_up: bytes | None) -> bool:
    """Whether the backup has seen more of head office's repository than the card has."""
    theirs = ours = -1
    with suppress(Damaged):
        theirs = decode(backed_up or b"", Ledger, "the ledger").repository_version or 0
    with suppress(Damaged):
        ours = read_ledger(state).repository_version or 0
    return theirs > ours


def _with_key_file_of(current: bytes, restored: bytes) -> bytes:
    """The key stays where it has just been found, whatever the old card's settings said."""
    lines = [_KEY_FILE_LINE.search(settings) for settings in (current, restored)]
    now, then = (line[0].strip() if line else b"" for line in lines)
    if now == then:
        return restored
    rest = _KEY_FILE_LINE.sub(b"", restored.removeprefix(b"\xef\xbb\xbf"))
    return now + b"\n" + rest if now else rest
