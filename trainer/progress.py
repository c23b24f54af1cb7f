"""Show how far a long job has come."""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Collection[Item], stage: str) -> Iterable[Item]:
    """A bar on standard error. A log file gets a line now and then, not ten a second."""
    return tqdm(items, desc=stage, mininterval=0.1 if sys.stderr.isatty() else 30)
