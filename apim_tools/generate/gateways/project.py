"""The services of a project as one generator follows them: which are selected, under what name, at what version."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count
from typing import Any

from apim_tools.base.errors import SourceError, hint
from apim_tools.catalog.membership import Standing
from apim_tools.generate.gateways.gateway import Choices, Project, asking, described, left_out, natural, pick_version
from apim_tools.generate.gateways.roster import Roster
from apim_tools.generate.sources.address import public_address, whole_address
from apim_tools.generate.sources.remote import refreshing
from apim_tools.model.description import Description
from apim_tools.storage.cache import Cache

Listing = Mapping[str, Sequence[str]]
"""The name of each service, with the ids and other names that find it too."""

_VERSION = re.compile(r"(\d+(?:[._-]\d+)*)([^+]*)")
_NUMBERED = re.compile(r"^\d|(?<![a-z])v(?:ersion)?[ _-]?\d")
_TRIAL = re.compile(
    r"(?<![a-z])(?:canary|demo|dev(?:elop(?:ment)?)?|feature|(?:non|pre)[ _-]?prod(?:uction)?|qa|sandbox"
    r"|stag(?:e|ing)|stg|test(?:ing)?|uat)(?![a-z])"
    r"|^\D*(?<![a-z])(?:alpha|beta|preview)(?![a-z])"  # After a number, these mark a pre-release.
)
_PRODUCTION = re.compile(r"(?<![a-z])(?:prod(?:uction)?|prd|live|\$default)(?![a-z])")


@dataclass
class Member:
    """The source of one service of a project. It lists no services, since it is handed its record at each refresh."""

    project: Project
    name: str
    version: str | None = None
    """The version that `versions=` asks for, or the highest at the first fetch."""
    full_version: str | None = None
    cached_version: str | None = None
    api_id: str | None = None
    record: Any = field(default=None, repr=False)
    wanted: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "record": None}

    def _whole_address(self) -> str:
        return f"{whole_address(self.project)} {self.name!r} {self.wanted!r}"

    def ids(self, api_id: str | None = None) -> frozenset[str]:
        """Empty until the gateway has listed the service."""
        if self.record is None:
            return frozenset()
        return frozenset(map(str.casefold, self.project.gateway._service_ids(self.record, api_id)))  # noqa: SLF001

    def fetch(self, previous: Description | None) -> Description:
        gateway = self.project.gateway
        owner = f'the service "{self.name}" of {self.project.gateway!r}'
        with asking(gateway, f'"{self.name}"'), refreshing(previous):
            versions = gateway.list_versions(self.record)
            version = self.version or self.wanted or self._first_version(versions, owner)
            record, full_version = pick_version(versions, version, self.full_version, owner)
            description = described(gateway, record, previous, self.project.name, self.name, version)
            self.version = version
            self.full_version = full_version
            self.api_id = gateway._api_id(record)  # noqa: SLF001
            return description

    def _first_version(self, versions: Mapping[str, Any], owner: str) -> str:
        if not versions:
            raise SourceError(" ".join([f"{owner} has no version.", *left_out(versions).values()]))
        if self.cached_version and self.cached_version in versions:
            return self.cached_version
        gateway = self.project.gateway
        preference = {name: gateway._preference(self.record, version) for name, version in versions.items()}  # noqa: SLF001
        ranked = sorted(versions, key=lambda name: (preference[name], _height(name)), reverse=True)
        return next((name for name in ranked if gateway._has_openapi(versions[name])), ranked[0])  # noqa: SLF001


def _height(version: str) -> tuple[Any, ...]:
    """Orders versions and stages: dev, test2, Original, pr-7, prod, v9, v10-beta, v10. The alphabet settles a tie."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", str(version)).lower()
    found = _VERSION.search(name)
    production = bool(_PRODUCTION.search(name))
    numbers = [int(number) for number in re.findall(r"\d+", found[1])] if found else []
    standing = not _TRIAL.search(name), production or bool(_NUMBERED.search(name))
    return standing, numbers, not (found and found[2]), production, bool(_PRODUCTION.fullmatch(name)), natural(name)


