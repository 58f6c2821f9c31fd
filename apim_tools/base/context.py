"""The context of a call: whatever the program knows of its end user."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_ambient: ContextVar[Any] = ContextVar("apim_tools.context", default=None)


@contextmanager
def context(value: Any) -> Iterator[None]:
    """Make `value` the `call.context` of each call in this block that is given no other."""
    token = _ambient.set(value)
    try:
        yield
    finally:
        _ambient.reset(token)


def context_or_ambient(given: Any) -> Any:
    return _ambient.get() if given is None else given
