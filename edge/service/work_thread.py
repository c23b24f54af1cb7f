"""A thread that does one kind of slow work in order, so that the event loop never waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class WorkThread(ThreadPoolExecutor):
    def __init__(self, name: str) -> None:
        super().__init__(1, name)

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` after all that was handed in before it, and raise what it raises."""
        return await asyncio.wrap_future(self.submit(partial(work, *args, **kwargs)))
