"""Azure's instances, APIs and version sets as projects, services and versions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

import httpx

from apim_tools.generate.gateways.azure import export
from apim_tools.generate.gateways.azure.records import (
    Api,
    Connection,
    Instance,
    Named,
    Page,
    Resource,
    Tag,
    TagLink,
    VersionSet,
    WorkspaceLink,
)
from apim_tools.generate.gateways.azure.token import EntraToken
from apim_tools.generate.gateways.gateway import Choices, Gateway, natural, once_per_refresh, one_refresh, pick
from apim_tools.generate.gateways.management import Management, error_body, required
from apim_tools.generate.sources.errors import Optionals, StatusError
from apim_tools.model.description import Description, Export

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential


_PUBLIC = "https://management.azure.com"
_PROVIDER = "providers/Microsoft.ApiManagement/service"
_API_VERSION = {"api-version": "2024-05-01"}
_WITH_VERSION_SETS = {"expandApiVersionSet": "true"}
_UNVERSIONED = "Original"  # as Azure's portal calls it
_NO_TAGS = "The API's own tags are left out."
_NO_GATEWAYS = "A workspace's gateways are unknown."
_KINDS = {"graphql": "a GraphQL", "grpc": "a gRPC", "odata": "an OData", "soap": "a SOAP", "websocket": "a WebSocket"}
_ADVICE = {
    401: "Sign in again (`az login`), or check credential= and its tenant.",
    403: 'Give this identity the role "API Management Service Reader Role" on the instance.',
    404: "Check the subscription's id, and url=.",
}

T = TypeVar("T")


@dataclass(frozen=True)
class _Project:
    instance_route: str
    instance: Instance
    workspace: str = ""

    @property
    def route(self) -> str:
        return self.instance_route + (f"/workspaces/{quote(self.workspace, safe='')}" if self.workspace else "")


@dataclass(frozen=True)
class _Version:
    project: _Project
    service: str
    id: str
    api: Api

    @property
    def name(self) -> str:
        return self.api.api_version or _UNVERSIONED

    @property
    def route(self) -> str:
        return f"{self.project.route}/apis/{quote(self.id, safe=';=')}"


class AzureAPIM(Gateway):
    """The API Management instances of an Azure subscription.

    A project is "resource-group/instance", or "resource-group/instance/workspace".
    A service is an API, with the others of its version set as its versions.

    Args:
        subscription_id: The subscription that holds the instances.
        credential: A credential of azure-identity. By default, `DefaultAzureCredential()`.
        url: The address of the management API, which differs in a national cloud.
        transport: An httpx transport for that address and for exports. azure-identity fetches its tokens without it.

    Example:
        AzureAPIM(subscription_id).service("retail/gateway", "Orders", "v1")
    """

    def __init__(
        self,
        subscription_id: str,
        credential: "TokenCredential | None" = None,
        url: str = _PUBLIC,
        *,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._subscription_id = required(subscription_id, "AzureAPIM", "the id of a subscription")
        self._subscription = f"/subscriptions/{quote(subscription_id, safe='')}"
        # Each national cloud has a scope of its own; a proxy has the public cloud's.
        audience = url.rstrip("/") if url.startswith("https://management.") else _PUBLIC
        self._api = Management(
            repr(self), url, EntraToken(credential, f"{audience}/.default"), _ADVICE, _verdict, transport
        )
        self._secure = url.lower().startswith("https:")
        self._transport = transport
        self._optional = Optionals()

    def __repr__(self) -> str:
        return f'AzureAPIM("{self._subscription_id}")'

    def list_projects(self) -> Mapping[str, _Project]:
        projects: dict[str, _Project] = {}
        with one_refresh():
            for name, instance in self._instances(self._subscription).items():
                projects |= {name: instance, **self._workspaces(name, instance)}
        return Choices((name, name, project) for name, project in projects.items())

    def list_services(self, project: _Project) -> Mapping[str, list[_Version]]:
        families: dict[str, list[Resource[Api]]] = {}
        left_out = {}
        for api in filter(_is_current, self._list(Page[Resource[Api]], f"{project.route}/apis", _WITH_VERSION_SETS)):
            if (kind := api.properties.type.lower()) == "http":
                families.setdefault(_last(api.properties.api_version_set_id) or f"/{api.name}", []).append(api)
            else:
                why = f"it is {_KINDS.get(kind, f'a {kind}')} API, and only HTTP APIs have a usable OpenAPI export"
                left_out[api.properties.display_name or api.name] = why
        services = Choices((_family_name(apis), key.lstrip("/"), apis) for key, apis in families.items())
        return _with_aliases(
            {name: [_Version(project, name, a.name, a.properties) for a in apis] for name, apis in services.items()},
            left_out,
        )

    def list_versions(self, service: list[_Version]) -> Mapping[str, _Version]:
        ordered = sorted(service, key=lambda version: natural(version.api.api_version))
        return Choices((version.name, version.id, version) for version in ordered)

    def list_base_urls(self, version: _Version) -> list[str]:
        if self._missing_right(version):
            return []
        roots = self._workspace_roots(version.project) or _instance_roots(version.project.instance)
        segment = version.api.api_version if self._versioning(version).versioning_scheme.lower() == "segment" else ""
        tail = [part for part in (version.api.path.strip("/"), quote(segment, safe="")) if part]
        return ["/".join([root.rstrip("/"), *tail]) for root in roots if root]

    def describe(self, version: _Version, previous: Description | None) -> Description:
        # An API's ETag can miss an edit to an operation, so only the export tells whether it changed.
        location = f'"{version.service}" {version.name} of {self!r}'
        reply = self._api.get(version.route, {**_API_VERSION, "export": "true", "format": "openapi+json-link"})
        versioning = self._versioning(version)
        keys = version.api.subscription_key_parameter_names
        scheme = versioning.versioning_scheme.lower()
        right = self._missing_right(version)
        return Export(
            exporter="azure",
            content=export.document(reply, location, secure=self._secure, transport=self._transport),
            location=location,
            service_name=version.service,
            version_name=version.name,
            tags=self._tags(version),
            query={versioning.version_query_name: version.name} if scheme == "query" else {},
            headers={versioning.version_header_name: version.name} if scheme == "header" else {},
            key_places=(("header", keys.header), ("query", keys.query)),
            no_address=f"Azure denied a listing. Give this identity Microsoft.ApiManagement/{right}" if right else "",
        )

    def base_urls(self, project: str, service: str, version: str) -> list[str]:
        # The export's own server is no fallback, since it may be another gateway's.
        with one_refresh():
            return list(dict.fromkeys(self.list_base_urls(self._find_version(project, service, version))))

    def _find_project(self, project: str) -> _Project:
        group, instance, workspace = (*str(project).split("/", 2), "", "")[:3]
        try:
            instances = self._instances(self._subscription)
        except StatusError as fault:
            if fault.status not in (403, 404) or not instance:
                raise
            # An identity may have rights in one resource group alone.
            instances = self._instances(f"{self._subscription}/resourceGroups/{quote(group, safe='')}")
        if not workspace:
            return pick(instances, project, "project", repr(self))
        name = f"{group}/{instance}"
        found = pick(instances, name, "project", repr(self))
        workspaces = Choices((each.name, each.name, each.name) for each in self._list_workspaces(found))
        return replace(found, workspace=pick(workspaces, workspace, "workspace", f'"{name}" of {self!r}'))

    def _api_id(self, version: _Version) -> str:
        return version.id

    def _service_ids(self, service: list[_Version], api_id: str | None = None) -> list[str]:
        sets = [_last(version.api.api_version_set_id) for version in service if version.api.api_version_set_id]
        return [*(version.id for version in service), *(f"apiVersionSets/{name}" for name in sets)]

    def _whole_address(self) -> str:
        return f"{self._api.address} {self._subscription}"

    def _instances(self, scope: str) -> Mapping[str, _Project]:
        entries = []
        for instance in self._list(Page[Resource[Instance]], f"{scope}/{_PROVIDER}"):
            match instance.id.split("/"):
                case ["", _, _, _, group, *_]:
                    route = f"{self._subscription}/resourceGroups/{quote(group)}/{_PROVIDER}/{quote(instance.name)}"
                    name = f"{group}/{instance.name}"
                    entries.append((name, name, _Project(route, instance.properties)))
        return Choices(entries)

    def _list_workspaces(self, instance: _Project) -> list[Named]:
        try:
            return self._list(Page[Named], f"{instance.route}/workspaces")
        except StatusError as fault:
            if fault.status not in (400, 404, 405):  # Some pricing tiers have no workspaces.
                raise
            return []

    def _workspaces(self, name: str, instance: _Project) -> dict[str, _Project]:
        consequence = f'The workspaces of "{name}" are left out.'
        found = self._optional.ask(name, lambda: self._list_workspaces(instance), consequence)
        return {f"{name}/{each.name}": replace(instance, workspace=each.name) for each in found}

    def _missing_right(self, version: _Version) -> str | None:
        """The right that it would take to know where the version is served. A guess could reach another API."""
        project = version.project
        if version.api.api_version and not self._versioning(version).versioning_scheme:
            return "service/apiVersionSets/read"
        if not project.workspace or self._workspace_roots(project):
            return None
        if self._optional.is_denied(f"{project.instance_route}/workspaceLinks"):
            return "service/workspaceLinks/read"
        is_denied = any(map(self._optional.is_denied, self._connection_routes(project)))
        return "gateways/configConnections/read" if is_denied else None

    def _workspace_roots(self, project: _Project) -> list[str]:
        """A workspace that has no gateway of its own is served by its instance's."""
        return [
            f"https://{host}"
            for route in self._connection_routes(project)
            for connection in self._if_allowed(Page[Resource[Connection]], route, _NO_GATEWAYS)
            if _last(connection.properties.source_id) == project.workspace.lower()
            for host in filter(None, [connection.properties.default_hostname, *connection.properties.hostnames])
        ]

    def _connection_routes(self, project: _Project) -> list[str]:
        if not project.workspace:
            return []
        route = f"{project.instance_route}/workspaceLinks"
        links = self._if_allowed(Page[Resource[WorkspaceLink]], route, _NO_GATEWAYS)
        own = (link.properties for link in links if _last(link.properties.workspace_id) == project.workspace.lower())
        return [f"/{quote(gateway.id.strip('/'))}/configConnections" for link in own for gateway in link.gateways]

    def _versioning(self, version: _Version) -> VersionSet:
        api = version.api
        if not api.api_version:
            return VersionSet()  # A set's original API is called with no version.
        if api.api_version_set.versioning_scheme:
            return api.api_version_set
        route = f"{version.project.route}/apiVersionSets"
        sets = self._if_allowed(Page[Resource[VersionSet]], route, "How versions are sent is unknown.")
        if self._optional.is_denied(route):
            return VersionSet()
        wanted = (each.properties for each in sets if each.name.lower() == _last(api.api_version_set_id))
        return next(wanted, VersionSet.model_validate({"versioningScheme": "Segment"}))

    def _tags(self, version: _Version) -> tuple[str, ...]:
        return tuple(sorted(tag.properties.display_name or tag.name for tag in self._listed_tags(version)))

    def _listed_tags(self, version: _Version) -> Iterator[Tag]:
        if not version.project.workspace:
            yield from self._if_allowed(Page[Tag], f"{version.route}/tags", _NO_TAGS)
            return
        # A workspace lists the APIs of each tag, and not the tags of an API.
        route = f"{version.project.route}/tags"
        for tag in self._if_allowed(Page[Tag], route, _NO_TAGS):
            links = self._if_allowed(Page[Resource[TagLink]], f"{route}/{quote(tag.name, safe='')}/apiLinks", _NO_TAGS)
            if any(_last(link.properties.api_id) == version.id.lower() for link in links):
                yield tag

    def _if_allowed(self, model: type[Page[T]], route: str, consequence: str) -> list[T]:
        """A listing that we can do without, and that a refresh asks for only once."""
        return once_per_refresh(
            (self, route), lambda: self._optional.ask(route, lambda: self._list(model, route), consequence)
        )

    def _list(self, model: type[Page[T]], route: str, query: Mapping[str, str] | None = None) -> list[T]:
        def page_at(link: str) -> tuple[Sequence[T], str]:
            reply = (
                self._api.follow(link, _API_VERSION)
                if link
                else self._api.get(route, {**_API_VERSION, **(query or {})})
            )
            page = self._api.read(model, reply)
            return page.value, page.next_link

        return self._api.pages(page_at)


