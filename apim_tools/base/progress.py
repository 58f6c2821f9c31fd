"""How far long work has come, for a terminal or a notebook to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], object]
"""Takes what is being done, such as "Building services", how many are done, and how many there are.

It may be called from any thread, and the work waits for it.
"""

_watcher: ContextVar[Watcher | None] = ContextVar("apim_tools_progress", default=None)


@contextmanager
def watching(callback: Watcher) -> Iterator[None]:
    """Tells `callback` of the work that this block does, also in the threads that the library starts for it."""
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(label: str, done: int, total: int) -> None:
    watcher = _watcher.get()
    if watcher is not None:
        watcher(label, done, total)
