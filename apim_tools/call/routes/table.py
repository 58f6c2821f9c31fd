"""Which route a call takes, and the mistakes in a router that show when its tools are built."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from apim_tools.base.errors import SettingsError, hint, warn_user
from apim_tools.call.auth.credentials import places_of
from apim_tools.call.routes.namesakes import refuse_namesakes
from apim_tools.call.routes.route import Route, compiled, credentials_of, has_secrets
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Function, blueprint_of

Key = str | tuple[str, str]
Document = Mapping[str, Any]

EVERY_ENDPOINT = "*"

_CONSTANT = {"sl_type": "function"}
_KEYS = (*_CONSTANT, "strict", "name", "description", "sl_tool_metadata", "json_schema")


class FunctionDocument(Document):
    """A function's definition, each part made only if a condition asks for it."""

    def __init__(self, function: Function, metadata: Document | None = None) -> None:
        self._function = function
        self._metadata = metadata or blueprint_of(function).metadata

    def __getitem__(self, key: str) -> Any:
        if key == "sl_tool_metadata":
            return self._metadata
        blueprint = blueprint_of(self._function)
        return getattr(blueprint, key) if key in _KEYS and key not in _CONSTANT else _CONSTANT[key]

    def __iter__(self) -> Iterator[str]:
        return iter(_KEYS)

    def __len__(self) -> int:
        return len(_KEYS)


def metadata_of(document: Document) -> Document | None:
    metadata = document.get("sl_tool_metadata")
    return metadata if isinstance(metadata, Mapping) else None


def holds(route: Route, document: Document) -> bool:
    if isinstance(route.when, str):
        return compiled(route.when).matches(document)
    if not callable(route.when):
        return True
    metadata = metadata_of(document)
    try:
        answer = metadata is not None and route.when(deepcopy(dict(metadata)))
    except LookupError:
        return False  # As in an expression: the document lacks the field.
    except Exception as error:
        raise SettingsError(f"the predicate of {route!r} raised {type(error).__name__}. Correct it.") from error
    if inspect.iscoroutine(answer):
        answer.close()
        raise SettingsError(f"the predicate of {route!r} gave a coroutine. Make it a plain function.")
    return bool(answer)


class RouteEntry(NamedTuple):
    route: Route
    label: str
    key: Key | None = None

    @property
    def is_whole_service(self) -> bool:
        return isinstance(self.key, tuple) and self.key[1] == EVERY_ENDPOINT


class RouteTable:
    """The first that holds wins: `(service, endpoint)`, `(service, "*")`, a bare endpoint, a listed route, the default.

    A key that names the service comes before a bare one, which may be meant for another service's endpoint.
    """

    def __init__(self, routes: object, default: object) -> None:
        entries = list(_entries(routes))
        self._keyed = {entry.key: entry for entry in entries if entry.key is not None}
        self._ordered = [entry for entry in entries if entry.key is None]
        if default is not None:
            self._ordered.append(_default_entry(default))
        self._owners: dict[str, Any] = {}  # The one service that each bare key serves.
        self._seen: set[object] = set()

    @property
    def entries(self) -> list[RouteEntry]:
        return [*self._keyed.values(), *self._ordered]

    @property
    def empty(self) -> bool:
        return not (self._keyed or self._ordered)

    def find(self, document: Document, *, claim: bool = False) -> RouteEntry | None:
        """With `claim`, a bare key that matches serves this document's service from now on, and no other."""
        entry = self._by_key(document) if self._keyed else None
        if entry and isinstance(entry.key, str):
            service, endpoint = _names(document)
            owner = self._owners.setdefault(endpoint, service) if claim else self._owners.get(endpoint, service)
            entry = entry if owner == service else None
        if entry and claim:
            self._seen.add(entry.key)  # Its endpoint may have come with a refresh, after the tools were built.
        return entry or next((entry for entry in self._ordered if holds(entry.route, document)), None)

    def owner(self, endpoint: str) -> Any:
        return self._owners.get(endpoint)

    def keyed_within(self, service: str, endpoints: frozenset[str]) -> bool:
        """Whether every route but the default is keyed on one of this service's endpoints."""
        own = endpoints | {(service, endpoint) for endpoint in (*endpoints, EVERY_ENDPOINT)}
        return self._keyed.keys() <= own and all(entry.route.when is None for entry in self._ordered)

    def bind(self, documents: Sequence[Document]) -> list[str]:
        """Tie each bare key to its one service, or raise. Gives a warning for each key that has matched nothing."""
        if not self._keyed:
            return []
        owners = dict(self._owners)
        for document in documents:
            service, endpoint = _names(document)
            self._seen.update(key for key in _keys(service, endpoint) if key in self._keyed)
            entry = self._by_key(document)
            if entry and isinstance(entry.key, str) and owners.setdefault(endpoint, service) != service:
                raise SettingsError(_ambiguous(endpoint, owners[endpoint], service))
        for endpoint, service in owners.items():
            self._owners.setdefault(endpoint, service)
        unmatched = [_unmatched(key, documents) for key in self._keyed if key not in self._seen]
        return [*unmatched, *self._shadowed(documents)]

    def _shadowed(self, documents: Sequence[Document]) -> Iterator[str]:
        unowned = {key for key in self._keyed if isinstance(key, str)} - self._owners.keys()
        for document in documents if unowned else ():
            service, endpoint = _names(document)
            if endpoint in unowned and (entry := self._by_key(document)) and entry.is_whole_service:
                unowned.remove(endpoint)
                yield (
                    f'the router\'s key "{endpoint}" is not used, because {entry.key!r} comes first. '
                    f'Name the service too: ("{service}", "{endpoint}").'
                )

    def _by_key(self, document: Document) -> RouteEntry | None:
        for key in _keys(*_names(document)):
            if (entry := self._keyed.get(key)) and holds(entry.route, document):
                return entry
        return None


