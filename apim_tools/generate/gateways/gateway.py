"""What all gateways share: the cascade from project to service to version, and the source at its end."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from apim_tools.base.errors import APIMError, SettingsError, SourceError, hint
from apim_tools.base.locks import ProcessLock
from apim_tools.generate.sources.address import whole_address
from apim_tools.generate.sources.errors import logger
from apim_tools.generate.sources.memory import snapshot
from apim_tools.generate.sources.remote import refreshing
from apim_tools.model.description import Description, Source
from apim_tools.openapi.servers import declared_servers

T = TypeVar("T")


class Choices(dict[str, T]):
    """Records by name, from `(name, id, record)`. An id also finds its record, and tells namesakes apart.

    `left_out` says why each other name is no choice, in a clause such as "it is an OData API".
    `unread` has the failure of each entry that could not be read for its name, by its id.
    """

    def __init__(self, entries: Iterable[tuple[str, str, T]], left_out: Mapping[str, str] | None = None) -> None:
        self.left_out = dict(left_out or {})
        self.unread: dict[str, SourceError] = {}
        listed = list(entries)
        uses = Counter(name for name, _, _ in listed)
        super().__init__((name if uses[name] == 1 else f"{name} ({key})", record) for name, key, record in listed)
        self.aliases = {key.casefold(): record for _, key, record in listed}
        self.full_names = {f"{name} ({key})": record for name, key, record in listed}

    def __missing__(self, name: str) -> T:
        return self.aliases[name.casefold()]


def pick(choices: Mapping[str, T], name: str, level: str, owner: str) -> T:
    try:
        return choices[str(name)]
    except KeyError:
        if isinstance(choices, Choices) and (why := choices.left_out.get(str(name))):
            raise SourceError(f'{owner} leaves out the {level} "{name}", because {why}.') from None
        advice = hint(str(name), choices, f"Its {level}s")
        raise SourceError(f'{owner} has no {level} "{name}". {advice}') from None


def pick_version(versions: Mapping[str, T], name: str, full_name: str | None, owner: str) -> tuple[T, str | None]:
    """The record, and its `name (id)`, which finds it again after a namesake has come or gone."""
    known: Mapping[str, T] = versions.full_names if isinstance(versions, Choices) else {}
    record = known[full_name] if full_name and full_name in known else pick(versions, name, "version", owner)
    return record, next((key for key, each in known.items() if each is record), None)


def left_out(choices: Mapping[str, Any]) -> dict[str, str]:
    """A warning for each name that the gateway has, but that is no choice."""
    reasons = choices.left_out if isinstance(choices, Choices) else {}
    return {name: f'"{name}" is left out, because {why}.' for name, why in reasons.items()}


def _names(choices: Mapping[str, Any]) -> list[str]:
    for warning in left_out(choices).values():
        logger.warning("%s", warning)
    return list(choices)


def natural(name: str) -> list[str | int]:
    """A sort key by which v2 comes before v10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


@dataclass
class _Answer:
    lock: ProcessLock = field(default_factory=ProcessLock)
    future: Future[Any] = field(default_factory=Future)


_answers: ContextVar[dict[Hashable, _Answer] | None] = ContextVar("apim_tools.answers", default=None)


@contextmanager
def one_refresh() -> Iterator[None]:
    """The scope of `once_per_refresh`, which threads that are started within it share."""
    token = _answers.set({} if _answers.get() is None else _answers.get())
    try:
        yield
    finally:
        _answers.reset(token)


def once_per_refresh(key: Hashable, listing: Callable[[], T]) -> T:
    """Asks for a listing that several services need only once in a refresh. They share its failure too."""
    if (answers := _answers.get()) is None:
        return listing()
    answer = answers.setdefault(key, _Answer())
    with answer.lock:
        if not answer.future.done():
            try:
                answer.future.set_result(listing())
            except Exception as error:
                answer.future.set_exception(error)
    return cast(T, answer.future.result())


