"""Spread work over local cores or a Dask cluster. Results never depend on who did the work."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from firmware_bridge import PenproofError
from trainer.progress import progress, quietly

Item = TypeVar("Item")
Output = TypeVar("Output")

CONNECT_S = 10

_spreading = ContextVar("spreading", default=False)


@contextmanager
def workers(count: int, scheduler: str | None = None) -> Iterator[None]:
    """Make `each` use `count` processes, or else the cluster at `scheduler`."""
    token = _spreading.set(True)
    try:
        # Without max_nbytes, joblib would copy large arguments to files of its own choosing.
        with _cluster(scheduler) if scheduler else parallel_config(n_jobs=count, max_nbytes=None):
            yield
    finally:
        _spreading.reset(token)


@contextmanager
def _cluster(scheduler: str) -> Iterator[None]:
    try:
        dask = importlib.import_module("distributed")
    except ImportError:
        raise PenproofError("--scheduler needs Dask: install Penproof's [cluster] extra") from None
    with dask.Client(scheduler, timeout=CONNECT_S), parallel_config("dask", n_jobs=-1):
        yield


def each(
    work: Callable[[Item], Output], items: Sequence[Item], stage: str | None = None
) -> Iterator[Output]:
    """Yield the result of `work` on each item, in order. Naming the `stage` shows its progress."""
    if len(items) == 1:
        yield work(items[0])
        return
    if _spreading.get():
        parallel = Parallel(return_as="generator", batch_size=1)
        outputs = parallel(delayed(_alone)(work, item) for item in items)
    else:
        outputs = (_alone(work, item) for item in items)
    for _, output in zip(progress(items, stage) if stage else items, outputs, strict=True):
        yield output


def _alone(work: Callable[[Item], Output], item: Item) -> Output:
    token = _spreading.set(False)
    try:
        # BLAS threads would only wait for each other, and change the order of sums.
        with threadpool_limits(1), quietly():
            return work(item)
    finally:
        _spreading.reset(token)
