"""Keeps a generator's catalog in step with its service while an agent runs."""

import logging
import math
import os
from concurrent.futures import Future
from contextlib import nullcontext
from contextvars import Context
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from apim_tools.base.errors import APIMError, warn_user
from apim_tools.base.locks import ProcessLock
from apim_tools.base.progress import shown_on_terminal
from apim_tools.base.sync_async import in_thread
from apim_tools.catalog.catalog import Catalog
from apim_tools.catalog.function import blueprint_of
from apim_tools.catalog.membership import Servers
from apim_tools.generate.assembly import Build, Reusable, build_catalog
from apim_tools.generate.builder import build_service
from apim_tools.generate.fetched import Fetched, cause_of
from apim_tools.generate.filters import Filters
from apim_tools.generate.identity import ProjectPins
from apim_tools.generate.refresh.fetcher import Fetcher
from apim_tools.generate.refresh.first_changes import FirstChanges
from apim_tools.generate.restart.functions import load_or_build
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


@dataclass
class _History:
    """What the builds so far have settled. A generator shares it with those that are filtered from it."""

    pins: ProjectPins | None = None
    servers: Servers = field(default_factory=set)

    def record(self, pins: ProjectPins) -> None:
        self.pins = pins
        self.servers.update(pins.servers)


class LiveCatalog:
    def __init__(
        self, fetcher: Fetcher, settings: Settings, filters: Filters, parent: "LiveCatalog | None" = None
    ) -> None:
        self.fetcher = fetcher
        self.settings = settings
        self.filters = filters
        self.last: Catalog | None = None
        self.as_of = -math.inf
        """When the fetch began that last confirmed the catalog."""
        self._parent = parent
        self._history: _History | None = None
        self._reusable: Reusable | None = None
        self._due_at = -math.inf
        self._failing = False
        self._refresh: Refresh | None = None
        self._starting = ProcessLock()

    def __getstate__(self) -> dict[str, Any]:
        """Keeps the pins and the catalog. Another process has its own clock and threads, and builds anew."""
        reusable = None if self.last is None else Reusable(self.last)
        return {**vars(self), "_due_at": -math.inf, "as_of": -math.inf, "_refresh": None, "_reusable": reusable}

    def generate(self, *, max_age: float = 0) -> Catalog:
        """Asks the source, unless a generator that shares it did so within `max_age` seconds."""
        oldest = monotonic() - max_age
        with self.fetcher.lock, shown_on_terminal() if self.last is None else nullcontext():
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
        history = self._shared_history() or _History()
        first_changes = FirstChanges(self.fetcher.address if self.settings.cache else "", self.settings)
        pins = history.pins or ProjectPins(fetched.listed, first_changes.stored(), fetched.joined_later)
        build = build_catalog(
            fetched,
            self.settings,
            self.filters,
            pins=pins,
            last=self._reusable,
            known_servers=history.servers,
            # What a refresh builds depends on the catalogs before it, so no restart could use it.
            build_one=load_or_build if self.last is None else build_service,
        )
        history.record(build.pins)
        if self.last is None and build.is_whole:
            self._require_fixed_names(build, fetched)
        _announce(build, self.last, is_project=fetched.project is not None)
        self.fetcher.store(build.up_to_date)
        first_changes.store_new(build.reusable.services)
        if self.last is not None and self.last is not build.catalog:
            from apim_tools.search.service import keep_indexed  # Loading the ranking would slow every start.

            keep_indexed(map(blueprint_of, self.last), map(blueprint_of, build.catalog))
        self._history = history
        self._reusable = build.reusable
        self.last = build.catalog
        return build.catalog

    def _require_fixed_names(self, build: Build, fetched: Fetched) -> None:
        """A filter may drop every operation that has a fixed name, so the unfiltered generator decides."""
        mistake = build.review.unused_fixed()
        if mistake is None:
            return
        if self._parent is None:
            raise mistake
        self._parent.update(fetched)

    def _shared_history(self) -> _History | None:
        """A filtered generator shares its parent's pinned origins, so that it can't be redirected either."""
        if self._history or self._parent is None:
            return self._history
        return self._parent._shared_history()  # noqa: SLF001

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
            if self._failing and self.fetcher.fetched:
                logger.info("The source of %s answers again.", self.fetcher.fetched.subject)
            self._failing = False
        except Exception as error:
            if not self._failing:
                logger.warning("A refresh failed, so the last good catalog keeps serving: %s", cause_of(error))
            self._failing = True


def _announce(build: Build, last: Catalog | None, *, is_project: bool) -> None:
    """Tells what is new since the last catalog, because a toolkit's user never reads `catalog.warnings`."""
    if last is build.catalog:
        return
    warnings = list(build.reusable.source_warnings or ())
    if last is None:
        for warning in build.review.urgent_warnings:
            warn_user(warning)
    elif is_project:
        warnings += build.review.urgent_warnings
    known = set() if last is None else set(last.warnings)
    for warning in warnings:
        if warning not in known:
            logger.warning("%s", warning)
    changes = None if last is None else last.diff(build.catalog)
    if changes:
        logger.info("The tools of %s changed: %s", build.review.subject, changes)
