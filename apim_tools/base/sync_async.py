"""One piece of logic for sync and async callers.

Shared logic is written once, as a coroutine that does all its waiting through a `Mode`. An async caller awaits it with
`ASYNC`. A sync caller passes `BLOCKING`, whose methods block and never suspend, and drives it with `run_now`. No event
loop is started, so this also works in a notebook, which has a running one.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from apim_tools.base.errors import SettingsError

T = TypeVar("T")


class NeedsAsync(SettingsError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} is async, but the call is not. Use `await router.acall(...)`, or a tool's ainvoke or acall."
        )


@dataclass(frozen=True)
class Mode:
    blocking: bool

    async def either(self, sync: Callable[..., T], asynchronous: Callable[..., Awaitable[T]], *args: Any) -> T:
        """Calls the one of two twin functions that suits this mode."""
        return sync(*args) if self.blocking else await asynchronous(*args)

    async def resolve(self, value: Any, what: str) -> Any:
        """What a user's function returned, awaited if that function is async. `what` names it in the error."""
        if not inspect.isawaitable(value):
            return value
        if not self.blocking:
            return await value
        if inspect.iscoroutine(value):
            value.close()
        raise NeedsAsync(what)

    async def sleep(self, seconds: float) -> None:
        await self.either(time.sleep, asyncio.sleep, seconds)

    async def wait(self, future: Future[Any], seconds: float | None = None) -> None:
        """Returns when the future is done or the time is up. A waiter that is cancelled leaves the future running."""
        if self.blocking:
            with suppress(TimeoutError):
                future.exception(seconds)
        elif not future.done():
            loop = asyncio.get_running_loop()
            done = asyncio.Event()

            def wake(_: object) -> None:
                with suppress(RuntimeError):  # The waiter's loop may have closed by now.
                    loop.call_soon_threadsafe(done.set)

            future.add_done_callback(wake)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await done.wait()

    async def run_blocking(self, function: Callable[..., T], *args: Any) -> T:
        """Runs slow, blocking work without stalling an event loop."""
        if self.blocking:
            return function(*args)
        future = in_thread(function, *args)
        await self.wait(future)
        return future.result()


BLOCKING = Mode(blocking=True)
ASYNC = Mode(blocking=False)


def run_now(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that waits only through `BLOCKING`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    coroutine.close()
    raise RuntimeError("a blocking call tried to suspend")


def blocking(values: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """The values of an async generator that waits only through `BLOCKING`, and never gives None."""

    async def following() -> T | None:
        return await anext(values, None)

    try:
        while (value := run_now(following())) is not None:
            yield value
    finally:
        run_now(values.aclose())


def in_thread(function: Callable[..., T], *args: Any) -> Future[T]:
    """Starts the function in a daemon thread of its own, with the caller's context variables.

    asyncio's default executor won't do: work queues behind its few threads, and the program can't exit until they end.
    """
    future: Future[T] = Future()
    work = [settle, future, function, *args]
    threading.Thread(target=copy_context().run, args=work, name="apim-tools", daemon=True).start()
    return future


def settle(future: Future[T], function: Callable[..., T], *args: Any) -> None:
    """Gives the future what the function returns or raises."""
    try:
        future.set_result(function(*args))
    except BaseException as error:
        future.set_exception(error)