class Gateway(ABC):
    """The base of every gateway. To add one, write the `list_` methods and `describe`.

    Each listing maps a name to a record of your choosing, such as an id, which is handed to the next level.
    All are asked again at each refresh, perhaps from another thread, and for a whole project from several at once.
    Where one fails, raise `SourceError`.

    Example:
        class Registry(Gateway):
            def list_projects(self):
                return {"default": None}

            def list_services(self, project):
                return {api["name"]: api for api in client.get("/apis").json()}

            def list_versions(self, service):
                return service["spec_urls"]

            def describe(self, version, previous):
                return Description(content=client.get(version).content, location=version)
    """

    @abstractmethod
    def list_projects(self) -> Mapping[str, Any]:
        """Each project's name, with its record."""

    @abstractmethod
    def list_services(self, project: Any) -> Mapping[str, Any]:
        """Each service of the project whose record this is."""

    @abstractmethod
    def list_versions(self, service: Any) -> Mapping[str, Any]:
        """Each version of the service whose record this is."""

    def list_base_urls(self, version: Any) -> Iterable[str]:
        """Where the version is served, best first. With none, the description's own servers hold."""
        return ()

    @abstractmethod
    def describe(self, version: Any, previous: Description | None) -> Description:
        """The version's OpenAPI description, or `previous` where that is known to be current."""

    def projects(self) -> list[str]:
        """The choices for `project`."""
        return list(self.list_projects())

    def services(self, project: str) -> list[str]:
        """The choices for `service`."""
        return _names(self.list_services(self._find_project(project)))

    def versions(self, project: str, service: str) -> list[str]:
        """The choices for `version`."""
        return _names(self.list_versions(self._find_service(project, service)))

    def base_urls(self, project: str, service: str, version: str) -> list[str]:
        """The choices for a generator's `base_url`. The first is the default."""
        record = self._find_version(project, service, version)
        return list(dict.fromkeys(self.list_base_urls(record))) or declared_servers(self.describe(record, None))

    def service(self, project: str, service: str, version: str) -> Source:
        """A source for `FunctionGenerator`. The names are checked at once."""
        record, full_version = self._follow_version(project, service, version)
        return Service(self, project, service, version, self._api_id(record), full_version)

    def project(
        self,
        name: str | None,
        *,
        services: str | Iterable[str] | None = None,
        versions: Mapping[str, str] | None = None,
    ) -> "Project":
        """A source for `FunctionGenerator` with every service of a project. Nothing is asked until it is used.

        `services` selects names or globs. `versions` maps a service to its version, which is otherwise the one that
        the gateway marks as current, or the highest.
        """
        return Project(self, name, None if services is None else _patterns(services), _versions(versions or {}))

    def __repr__(self) -> str:
        return type(self).__name__

    def _find_project(self, project: str) -> Any:
        return pick(self.list_projects(), project, "project", repr(self))

    def _find_service(self, project: str, service: str, api_id: str | None = None) -> Any:
        services = self.list_services(self._find_project(project))
        if api_id and isinstance(services, Choices) and api_id.casefold() in services.aliases:
            return services.aliases[api_id.casefold()]
        return pick(services, service, "service", f'the project "{project}" of {self!r}')

    def _find_version(self, project: str, service: str, version: str) -> Any:
        return self._follow_version(project, service, version)[0]

    def _follow_version(
        self, project: str, service: str, version: str, api_id: str | None = None, full_version: str | None = None
    ) -> tuple[Any, str | None]:
        versions = self.list_versions(self._find_service(project, service, api_id))
        return pick_version(versions, version, full_version, f'the service "{service}" of {self!r}')

    def _api_id(self, version: Any) -> str | None:
        """The id of the version's service, which still finds it after a rename, or when another takes the same name."""
        return None

    def _service_ids(self, service: Any, api_id: str | None = None) -> Iterable[str]:
        """The ids that tell a service from a later one of the same name. `api_id` is that of the version in use."""
        return ()

    def _preference(self, service: Any, version: Any) -> int:
        """The gateway's own word on which version to use. A project takes the highest of the most preferred."""
        return 0

    def _has_openapi(self, version: Any) -> bool:
        """For a gateway whose listing can't tell. A project asks from the highest version down."""
        return True

    def _asset_path(self, project: Any, service: str, version: str) -> str:
        """The `path` of `sl_tool_metadata`, where `describe` gives none."""
        return f"/{project}/{service}/{version}"


@dataclass(frozen=True)
class Service:
    """One version of one service."""

    gateway: Gateway
    project: str
    name: str
    version: str
    api_id: str | None
    full_version: str | None = None

    def _whole_address(self) -> str:
        return f"{whole_address(self.gateway)} {self.project!r} {self.name!r} {self.version!r}"

    def fetch(self, previous: Description | None) -> Description:
        with asking(self.gateway, f'"{self.name}" {self.version}'), refreshing(previous), one_refresh():
            names = self.project, self.name, self.version
            record, _ = self.gateway._follow_version(*names, self.api_id, self.full_version)  # noqa: SLF001
            return described(self.gateway, record, previous, *names)


@dataclass(frozen=True)
class Project:
    """Every service of one project, or those that `services` selects. `project.py` follows them."""

    gateway: Gateway
    name: Any
    services: tuple[str, ...] | None
    versions: Mapping[str, str]

    def __str__(self) -> str:
        return repr(self.gateway) if self.name is None else f'the project "{self.name}" of {self.gateway!r}'

    def _whole_address(self) -> str:
        return f"{whole_address(self.gateway)} {self.name!r}"


@contextmanager
def asking(gateway: Gateway, what: str) -> Iterator[None]:
    """Turns whatever a gateway's own code raises into a `SourceError`."""
    try:
        yield
    except APIMError:
        raise
    except Exception as error:  # Only its type is quoted, as its text may hold a secret.
        raise SourceError(f"{gateway!r} failed to give {what}: {type(error).__name__}.") from error


def described(
    gateway: Gateway, record: Any, previous: Description | None, project: Any, service: str, version: str
) -> Description:
    """A version's description. What the gateway's `describe` leaves unset is filled in from the cascade."""
    found = gateway.describe(record, previous)
    filled = replace(
        found,
        # Copy a dict, or a change that the gateway makes in place would never be noticed.
        content=snapshot(found.content) if isinstance(found.content, Mapping) else found.content,
        service_name=found.service_name or service,
        version_name=found.version_name or version,
        asset_path=found.asset_path or gateway._asset_path(project, service, version),  # noqa: SLF001
        base_url=next(iter(gateway.list_base_urls(record)), found.base_url),
    )
    return found if filled == found else filled


def _patterns(services: Any) -> tuple[str, ...]:
    names = tuple(services) if isinstance(services, Iterable) and not isinstance(services, str) else (services,)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise SettingsError(f'services takes names or globs, such as ["Orders", "Pay*"], not {services!r}.')
    return names


def _versions(versions: Any) -> dict[str, str]:
    if not isinstance(versions, Mapping) or not all(
        isinstance(text, str) for pair in versions.items() for text in pair
    ):
        raise SettingsError(f'versions maps services to versions, as in {{"Orders": "v2"}}, not {versions!r}.')
    return dict(versions)
