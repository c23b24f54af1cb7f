"""Finished stages, kept on disk under the hash of all that went into them.

That is how a run resumes, and how the runs of a sweep share work. Features are biometric data,
so only their owner can open the folder, and it goes when its run ends well.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from edge.arrays import Arrays, to_npz
from edge.cli import say
from edge.store.files import make_private_folder, write_private

_RELEASE = version("penproof")  # another release may compute a stage otherwise


def key_of(*inputs: object) -> str:
    """Return a name for the result of a stage that has these inputs."""
    return str(joblib.hash((_RELEASE, inputs), hash_name="sha1"))


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def has(self, key: str) -> bool:
        return (self.folder / key).exists()

    def read(self, key: str) -> Arrays:
        with np.load(self.folder / key, allow_pickle=False) as archive:
            return dict(archive)

    def write(self, key: str, arrays: Arrays) -> None:
        write_private(self.folder / key, to_npz(**arrays))

    def keep(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gives, from disk if it has ever finished."""
        if not self.has(key):
            self.write(key, compute())
        return self.read(key)


@contextmanager
def resumable(parent: Path, *run: object) -> Iterator[Checkpoints]:
    """Keep a folder in `parent` that outlasts an interruption of the run that `run` names."""
    folder = parent.resolve() / f".penproof-work-{key_of(*run)[:12]}"
    if folder.exists():
        say(f"resuming from {folder}")
    make_private_folder(folder)
    folder.chmod(0o700)  # fails if somebody else made it first
    try:
        yield Checkpoints(folder)
    except BaseException:
        if any(folder.iterdir()):
            say(f"{folder} holds biometric data: run the command again to resume, or delete it")
        else:
            folder.rmdir()
        raise
    shutil.rmtree(folder)


@contextmanager
def given_or_temporary(checkpoints: Checkpoints | None) -> Iterator[Checkpoints]:
    """Use the given checkpoints, or else a folder that is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="penproof-work-") as folder:
        yield checkpoints or Checkpoints(Path(folder))
