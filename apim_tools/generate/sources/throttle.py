"""One gateway's rate limit, shared by the threads that fetch its services side by side."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from apim_tools.base.locks import ProcessLock
from apim_tools.generate.sources.errors import StatusError

T = TypeVar("T")

_LONGEST_WAIT = 30  # seconds, as for a single request

current_throttle: ContextVar["Throttle | None"] = ContextVar("apim_tools.throttle", default=None)


class Throttle:
    """After a 429, every thread honours its `Retry-After`, and the rest of the refresh sends one request at a time."""

    def __init__(self) -> None:
        self._turn = ProcessLock()
        self._refusal: StatusError | None = None
        self._resume_at = -math.inf

    @contextmanager
    def for_one_refresh(self) -> Iterator[None]:
        if time.monotonic() >= self._resume_at:
            self._refusal = None
        token = current_throttle.set(self)
        try:
            yield
        finally:
            current_throttle.reset(token)

    def send(self, attempt: Callable[[], T], retrying: Callable[[Callable[[], T]], T]) -> T:
        """`retrying` makes the attempt, and repeats it where that may help."""
        try:
            return retrying(lambda: self._side_by_side(attempt))
        except _MustQueue:
            with self._turn:
                self._wait()
                return retrying(lambda: self._noting_refusals(attempt))

    def _side_by_side(self, attempt: Callable[[], T]) -> T:
        if self._refusal is None:
            try:
                return self._noting_refusals(attempt)
            except StatusError as fault:
                if fault.status != 429:
                    raise
        raise _MustQueue

    def _noting_refusals(self, attempt: Callable[[], T]) -> T:
        try:
            return attempt()
        except StatusError as fault:
            # A 503's Retry-After may speak for one service alone, so it holds up no other.
            if fault.status == 429:
                self._resume_at = max(self._resume_at, time.monotonic() + (fault.retry_after or 0))
                self._refusal = fault
            raise

    def _wait(self) -> None:
        while self._refusal and (seconds := self._resume_at - time.monotonic()) > 0:
            if seconds > _LONGEST_WAIT:
                raise self._refusal.with_traceback(None)
            time.sleep(seconds)


class _MustQueue(Exception):
    """The gateway is throttling, so this request waits for its turn."""
