"""Tables, requests, complaints and progress on a terminal."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import cycle
from shutil import get_terminal_size
from threading import Event, Thread

import httpx

from apim_tools.base.progress import watching
from apim_tools.base.terminal import columns, echo, one_line
from apim_tools.catalog.overview import HEADINGS, Row

_QUIET_SECONDS_ON_SCREEN = 0.4
_QUIET_SECONDS_IN_LOG = 2
_LONGEST_UNBROKEN_NAME = 32
_warned: set[str] = set()


def complain(message: str) -> None:
    echo(f"apim-tools: {message}", sys.stderr)


def warning(message: str) -> str:
    return f"warning: {one_line(message)}"


def warn_once(message: str) -> None:
    """Some of a catalog's warnings are also raised or logged while it is built."""
    if message not in _warned:
        _warned.add(message)
        echo(warning(message), sys.stderr)


def show_table(rows: Sequence[Row]) -> None:
    if sys.stdout.isatty() and find_spec("rich"):
        _show_fitted_table(rows)
    else:
        echo(columns([HEADINGS, *(row.cells() for row in rows)]))


def show_request(request: httpx.Request) -> None:
    echo(f"{request.method} {request.url}")
    for name, value in request.headers.raw:
        echo(f"{name.decode()}: {value.decode(errors='replace')}")
    if request.content:
        echo(f"\n{request.content.decode(errors='backslashreplace')}")


@contextmanager
def progress(task: str | Callable[[], str]) -> Iterator[None]:
    """Say on standard error what is going on, once it has proved slow. A function gives a text that changes."""
    done = Event()
    stage = ""

    def note(label: str, count: int, total: int) -> None:
        nonlocal stage
        stage = f" ({label.lower()}, {count} of {total})" if total > 1 else ""

    def describe() -> str:
        return task if isinstance(task, str) else task()

    if sys.stderr.isatty():
        thread = Thread(target=_spin, args=(lambda: describe() + stage, done), daemon=True)
    else:
        thread = Thread(target=_mention, args=(describe, done), daemon=True)
    thread.start()
    try:
        with watching(note):
            yield
    finally:
        done.set()
        thread.join()


@contextmanager
def logs_as_warnings() -> Iterator[None]:
    """Left alone, logging and Python would print the library's warnings with their control characters."""
    logger = logging.getLogger("apim_tools")
    handler = _WarningHandler(logging.WARNING)
    logger.addHandler(handler)
    _warned.clear()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            yield
    finally:
        logger.removeHandler(handler)


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn_once(record.getMessage())


def _spin(task: Callable[[], str], done: Event) -> None:
    if done.wait(_QUIET_SECONDS_ON_SCREEN):
        return
    frames = cycle("|/-\\")
    width = 0
    while not done.wait(0.1):
        line = f"{next(frames)} {task()}..."[: get_terminal_size().columns - 1]  # A line that wraps can't be redrawn.
        width = max(width, len(line))
        print(line.ljust(width), end="\r", file=sys.stderr, flush=True)
    print(" " * width, end="\r", file=sys.stderr, flush=True)


def _mention(task: Callable[[], str], done: Event) -> None:
    if not done.wait(_QUIET_SECONDS_IN_LOG):
        echo(f"{task()}...", sys.stderr)


def _show_fitted_table(rows: Sequence[Row]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    headings = [Column(name, overflow="fold", justify="right" if name == "Size" else "left") for name in HEADINGS]
    headings[0].no_wrap = all(len(row.name) <= _LONGEST_UNBROKEN_NAME for row in rows)  # Users copy names.
    table = Table(*headings, box=SIMPLE_HEAD, show_edge=False, padding=0)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row.cells()))  # A plain string would be read as markup.
    Console().print(table)
