"""The system's files that set-up has replaced, kept so that it can put them back."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from deploy.appliance.system import write_public

RECORDS = "var/lib/penproof-setup"

# By path below the root: a file's text, or the target of a link.
Files = Mapping[str, str | Path]


def changed_files(root: Path) -> list[str]:
    """Return the paths that hold set-up's content at present."""
    record = root / RECORDS / "changed.json"
    return list(json.loads(record.read_text())) if record.exists() else []


def apply_changes(root: Path, wanted: Files) -> None:
    """Put the wanted files in place, and take back each earlier change that is not among them.

    A run that is cut short can be repeated, since an original is copied before it is recorded,
    and recorded before it is replaced.
    """
    before, originals = changed_files(root), root / RECORDS / "originals"
    for name in wanted.keys() - before:
        _copy(root / name, originals / name)
    _record(root, {*before, *wanted})
    for name, content in wanted.items():
        if isinstance(content, Path):
            _make_way(root / name).symlink_to(content)
        else:
            write_public(root / name, content)
    for name in before - wanted.keys():
        _copy(originals / name, root / name)
    _record(root, set(wanted))


def _record(root: Path, names: set[str]) -> None:
    write_public(root / RECORDS / "changed.json", json.dumps(sorted(names), indent=0))


def _copy(source: Path, target: Path) -> None:
    """Make the target what the source is: a file, a link, or absent."""
    target.unlink(missing_ok=True)
    if source.is_symlink() or source.exists():
        shutil.copy2(source, _make_way(target), follow_symlinks=False)


def _make_way(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