def _keys(service: str, endpoint: str) -> tuple[Key, ...]:
    return (service, endpoint), (service, EVERY_ENDPOINT), endpoint


def _names(document: Document) -> tuple[str, str]:
    metadata = metadata_of(document) or {}
    service = metadata.get("service_name")
    endpoint = metadata.get("endpoint_name")
    return service if isinstance(service, str) else "", endpoint if isinstance(endpoint, str) else ""


def _entries(routes: object) -> Iterator[RouteEntry]:
    if isinstance(routes, Mapping):
        yield from (_keyed_entry(key, value) for key, value in routes.items())
    elif routes is not None:
        listed = routes if isinstance(routes, Iterable) and not isinstance(routes, str) else [routes]
        for number, route in enumerate(listed, 1):
            if not isinstance(route, Route):
                raise SettingsError(
                    f"Router: routes must be a list of Route, or a mapping from endpoint names, but holds "
                    f"{type(route).__name__}. For one credential for everything, use Router(default=Bearer(token))."
                )
            yield RouteEntry(route, route.name or f"#{number}")


def _keyed_entry(key: Any, value: object) -> RouteEntry:
    parts = key if isinstance(key, tuple) and len(key) == 2 else (key,)
    if not all(isinstance(part, str) and part for part in parts):
        raise SettingsError('Router: each key must be an endpoint name, or a pair such as ("Store", "inventory").')
    if parts[0] == EVERY_ENDPOINT and len(parts) == 2:
        raise SettingsError(
            'Router: "*" stands for every endpoint of one service, as in ("Orders", "*"). Use default=.'
        )
    route = _as_route(value, "/".join(parts))
    return RouteEntry(route, route.name or "/".join(parts), key)


def _default_entry(value: object) -> RouteEntry:
    route = _as_route(value, "default")
    if route.when is not None:
        raise SettingsError("Router: the default takes every call that is left, so it has no `when`. List that route.")
    return RouteEntry(route, route.name or "default")


def _as_route(value: Any, name: str) -> Route:
    if isinstance(value, Route):
        return value
    # Another library's credential, such as one of httpx2, goes on to the route's own check, which can name it.
    if isinstance(value, list | tuple | None) or hasattr(value, "auth_flow"):
        return Route(name=name, auth=value)
    raise SettingsError(
        f'Router: "{name}" must be a credential or a Route, not {type(value).__name__}. '
        "Wrap the value: Bearer(token), ApiKey(key, header=...) or Basic(user, password)."
    )


def _ambiguous(endpoint: str, first: str, second: str) -> str:
    return (
        f'the router\'s key "{endpoint}" matches an endpoint of both "{first}" and "{second}", so one would get the '
        f'other\'s credential. Name the service too: ("{first}", "{endpoint}").'
    )


def _unmatched(key: Key, documents: Sequence[Document]) -> str:
    names = [_names(document) for document in documents]
    if isinstance(key, str):
        advice = hint(key, (endpoint for _, endpoint in names), "The endpoints")
    elif endpoints := [endpoint for service, endpoint in names if service == key[0]]:
        advice = hint(key[1], endpoints, "That service's endpoints")
    else:
        advice = hint(key[0], (service for service, _ in names), "The services")
    return f"the router's key {key!r} matches none of these tools. {advice}"


def verify(table: RouteTable, functions: list[Function]) -> None:
    for warning in table.bind([FunctionDocument(function) for function in functions]):
        warn_user(warning)
    placed: dict[RouteEntry, bool] = {}
    served: dict[RouteEntry, list[Blueprint]] = {}
    for function in functions:
        entry = table.find(FunctionDocument(function))
        if blueprint_of(function).membership is None:  # In a project, that would let one service stop all the others.
            blueprint_of(function).address(entry.route.base_url if entry else None)
            if entry and entry.key and not entry.route.base_url:
                served.setdefault(entry, []).append(blueprint_of(function))
        if entry and None in places_of(credentials_of(entry.route)):
            placed[entry] = placed.get(entry) or bool(blueprint_of(function).operation.key_places)
    for entry, tools in served.items():
        if has_secrets(entry.route):
            refuse_namesakes(entry.label, tools)
    if placeless := next((entry for entry, found in placed.items() if not found), None):
        raise SettingsError(
            f'the ApiKey of the route "{placeless.label}" names no place, and the description has no API key scheme '
            "that does. Give it header=, query= or cookie=."
        )
