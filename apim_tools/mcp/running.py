"""The calls under way: each reports progress and can be cancelled, and a shutdown waits for them all."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from mcp.server.session import ServerSession

from apim_tools.base.errors import APIMError

T = TypeVar("T")

_PROGRESS_SECONDS = 1


class ShuttingDown(APIMError):
    """The server takes no new work."""


class Progress:
    """Counts the seconds that one request has worked. The SDK sends them only to a client that asked for progress."""

    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self._seconds = 0

    async def tick(self) -> None:
        self._seconds += _PROGRESS_SECONDS
        await self._session.report_progress(self._seconds, message=f"Still working after {self._seconds} s")


class RunningCalls:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]], tick: Callable[[], Awaitable[None]]) -> T:
        """The work has its own task, which is cancelled once. The SDK would also cancel each await of a cleanup."""
        if self._is_closed:
            raise ShuttingDown("The server is shutting down, and went no further with this call.")
        task = asyncio.create_task(work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            while True:
                await asyncio.wait([task], timeout=_PROGRESS_SECONDS)
                if task.done():
                    return task.result()
                await tick()
        finally:
            task.cancel()

    async def finish(self) -> None:
        """Refuses new work, and waits for what has begun. A call that only waits for a person holds nothing up."""
        self._is_closed = True
        if self._tasks:
            await asyncio.wait(self._tasks)
