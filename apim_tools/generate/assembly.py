"""Puts a generator's catalog together from its services, and builds again only those that changed."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from apim_tools.base.errors import warn_user
from apim_tools.catalog.blueprint import Membership
from apim_tools.catalog.catalog import Catalog
from apim_tools.generate.builder import Builder, Part, Rivals, has_argument
from apim_tools.generate.compression import Parsed
from apim_tools.generate.fetched import Fetched, cause_of
from apim_tools.generate.filters import Filters
from apim_tools.generate.identity import Pins, ProjectPins
from apim_tools.generate.mismatches import Review
from apim_tools.generate.names import Naming, service_prefix
from apim_tools.generate.settings import Settings
from apim_tools.model.operation import Operation

logger = logging.getLogger("apim_tools.live")


class Assembly:
    """One version of a generator's catalog. A lone service is handled as a project of one, without a prefix."""

    def __init__(
        self, fetched: Fetched, settings: Settings, filters: Filters, pins: ProjectPins | None, last: "Assembly | None"
    ) -> None:
        self._fetched, self._settings, self._filters = fetched, settings, filters
        self.pins = pins or ProjectPins(frozenset({*fetched.services, *fetched.failures}), {})
        for name in {*fetched.services, *fetched.failures} - self.pins.own_fixed.keys() if fetched.project else ():
            self.pins.own_fixed[name] = self._own_fixed(name)
        self._prefixes = {name: service_prefix(name) for name in {*fetched.services, *self.pins.services} if name}
        self._failures = dict(fetched.failures)
        earlier = last.parts if last else {}
        built = {name: self._part(name, service, earlier.get(name)) for name, service in fetched.services.items()}
        self.parts: dict[str, Part] = {name: part for name, part in built.items() if part}
        self.troubles = [*fetched.warnings, *self._failed()]
        """What is wrong with the source, as against its descriptions or the settings."""
        self.review = Review(fetched, self.parts, settings, filters, self.pins.own_fixed, self.troubles)
        unchanged = last is not None and self.parts == last.parts and self.troubles == last.troubles
        self.catalog: Catalog = last.catalog if last and unchanged else self._catalog(first=last is None)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the parsed descriptions, so that another process builds every service again."""
        return {"pins": self.pins, "catalog": self.catalog, "parts": {}, "troubles": None}

    def _catalog(self, *, first: bool) -> Catalog:
        """A setting that can't be met raises in the first catalog. A refresh only warns, so agents keep running."""
        if first:
            self.review.require_sound(settings_too=self.is_whole)
        self.pins.settle()
        own = (f"{name}: {line}" if name else line for name, part in self.parts.items() for line in part.warnings)
        warnings = dict.fromkeys([*self.troubles, *own, *self.review.urgent_warnings, *self.review.other_warnings()])
        return Catalog((function for part in self.parts.values() for function in part.functions), warnings)

    def announce(self, last: Catalog | None) -> None:
        """Tells what is new since the last catalog, because a toolkit's user never reads `catalog.warnings`."""
        if last is self.catalog:
            return
        urgent, known = self.review.urgent_warnings, set(last.warnings if last is not None else ())
        for warning in urgent if last is None else ():
            warn_user(warning)
        for warning in [*self.troubles, *(urgent if last is not None and self._fetched.project else ())]:
            if warning not in known:
                logger.warning("%s", warning)
        if last is not None and (changes := last.diff(self.catalog)):
            logger.info("The tools of %s changed: %s", self.review.subject, changes)

    @property
    def good(self) -> list[str]:
        """The services whose latest description could be built."""
        return [name for name, part in self.parts.items() if part.service is self._fetched.services[name]]

    @property
    def is_whole(self) -> bool:
        return not self._failures

    def _part(self, name: str, service: Parsed, earlier: Part | None) -> Part | None:
        if earlier and earlier.service is service:
            return earlier
        pins = self._pins_of(name)
        try:
            rivals = Rivals(self._taken(name, pins), self._other_prefixes(name))
            builder = Builder(service, self._settings_of(name), self._filters, pins, rivals)
            return builder.build(lambda operation: self._membership(name, operation))
        except Exception as error:
            if self._fetched.project is None:
                raise
            self._failures[name] = cause_of(error)
            return earlier

    def _failed(self) -> Iterator[str]:
        for name, cause in self._failures.items():
            outcome = "keeps its last good tools" if name in self.parts else "is left out"
            yield f'The service "{name}" {outcome}: {" ".join(cause.split())}'

    def _pins_of(self, name: str) -> Pins:
        return self.pins.of(name, self._settings.service_name or self._fetched.services[name].name)

    def _settings_of(self, name: str) -> Settings:
        fixed = self._settings.fixed
        own = {bare: fixed[given] for given, bare in self.pins.own_fixed.get(name, {}).items()}
        return replace(self._settings, service_prefix=self._prefixes.get(name, ""), fixed=fixed | own)

    def _own_fixed(self, name: str) -> dict[str, str]:
        """`Orders_tenant` stands for the `tenant` of Orders, unless an operation has an argument of that very name."""
        own, prefix, services = {}, service_prefix(name), self._fetched.services.values()
        for given in self._settings.fixed:
            bare = given.removeprefix(self._settings.prefix).removeprefix(prefix)
            is_prefixed = bare and given.endswith(prefix + bare)
            if is_prefixed and not any(has_argument(service, given, self._settings) for service in services):
                own[given] = bare
        return own

    def _taken(self, name: str, pins: Pins) -> set[str]:
        """The names that another service has or wants too: "a b" and "a.b" clean alike, and "a_b_c" fits "a" too."""
        taken: set[str] = set()
        mine = self._prefixes.get(name, "")
        for rival, prefix in self._prefixes.items():
            if rival != name and (prefix.startswith(mine) or mine.startswith(prefix)):
                taken.update(self.pins.services[rival].by_name if rival in self.pins.services else ())
                if service := self._fetched.services.get(rival):
                    overridden = dict(self._pins_of(rival).overridden)
                    taken.update(Naming(service, self._settings_of(rival), overridden, rival).names.values())
        return taken - pins.by_name.keys()

    def _other_prefixes(self, name: str) -> tuple[str, ...]:
        others = [service_prefix(rival) for rival in self.pins.listed - {name}]
        return *others, *(self._settings.prefix + prefix for prefix in others)

    def _membership(self, name: str, operation: Operation) -> Membership | None:
        if (project := self._fetched.project) is None:
            return None
        is_late = self.pins.is_late(name)
        is_open = project.services is None and self._settings.refresh is not None
        if operation.server:
            self.pins.servers.add((self.pins.services[name].service_name, operation.server))
        return Membership(is_open, is_late, is_late and not self.pins.has_origin(operation), self.pins.servers)
