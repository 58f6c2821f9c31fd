"""Keeps a generator's catalog in step with its service while an agent runs."""

import logging
import math
import os
from concurrent.futures import Future
from contextvars import Context
from dataclasses import dataclass
from time import monotonic
from typing import Any

from apim_tools.base.errors import APIMError
from apim_tools.base.locks import ProcessLock
from apim_tools.base.sync_async import in_thread
from apim_tools.catalog.catalog import Catalog
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.assembly import Assembly
from apim_tools.generate.fetched import Fetched, cause_of
from apim_tools.generate.filters import Filters
from apim_tools.generate.identity import ProjectPins
from apim_tools.generate.refresh.fetcher import Fetcher
from apim_tools.generate.settings import Settings

MAX_WAIT = 1.9
"""Seconds that an agent waits for a refresh. The manual promises 2, and waking up takes some of that."""
logger = logging.getLogger("apim_tools.live")


@dataclass(frozen=True)
class Refresh:
    """A refresh that runs in the background."""

    done: Future[None]
    deadline: float
    """Past this moment, nobody waits for it."""
    process: int


class LiveCatalog:
    def __init__(
        self, fetcher: Fetcher, settings: Settings, filters: Filters, parent: "LiveCatalog | None" = None
    ) -> None:
        self.fetcher, self.settings, self.filters = fetcher, settings, filters
        self.last: Catalog | None = None
        self.as_of = -math.inf
        """When the fetch began that last confirmed the catalog."""
        self._parent = parent
        self._assembly: Assembly | None = None
        self._due_at = -math.inf
        self._failing = False
        self._refresh: Refresh | None = None
        self._starting = ProcessLock()

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out times and threads, which mean nothing in another process. The pins are kept."""
        return {**vars(self), "_due_at": -math.inf, "as_of": -math.inf, "_refresh": None}

    def generate(self, *, max_age: float = 0) -> Catalog:
        """Asks the source, unless a generator that shares it did so within `max_age` seconds."""
        oldest = monotonic() - max_age
        with self.fetcher.lock:
            try:
                catalog = self.update(self.fetcher.read(unless_asked_after=oldest))
                self.as_of = self.fetcher.asked_at
                return catalog
            finally:
                self._schedule()

    def _schedule(self) -> None:
        """Sets the time of the next refresh. A source that was down or slow is left alone for a whole interval."""
        fetcher = self.fetcher
        troubled = fetcher.failed or fetcher.answered_at - fetcher.asked_at > MAX_WAIT
        self._due_at = (fetcher.answered_at if troubled else fetcher.asked_at) + self._interval

    @property
    def _interval(self) -> float:
        return math.inf if self.settings.refresh is None else self.settings.refresh

    def narrowed(self, filters: Filters) -> "LiveCatalog":
        return LiveCatalog(self.fetcher, self.settings, filters, parent=self)

    def update(self, fetched: Fetched) -> Catalog:
        """The catalog of this version of the services. The caller holds the fetcher's lock."""
        assembly = Assembly(fetched, self.settings, self.filters, self.pins, self._assembly)
        if self.last is None and assembly.is_whole and (mistake := assembly.review.unused_fixed()):
            if self._parent is None:
                raise mistake
            self._parent.update(fetched)  # A filter may drop every operation that has a fixed name.
        assembly.announce(self.last)
        self.fetcher.store(assembly.good)
        if self.last is not None and self.last is not assembly.catalog:
            from apim_tools.search.service import keep_indexed  # Loading the ranking would slow every start.

            keep_indexed(map(blueprint_of, self.last), map(blueprint_of, assembly.catalog))
        self.last, self._assembly = assembly.catalog, assembly
        return self.last

    @property
    def pins(self) -> ProjectPins | None:
        """A filtered generator shares its parent's pinned origins, so that it can't be redirected either."""
        if self._assembly:
            return self._assembly.pins
        return self._parent.pins if self._parent else None

    def first(self) -> Catalog:
        """The first catalog. If the source is down, it is built from what a related generator last fetched."""
        try:
            return self.generate(max_age=self._interval)
        except APIMError:
            with self.fetcher.lock:
                if self.fetcher.failed and self.fetcher.fetched:
                    return self.update(self.fetcher.fetched)
            raise

    def is_behind(self, moment: float) -> bool:
        """Whether the last fetch began more than `refresh` seconds before that moment, so that another is needed."""
        return not self._failing and self.as_of < moment - self._interval

    def refresh_if_due(self) -> Refresh | None:
        """Starts a refresh if one is due, and returns the one that is under way."""
        if monotonic() < self._due_at or self.settings.refresh is None:
            return None
        with self._starting:
            running = self._refresh
            if running and running.process == os.getpid() and not running.done.done():
                return running
            if monotonic() < self._due_at:
                return None
            # An empty context, because the refresh belongs to no one user or call.
            self._refresh = Refresh(Context().run(in_thread, self._run), monotonic() + MAX_WAIT, os.getpid())
            return self._refresh

    def _run(self) -> None:
        try:
            self.generate(max_age=self.settings.refresh or 0)
            if self._failing and self._assembly:
                logger.info("The source of %s answers again.", self._assembly.review.subject)
            self._failing = False
        except Exception as error:
            if not self._failing:
                logger.warning("A refresh failed, so the last good catalog keeps serving: %s", cause_of(error))
            self._failing = True
