"""Locks that are free again in a forked child, where the thread that held them is gone."""

import os
import threading
from collections.abc import AsyncIterator, Hashable
from concurrent.futures import Future
from contextlib import asynccontextmanager

from apim_tools.base.sync_async import Mode

_holders: dict[Hashable, Future[None]] = {}


class ProcessLock:
    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __reduce__(self) -> tuple[type["ProcessLock"], tuple[()]]:
        return ProcessLock, ()

    def __enter__(self) -> None:
        self._own().acquire()

    def __exit__(self, *_: object) -> None:
        self._own().release()

    def _own(self) -> "threading.RLock":
        return self._locks.get(pid := os.getpid()) or self._locks.setdefault(pid, threading.RLock())


@asynccontextmanager
async def exclusively(key: Hashable, mode: Mode) -> AsyncIterator[None]:
    """Lets one caller at a time work on this key, among all the threads and event loops of the process."""
    key = (os.getpid(), key)
    released = Future[None]()
    while (holder := _holders.setdefault(key, released)) is not released:
        await mode.wait(holder)
    try:
        yield
    finally:
        del _holders[key]
        released.set_result(None)
