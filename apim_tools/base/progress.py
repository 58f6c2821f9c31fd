"""How far long work has come, for a terminal or a notebook to show."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic

Watcher = Callable[[str, int, int], object]
"""Takes what is being done, such as "Building services", how many are done, and how many there are.

It may be called from any thread, and the work waits for it.
"""

_QUIET_SECONDS = 2.0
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


@contextmanager
def shown_on_terminal() -> Iterator[None]:
    """Where nothing else watches and standard error is a terminal, slow work gets one line there, until it ends."""
    if _watcher.get() is not None or not _has_terminal():
        yield
        return
    line = _Line()
    try:
        with watching(line.show):
            yield
    finally:
        line.write("")


def _has_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # A program may have closed or replaced the stream.
        return False


class _Line:
    def __init__(self) -> None:
        self._quiet_until = monotonic() + _QUIET_SECONDS
        self._width = 0

    def show(self, label: str, done: int, total: int) -> None:
        if total > 1 and monotonic() >= self._quiet_until:
            self.write(f"apim-tools: {label}, {done} of {total}")

    def write(self, text: str) -> None:
        """The cursor goes back to the start of the line, so that the program's own output writes over it."""
        if text or self._width:
            with suppress(OSError):
                print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)