def _instance_roots(instance: Instance) -> list[str]:
    custom = [name.host_name for name in instance.hostname_configurations if name.type.lower() == "proxy"]
    return [instance.gateway_url, *(f"https://{host}" for host in custom if host and "*" not in host)]


def _verdict(response: httpx.Response) -> tuple[int, str]:
    match error_body(response):
        case {"error": {"code": str(code), "message": str(message)}}:
            return response.status_code, f"{code}: {message}"
    return response.status_code, ""


def _last(resource_id: str) -> str:
    return resource_id.rstrip("/").rpartition("/")[2].lower()


def _is_current(api: Resource[Api]) -> bool:
    return ";rev=" not in api.name if api.properties.is_current is None else api.properties.is_current


def _family_name(apis: list[Resource[Api]]) -> str:
    names = sorted({api.properties.display_name or api.name for api in apis}, key=natural)
    if len(names) == 1:
        return names[0]
    stems = {_stem(api.properties) for api in apis}
    return apis[0].properties.api_version_set.name or (stems.pop() if len(stems) == 1 else "") or names[0]


def _stem(api: Api) -> str:
    """The display name without its version: Orders, for Orders v2 or Orders (v2)."""
    return api.display_name.rstrip(")").removesuffix(api.api_version).rstrip(" -_(")


def _with_aliases(services: Mapping[str, list[_Version]], left_out: Mapping[str, str]) -> Choices[list[_Version]]:
    """A service is also found by its APIs' ids, and by any other name of them or their set that only it has."""
    choices = Choices(((name, name, versions) for name, versions in services.items()), left_out)
    others = [(alias, versions) for versions in services.values() for alias in _other_names(versions)]
    uses = Counter(alias for alias, _ in others)
    ids = {version.id.casefold(): versions for versions in services.values() for version in versions}
    choices.aliases = {alias: versions for alias, versions in others if uses[alias] == 1} | choices.aliases | ids
    return choices


def _other_names(versions: list[_Version]) -> set[str]:
    apis = [version.api for version in versions]
    names = (
        name for api in apis for name in (api.display_name, api.api_version_set.name, _last(api.api_version_set_id))
    )
    return {name.casefold() for name in names if name}
