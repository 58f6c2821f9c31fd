"""A source's latest services, fetched once for all the generators that share it."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from threading import Lock
from time import monotonic
from typing import Any

from apim_tools.base.errors import SourceError
from apim_tools.base.locks import ProcessLock
from apim_tools.base.progress import report
from apim_tools.base.sync_async import in_thread
from apim_tools.generate.fetched import ALONE, Fetched, cause_of
from apim_tools.generate.gateways.gateway import Project, one_refresh
from apim_tools.generate.gateways.project import Listing, Member, Members
from apim_tools.generate.overlays import Action, Overlays
from apim_tools.generate.refresh.reader import Reader
from apim_tools.generate.refresh.stored import LISTINGS, CacheEntry, Owner
from apim_tools.generate.sources.address import public_address
from apim_tools.generate.sources.errors import is_down
from apim_tools.generate.sources.remote import refreshing
from apim_tools.generate.sources.throttle import Throttle
from apim_tools.model.description import Source
from apim_tools.storage.cache import Cache

_SIDE_BY_SIDE = 8


class Fetcher:
    def __init__(self, source: Source | Project | Members, overlays: Overlays, cache: Cache | None) -> None:
        self._source = Members(source, cache) if isinstance(source, Project) else source
        self._overlays = overlays
        self._cache = cache
        self._readers = (
            _ProjectReaders(self._source, cache)
            if isinstance(self._source, Members)
            else _OneReader(self._source, cache)
        )
        self.lock = ProcessLock()
        """Held while fetching, and while building a catalog, since a build may fetch referenced files."""
        self.fetched: Fetched | None = None
        """The last services that could be read."""
        self.asked_at = self.answered_at = -math.inf
        self._failure: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Fetcher, (self._source, self._overlays, self._cache)

    @property
    def address(self) -> str:
        """What tells the source from others, whatever its credential."""
        return public_address(self._source.project if isinstance(self._source, Members) else self._source)

    @property
    def failed(self) -> bool:
        return self._failure is not None

    def read(self, unless_asked_after: float) -> Fetched:
        """Fetches, unless a fetch began after that moment. An unchanged description gives the same service."""
        asked = self.answered_at if self._failure else self.asked_at
        if asked <= unless_asked_after or self.fetched is None:
            self.asked_at = monotonic()
            try:
                self.fetched = self._readers.read(self._overlays.actions())
                self._failure = None
            except Exception as error:
                self._failure = error
            self.answered_at = monotonic()
        if self._failure or self.fetched is None:
            raise self._failure or SourceError("The source gave no description.")
        return self.fetched

    def store(self, services: Iterable[str]) -> None:
        """Puts these services in the cache, where they are new to it, and remembers which a project has."""
        if isinstance(self._source, Members):
            self._source.roster.settle()
        for name in services:
            if reader := self._readers.by_name.get(name):
                reader.store()


class _OneReader:
    def __init__(self, source: Source, cache: Cache | None) -> None:
        self._owner = Owner(cache, source)
        self.by_name = {ALONE: Reader(source, self._owner, pack=False)}

    def read(self, actions: list[Action]) -> Fetched:
        self._owner.identify()
        reader = self.by_name[ALONE]
        service = reader.read(actions)
        warnings = [_from_cache(str(service), reader.outage)] if reader.outage else []
        return Fetched({ALONE: service}, actions, warnings)


class _ProjectReaders:
    """Lists a project once, and then reads its services side by side."""

    def __init__(self, members: Members, cache: Cache | None) -> None:
        self._members = members
        self._project = members.project
        self._owner = Owner(cache, members.project)
        self.by_name: dict[str, Reader] = {}
        self._entry = CacheEntry(self._owner, LISTINGS, members.project)
        self._throttle = Throttle()
        self._listing: Listing | None = None
        self._unlisted: dict[str, SourceError] = {}
        self._checked = False

    def read(self, actions: list[Action]) -> Fetched:
        with one_refresh(), self._throttle.for_one_refresh():
            self._owner.identify()
            listing, warnings, outage = self._list()
            members = self._members.selected(listing)
            warnings += self._misses(listing, bool(members), warnings)
            self.by_name = {
                name: self.by_name.get(name) or Reader(member, self._owner, pack=True)
                for name, member in members.items()
            }
            failures: dict[str, str] = {}

            def read(name: str) -> None:
                try:
                    self._read(members[name], actions, outage or self._unlisted.get(name))
                except Exception as error:
                    failures[name] = cause_of(error)

            _side_by_side(read, members)
        services = {name: reader.service for name, reader in self.by_name.items() if reader.service}
        if not outage:
            outages = {name: reader.outage for name, reader in self.by_name.items() if name not in failures}
            warnings += (_from_cache(f'"{name}"', why) for name, why in outages.items() if why)
        standings, joined_later = self._members.standings(members)
        failures = dict(sorted(failures.items()))
        return Fetched(services, actions, warnings, self._project, failures, standings, joined_later)

    def _list(self) -> tuple[Listing, list[str], Exception | None]:
        """The services, any warnings, and the gateway's failure if the cache had to answer for it."""
        earlier = (reader.service.description for reader in self.by_name.values() if reader.service)
        try:
            with refreshing(next(earlier, None)):
                listing, left_out, unread = self._members.list_services()
        except SourceError as error:
            if self._listing is None and is_down(error) and (stored := self._entry.read()):
                return stored, [_from_cache(str(self._project), error)], error
            raise
        listing = self._with_unread(listing, unread)
        if listing != self._listing:
            self._entry.write(listing)
        self._listing = listing
        return listing, [warning for name, warning in left_out.items() if self._members.selects(name)], None

    def _with_unread(self, listing: Listing, unread: dict[str, SourceError]) -> Listing:
        """A catalogue can't name a service whose description is down, but the stored listing knows it by its id."""
        down = {key: error for key, error in unread.items() if is_down(error)}
        stored: Listing = (self._entry.read() if down else None) or {}
        absent = {name: ids for name, ids in stored.items() if name not in listing}
        self._unlisted = {name: down[key] for name, ids in absent.items() for key in ids if key in down}
        return {**listing, **{name: absent[name] for name in self._unlisted}}

    def _misses(self, listing: Listing, any_selected: bool, warnings: list[str]) -> list[str]:
        """A name that no service has is a mistake at first. Later on, the service may just have gone."""
        services = self._project.services or ()
        misses = self._members.misses(services, "services", listing)
        versions = [name for name in self._project.versions if name not in services]
        mistakes = self._members.misses(versions, "versions", listing)
        if not self._checked and (mistakes or not any_selected):
            causes = misses + mistakes or [f"{self._project} has no services."]
            raise SourceError("\n".join([*causes, *warnings]))
        self._checked = True
        return misses + mistakes

    def _read(self, member: Member, actions: list[Action], outage: Exception | None) -> None:
        reader = self.by_name[member.name]
        service = reader.from_cache(actions, outage) if outage else reader.read(actions)
        if reader.outage:
            member.cached_version = service.version


def _from_cache(what: str, outage: Exception) -> str:
    return f"{what} is served from the cache until it answers again: {cause_of(outage)}"


def _side_by_side(work: Callable[[str], None], names: Iterable[str]) -> None:
    pending = deque(names)
    total = len(pending)
    finished = count(1)
    reporting = Lock()

    def drain() -> None:
        with suppress(IndexError):
            while True:
                work(pending.popleft())
                with reporting:
                    report("Fetching services", next(finished), total)

    try:
        for thread in [in_thread(drain) for _ in range(min(_SIDE_BY_SIDE, len(pending)))]:
            thread.result()
    finally:
        pending.clear()  # After Ctrl-C, the threads start nothing more.
