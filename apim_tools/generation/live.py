"""Keeps a generator's catalog in step with its service while an agent runs."""

import asyncio
import logging
import math
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from time import monotonic
from typing import Any

from apim_tools.catalog import Catalog
from apim_tools.errors import APIMError
from apim_tools.generation.builder import Builder
from apim_tools.generation.feed import Feed
from apim_tools.generation.filters import Filters
from apim_tools.generation.locks import ProcessLock
from apim_tools.generation.pins import Pins
from apim_tools.generation.settings import Settings
from apim_tools.openapi.service import Service

PATIENCE = 1.9
"""Seconds that a refresh may hold an agent up: under 2, to leave room for waking."""
logger = logging.getLogger("apim_tools.live")


@dataclass(frozen=True)
class _Refresh:
    done: Future[None]
    deadline: float
    process: int


class Live:
    def __init__(self, feed: Feed, settings: Settings, filters: Filters) -> None:
        self.feed, self.settings, self.filters = feed, settings, filters
        self.last: Catalog | None = None
        self._pins: Pins | None = None
        self._built_from: Service | None = None
        self._due_at = -math.inf
        self._failing = False
        self._refresh: _Refresh | None = None
        self._starting = ProcessLock()

    def __getstate__(self) -> dict[str, Any]:
        """Clocks and threads mean nothing in another process; the pins still hold there."""
        return {**vars(self), "_built_from": None, "_due_at": -math.inf, "_refresh": None}

    def generate(self, *, max_age: float = 0) -> Catalog:
        """Asks the source, unless a generator that shares it did so within `max_age` seconds."""
        oldest = monotonic() - max_age if max_age else math.inf
        with self.feed.lock:
            try:
                return self._update(self.feed.read(unless_asked_after=oldest))
            finally:
                interval = self.settings.refresh
                self._due_at = math.inf if interval is None else self.feed.asked_at + interval

    def _update(self, service: Service) -> Catalog:
        if self.last is None or service is not self._built_from:
            builder = Builder(service, self.settings, self.filters, self._pins)
            catalog = builder.build()
            if self.last is not None and (changes := self.last.diff(catalog)):
                logger.info("The tools of %s changed: %s", service, changes)
            self.last, self._built_from, self._pins = catalog, service, builder.pins
        return self.last

    def first(self) -> Catalog:
        interval = self.settings.refresh
        return self.generate(max_age=0 if self.feed.failed else math.inf if interval is None else interval)

    def refresh_if_due(self) -> _Refresh | None:
        """The refresh that is under way, if any."""
        if monotonic() < self._due_at or self.settings.refresh is None:
            return None
        with self._starting:
            running = self._refresh
            if running and running.process == os.getpid() and not running.done.done():
                return running
            if monotonic() < self._due_at:
                return None
            self._refresh = _Refresh(Future(), monotonic() + PATIENCE, os.getpid())
            self._refresh.done.set_running_or_notify_cancel()  # So that no waiter can cancel it for the others.
            threading.Thread(target=self._run, args=[self._refresh], name="apim-tools refresh", daemon=True).start()
            return self._refresh

    def _run(self, refresh: _Refresh) -> None:
        try:
            self.generate(max_age=self.settings.refresh or 0)
            if self._failing:
                logger.info("The source of %s answers again.", self._built_from)
            self._failing = False
        except Exception as error:
            if not self._failing:
                cause = error if isinstance(error, APIMError) else type(error).__name__  # Its text may hold a secret.
                logger.warning("A refresh failed, so the last good catalog keeps serving: %s", cause)
            self._failing = True
        finally:
            refresh.done.set_result(None)


def current(lives: Sequence[Live], until: float = math.inf) -> list[Catalog]:
    """Each catalog, at most its interval old, unless its source is down or slow. No wait outlasts `until`."""
    for refresh in _due(lives):
        wait([refresh.done], max(0, min(refresh.deadline, until) - monotonic()))
    return [live.first() if live.last is None else live.last for live in lives]


async def acurrent(lives: Sequence[Live], until: float = math.inf) -> list[Catalog]:
    for refresh in _due(lives):
        if (left := min(refresh.deadline, until) - monotonic()) > 0:
            await asyncio.wait([asyncio.wrap_future(refresh.done)], timeout=left)
    return [await asyncio.to_thread(live.first) if live.last is None else live.last for live in lives]


def _due(lives: Sequence[Live]) -> list[_Refresh]:
    return [refresh for live in lives if live.last is not None and (refresh := live.refresh_if_due())]