class Members:
    """A service keeps its name and its version for as long as the generator lives, even if it leaves and returns."""

    def __init__(self, project: Project, cache: Cache | None) -> None:
        self.project = project
        self.roster = Roster(cache, public_address(project) if cache else "")
        self._known: dict[str, Member] = {}
        self._names: set[str] = set()
        """Every name that the gateway has listed. One such as "Orders [beta]" is no glob, even once it has gone."""

    def list_services(self) -> tuple[Listing, dict[str, str], dict[str, SourceError]]:
        """Asks the gateway, and hands each member its record. Also says why any other service is left out."""
        gateway = self.project.gateway
        with asking(gateway, str(self.project)):
            services = gateway.list_services(gateway._find_project(self.project.name))  # noqa: SLF001
        aliases: dict[int, list[str]] = {}
        for alias, record in services.aliases.items() if isinstance(services, Choices) else ():
            aliases.setdefault(id(record), []).append(alias)
        listing = {}
        for name, record in self._named(services):
            self._member(name).record = record
            listing[name] = aliases.get(id(record), [])
        self.roster.note({name: self._member(name).ids() for name in listing})
        self._names.update(left_out(services))
        return listing, left_out(services), services.unread if isinstance(services, Choices) else {}

    def _named(self, services: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Routes are keyed on names, so a service that the gateway knows by an id keeps the name that it came with."""
        by_id = services.aliases if isinstance(services, Choices) else {}
        ids = {name: member.api_id.casefold() for name, member in self._known.items() if member.api_id}
        held = {id(by_id[api_id]): name for name, api_id in ids.items() if api_id in by_id}
        taken = set(held.values())
        for name, record in services.items():
            if id(record) in held:
                yield held[id(record)], record
            elif name in taken:
                others = (f"{name} ({number})" for number in count(2))
                yield next(other for other in others if other not in taken and other not in services), record
            else:
                yield name, record

    def _member(self, name: str) -> Member:
        return self._known.setdefault(name, Member(self.project, name))

    def selected(self, listing: Listing) -> dict[str, Member]:
        self._names.update(listing)
        members = {name: self._member(name) for name, aliases in listing.items() if self.selects(name, aliases)}
        for given, version in self.project.versions.items():
            for name in self._matches(given, listing):
                self._member(name).wanted = version
        return members

    def standings(self, members: Mapping[str, Member]) -> tuple[dict[str, Standing], frozenset[str]]:
        """Each service's standing, and the services that joined later, whatever `services=` says of them."""
        in_use = {name: member.ids(member.api_id) or self.roster.last_ids(name) for name, member in members.items()}
        listed = self.roster.standings(in_use)
        standings = {name: self._by_services(name, in_use[name], standing) for name, standing in listed.items()}
        return standings, frozenset(name for name, standing in listed.items() if standing is not Standing.KNOWN)

    def _by_services(self, name: str, ids: frozenset[str], standing: Standing) -> Standing:
        """What `services=` makes of a selected service's standing. A name there was not meant for a namesake."""
        patterns = self.project.services
        if patterns is None:
            return standing
        if standing is not Standing.NAMESAKE and name in patterns:
            return Standing.NAMED
        if any(pattern.casefold() in ids for pattern in patterns):
            return Standing.NAMED
        return standing if standing is Standing.NAMESAKE and "*" not in patterns else Standing.KNOWN

    def selects(self, name: str, aliases: Sequence[str] = ()) -> bool:
        patterns = self.project.services
        return patterns is None or any(self._is_named(pattern, name, aliases) for pattern in patterns)

    def misses(self, given: Sequence[str], setting: str, listing: Listing) -> list[str]:
        """A message for each of these names that no service has."""
        return [
            f'{setting}: {self.project} has no service "{name}". {hint(name, listing, "Its services")}'
            for name in given
            if not self._matches(name, listing)
        ]

    def _matches(self, pattern: str, listing: Listing) -> list[str]:
        return [name for name, aliases in listing.items() if self._is_named(pattern, name, aliases)]

    def _is_named(self, pattern: str, name: str, aliases: Sequence[str]) -> bool:
        is_glob = "*" in pattern or pattern not in self._names
        return pattern == name or (is_glob and fnmatchcase(name, pattern)) or pattern.casefold() in aliases
