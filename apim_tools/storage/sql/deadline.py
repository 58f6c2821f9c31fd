"""A psycopg connection that gives up on a server which takes a query and never answers."""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg

ANSWER_SECONDS = 25
"""Longer than the statement timeout, so that a server which still works ends a slow query itself."""

_Result = TypeVar("_Result")


class ImpatientConnection(psycopg.Connection[Any]):
    """libpq's own timeouts cover connecting and a dead network, but not a frozen server or proxy."""

    def wait(self, gen: Generator[Any, Any, _Result], *args: Any, **kwargs: Any) -> _Result:
        try:
            return super().wait(_until(time.monotonic() + ANSWER_SECONDS, gen), *args, **kwargs)
        except TimeoutError:
            self.close()
            raise psycopg.OperationalError(f"the server gave no answer in {ANSWER_SECONDS} seconds") from None


def _until(deadline: float, steps: Generator[Any, Any, _Result]) -> Generator[Any, Any, _Result]:
    """psycopg resumes a query's generator several times a second, with nothing ready if the socket is silent."""
    ready = None
    try:
        while ready or time.monotonic() < deadline:
            ready = yield steps.send(ready)
    except StopIteration as end:
        result: _Result = end.value
        return result
    raise TimeoutError
