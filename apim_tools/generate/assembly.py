"""Builds a catalog from descriptions and settings. A lone service is handled as a project of one, without a prefix.

`build_catalog` is pure: it changes none of its arguments, and neither logs nor stores anything. All that one build
hands to the next is in its result. `refresh/live.py` fetches before it, and stores and announces after it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs

from apim_tools.base.progress import report
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.catalog import Catalog
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.catalog.membership import Membership, Servers, Standing
from apim_tools.generate.builder import BuiltService, Rivals, ServiceInputs, build_service, has_argument
from apim_tools.generate.compression import Parsed
from apim_tools.generate.fetched import Fetched, cause_of
from apim_tools.generate.filters import Filters
from apim_tools.generate.identity import Pins, ProjectPins
from apim_tools.generate.mismatches import Review
from apim_tools.generate.names import Naming, service_prefix
from apim_tools.generate.settings import Settings

BuildService = Callable[[ServiceInputs], tuple[BuiltService, Pins]]


@dataclass(frozen=True)
class Reusable:
    """What the next build with the same settings and filters keeps, wherever the descriptions are unchanged."""

    catalog: Catalog
    services: Mapping[str, BuiltService] = field(default_factory=dict)
    source_warnings: list[str] | None = None
    """What is wrong with the source, as against its descriptions or the settings. None where that is not known."""


@dataclass(frozen=True)
class Build:
    """A catalog, with what the next build and the caller need to know of it."""

    reusable: Reusable
    pins: ProjectPins
    review: Review
    up_to_date: list[str]
    """The services whose latest description could be built."""
    is_whole: bool
    """Whether no service failed."""

    @property
    def catalog(self) -> Catalog:
        return self.reusable.catalog


def build_catalog(
    fetched: Fetched,
    settings: Settings,
    filters: Filters,
    *,
    pins: ProjectPins | None = None,
    last: Reusable | None = None,
    known_servers: Servers | None = None,
    build_one: BuildService = build_service,
) -> Build:
    """A setting that can't be met raises in the first catalog. A later one only warns, so that agents keep running.

    Args:
        fetched: The descriptions.
        settings: The generator's settings.
        filters: Which operations become tools.
        pins: What earlier builds settled.
        last: What the last build left for reuse; None for a generator's first catalog.
        known_servers: The set that a project's functions will refer to. The build neither reads nor changes it, and
            the caller adds the result's `pins.servers` to it. Without it, functions know the servers of this build.
        build_one: Builds one service. A cache can stand in for it.
    """
    servers: Servers = set() if known_servers is None else known_servers
    assembly = _Assembly(fetched, settings, filters, pins, servers, build_one)
    services = assembly.build_services(last.services if last else {})
    if known_servers is None:
        servers.update(assembly.pins.servers)
    source_warnings = [*fetched.warnings, *_failure_warnings(assembly.failures, services)]
    review = Review(fetched, services, settings, filters, assembly.pins.own_fixed, source_warnings)
    is_whole = not assembly.failures
    if last is None:
        review.require_sound(settings_too=is_whole)
    assembly.pins.settle()
    if last and last.services == services and last.source_warnings == source_warnings:
        catalog = last.catalog
    else:
        catalog = _catalog(services, source_warnings, review)
    up_to_date = [name for name, built in services.items() if built.service is fetched.services[name]]
    return Build(Reusable(catalog, services, source_warnings), assembly.pins, review, up_to_date, is_whole)


def _catalog(services: Mapping[str, BuiltService], source_warnings: list[str], review: Review) -> Catalog:
    own = (f"{name}: {line}" if name else line for name, built in services.items() for line in built.warnings)
    warnings = dict.fromkeys([*source_warnings, *own, *review.urgent_warnings, *review.other_warnings()])
    return Catalog((function for built in services.values() for function in built.functions), warnings)


def _failure_warnings(failures: Mapping[str, str], services: Mapping[str, BuiltService]) -> Iterator[str]:
    for name, cause in failures.items():
        outcome = "keeps its last good tools" if name in services else "is left out"
        yield f'The service "{name}" {outcome}: {" ".join(cause.split())}'


class _Assembly:
    """The working state of one build. It changes only its own copy of the pins."""

    def __init__(
        self,
        fetched: Fetched,
        settings: Settings,
        filters: Filters,
        pins: ProjectPins | None,
        known_servers: Servers,
        build_one: BuildService,
    ) -> None:
        self._fetched = fetched
        self._settings = settings
        self._filters = filters
        self._known_servers = known_servers
        self._build_one = build_one
        self.failures = dict(fetched.failures)
        listed = fetched.listed
        self.pins = pins.copy() if pins else ProjectPins(listed)
        if fetched.project:
            for name in listed - self.pins.own_fixed.keys():
                self.pins.own_fixed[name] = self._own_fixed(name)
        self._prefixes = {name: service_prefix(name) for name in {*fetched.services, *self.pins.services} if name}

    def build_services(self, earlier: Mapping[str, BuiltService]) -> dict[str, BuiltService]:
        services = {}
        for done, (name, service) in enumerate(self._fetched.services.items(), 1):
            built = self._build_or_reuse(name, service, earlier.get(name))
            if built:
                services[name] = built
            report("Building services", done, len(self._fetched.services))
        return services

    def _build_or_reuse(self, name: str, service: Parsed, earlier: BuiltService | None) -> BuiltService | None:
        built = earlier if earlier and earlier.service is service else self._build(name, service) or earlier
        return self._join_project(name, built) if built and self._fetched.project else built

    def _build(self, name: str, service: Parsed) -> BuiltService | None:
        try:
            built, pins = self._build_one(self._inputs(name, service))
        except Exception as error:
            if self._fetched.project is None:
                raise
            self.failures[name] = cause_of(error)
            return None
        self.pins.services[name] = pins
        return built

    def _inputs(self, name: str, service: Parsed) -> ServiceInputs:
        pins = self._pins_of(name)
        rivals = Rivals(self._taken(name, pins), self._other_prefixes(name))
        return ServiceInputs(service, self._settings_of(name), self._filters, pins, rivals)

    def _pins_of(self, name: str) -> Pins:
        return self.pins.of(name, self._settings.service_name or self._fetched.services[name].name)

    def _settings_of(self, name: str) -> Settings:
        fixed = self._settings.fixed
        own = {bare: fixed[given] for given, bare in self.pins.own_fixed.get(name, {}).items()}
        return replace(self._settings, service_prefix=self._prefixes.get(name, ""), fixed=fixed | own)

    def _own_fixed(self, name: str) -> dict[str, str]:
        """`Orders_tenant` stands for the `tenant` of Orders, unless an operation has an argument of that very name."""
        own = {}
        prefix = service_prefix(name)
        services = self._fetched.services.values()
        for given in self._settings.fixed:
            bare = given.removeprefix(self._settings.prefix).removeprefix(prefix)
            is_prefixed = bare and given.endswith(prefix + bare)
            if is_prefixed and not any(has_argument(service, given, self._settings) for service in services):
                own[given] = bare
        return own

    def _taken(self, name: str, pins: Pins) -> set[str]:
        """The tool names that another service has or wants.

        The services "a b" and "a.b" get the same prefix, and a tool "a_b_c" may belong to "a" or to "a_b".
        """
        taken: set[str] = set()
        mine = self._prefixes.get(name, "")
        for rival, prefix in self._prefixes.items():
            if rival != name and (prefix.startswith(mine) or mine.startswith(prefix)):
                taken.update(self.pins.services[rival].by_name if rival in self.pins.services else ())
                service = self._fetched.services.get(rival)
                if service:
                    overridden = dict(self._pins_of(rival).overridden)
                    taken.update(Naming(service, self._settings_of(rival), overridden, rival).names.values())
        return taken - pins.by_name.keys()

    def _other_prefixes(self, name: str) -> tuple[str, ...]:
        others = [service_prefix(rival) for rival in sorted(self.pins.listed - {name})]
        return *others, *(self._settings.prefix + prefix for prefix in others)

    def _join_project(self, name: str, built: BuiltService) -> BuiltService:
        """Records the service's servers, and tells each function how its service came into the project.

        Even an unchanged description needs this, since another API may have taken the service's name.
        """
        listed = self._fetched.standings.get(name, Standing.KNOWN)
        if built.standing is listed:
            return built
        service_name = self.pins.services[name].service_name
        functions = []
        for blueprint in map(blueprint_of, built.functions):
            standing = Standing.NEW_ORIGIN if self._is_at_new_origin(name, listed, blueprint) else listed
            if blueprint.operation.server:
                self.pins.servers.add((service_name, blueprint.operation.server, standing))
            functions.append(Function(structs.replace(blueprint, membership=Membership(standing, self._known_servers))))
        return replace(built, functions=functions, standing=listed)

    def _is_at_new_origin(self, name: str, listed: Standing, blueprint: Blueprint) -> bool:
        return listed is Standing.KNOWN and self.pins.is_late(name) and not self.pins.has_origin(blueprint.operation)
