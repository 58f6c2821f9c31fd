"""The moment by which the current call must end.

It is a context variable, because other libraries call the socket reads and credential flows that must honour it.
"""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import monotonic
from typing import TypeVar

from apim_tools.base.sync_async import Mode

T = TypeVar("T")

_end: ContextVar[float] = ContextVar("apim_tools.deadline", default=inf)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    token = _end.set(monotonic() + seconds)
    try:
        yield
    finally:
        _end.reset(token)


async def run_within(seconds: float, work: Awaitable[T], mode: Mode) -> T:
    """Raises `TimeoutError` at the deadline. Async work is cancelled; blocking work checks `allowance` itself."""
    with within(seconds):
        if mode.blocking:
            return await work
        async with asyncio.timeout(seconds):
            return await work


def remaining() -> float:
    """Seconds left: negative once the deadline has passed, and infinite where there is none."""
    return _end.get() - monotonic()


def allowance(limit: float | None = None) -> float | None:
    """How long one blocking step may take, with `None` for no end. Raises `TimeoutError` where no time is left."""
    left = remaining()
    if left <= 0:
        raise TimeoutError
    return limit if left == inf else min(left, limit or inf)
