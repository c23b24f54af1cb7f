"""Show how far a long job has come."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

_quiet = ContextVar("quiet", default=False)


def progress(items: Collection[Item], stage: str) -> Iterable[Item]:
    """Show a bar on standard error. A log file gets a line now and then, not ten a second."""
    interval = 0.1 if sys.stderr.isatty() else 30
    return tqdm(items, desc=stage, mininterval=interval, disable=_quiet.get())


@contextmanager
def quietly() -> Iterator[None]:
    """Show no bars, in a part of a job whose whole has one."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)
