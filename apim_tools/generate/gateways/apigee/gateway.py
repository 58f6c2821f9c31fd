"""API hub's locations, APIs and versions as projects, services and versions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from apim_tools.base.errors import SourceError
from apim_tools.generate.gateways.apigee.records import Api, Contents, Deployment, Lookup, Page, Resource, Spec, Version
from apim_tools.generate.gateways.apigee.token import SIGN_IN, GoogleToken
from apim_tools.generate.gateways.gateway import Choices, Gateway, natural, once_per_refresh
from apim_tools.generate.gateways.management import Management, Record, error_body
from apim_tools.generate.sources.errors import Optionals, StatusError
from apim_tools.model.description import Description
from apim_tools.openapi.servers import declared_servers

if TYPE_CHECKING:
    from google.auth.credentials import Credentials

_NAMING = 'Name a project as "project/location", such as "acme/us-central1".'
_ADVICE = {
    401: f"{SIGN_IN}.",
    403: "Give this identity the role roles/apihub.viewer, and check the project's id and location.",
    404: "Check the project's id, the location of its API hub, and url=.",
}
# How fit for calls each lifecycle and environment is. An unmarked one has 0, and any other, such as a test, -2.
_FITNESS = {"production": 1, "prod": 1, "": 0, "deprecated": -1, "retired": -3}
_SELECTED = 2

R = TypeVar("R", bound=Record)


class Apigee(Gateway):
    """The APIs in Google's Apigee API hub. A project is "project/location".

    Args:
        credentials: Credentials of google-auth. By default, the environment's.
        url: The address of API hub.
        transport: An httpx transport for that address. google-auth fetches its tokens without it.

    Example:
        Apigee().service("acme/us-central1", "Orders", "v1")
    """

    def __init__(
        self,
        credentials: "Credentials | None" = None,
        url: str = "https://apihub.googleapis.com",
        *,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._token = GoogleToken(credentials)
        root = url.rstrip("/").removesuffix("/v1") + "/v1"
        self._api = Management(repr(self), root, self._token, _ADVICE, _verdict, transport)
        self._optional = Optionals()
        self._base_paths: dict[tuple[str, str], str] = {}

    def __repr__(self) -> str:
        return "Apigee()"

    def list_projects(self) -> Mapping[str, str]:
        """The hub of the credentials' own project, or else each location where it might be."""
        if not (project := self._token.project()):
            raise SourceError(f"{self!r} has no projects to list. Set GOOGLE_CLOUD_PROJECT. Or: {_NAMING}")
        locations = self._list(Page[Resource], f"projects/{project}/locations")
        hub = next(filter(None, map(self._hub_location, locations)), None)  # A project has one at most.
        return {f"{project}/{location.id}": location.name for location in ([hub] if hub else locations)}

    def list_services(self, project: str) -> Mapping[str, Api]:
        apis = sorted(self._list(Page[Api], f"{project}/apis"), key=lambda api: natural(api.title))
        return Choices((api.title, api.id, api) for api in apis)

    def list_versions(self, service: Api) -> Mapping[str, Version]:
        versions = sorted(self._list(Page[Version], f"{service.name}/versions"), key=lambda one: natural(one.title))
        # A version is often registered before it has a spec, and must not hide the last one that has.
        usable = [version for version in versions if version.specs] or versions
        left_out = {version.title: "it has no spec" for version in versions if version not in usable}
        return Choices(((version.title, version.id, version) for version in usable), left_out)

    def list_base_urls(self, version: Version) -> Iterator[str]:
        for deployment in self._deployments(version):
            for endpoint in deployment.endpoints:
                yield self._base_url(endpoint.rstrip("/"), version)

    def describe(self, version: Version, previous: Description | None) -> Description:
        spec = self._spec(version)
        if previous and spec.update_time and previous.revision == spec:
            return previous
        return self._download(spec)

    def _find_project(self, project: str) -> str:
        match str(project).strip("/").split("/"):
            case [name, location] | ["projects", name, "locations", location] if name and location:
                return f"projects/{name}/locations/{location}"
        raise SourceError(f'{self!r} has no project "{project}". {_NAMING}')

    def _api_id(self, version: Version) -> str:
        return version.name.rpartition("/versions/")[0].rpartition("/")[2]

    def _service_ids(self, service: Api, api_id: str | None = None) -> list[str]:
        return [service.id]

    def _preference(self, service: Api, version: Version) -> int:
        is_selected = version.id == service.selected_version.rpartition("/")[2]
        return _SELECTED if is_selected and version.lifecycle.lower() != "retired" else _fitness(version.lifecycle)

    def _has_openapi(self, version: Version) -> bool:
        return any(spec.is_openapi for spec in self._specs(version))

    def _whole_address(self) -> str:
        return self._api.address

    def _hub_location(self, asked: Resource) -> Resource | None:
        """The hub's own name says where it is, which need not be the location that was asked."""
        try:
            hub = self._get(Lookup, f"{asked.name}/apiHubInstances:lookup").api_hub_instance
        except StatusError as fault:
            if fault.status not in (400, 403, 404):
                raise
            return None
        return Resource(name=hub.name.partition("/apiHubInstances/")[0]) if hub else None

    def _specs(self, version: Version) -> list[Spec]:
        return once_per_refresh((self, version.name), lambda: self._list(Page[Spec], f"{version.name}/specs"))

    def _spec(self, version: Version) -> Spec:
        """The version's OpenAPI spec. Of several, the first by id, so that the choice does not change by itself."""
        specs = self._specs(version)
        if usable := [spec for spec in specs if spec.is_openapi]:
            return min(usable, key=lambda spec: natural(spec.id))
        kinds = ", ".join(sorted({spec.kind for spec in specs})) or "none"
        raise SourceError(f"{version.name} of {self!r} has no OpenAPI spec. Its specs are: {kinds}.")

    def _download(self, spec: Spec) -> Description:
        contents = once_per_refresh((self, spec.name), lambda: self._get(Contents, f"{spec.name}:contents"))
        return Description(content=contents.contents, location=f"{spec.name} of {self!r}", revision=spec)

    def _base_url(self, endpoint: str, version: Version) -> str:
        """A bare host says nothing of the base path, so it keeps that of the description's server."""
        if "://" in endpoint:
            return endpoint
        return f"https://{endpoint}" if "/" in endpoint else f"https://{endpoint}{self._base_path(version)}"

    def _base_path(self, version: Version) -> str:
        spec = self._spec(version)
        key = spec.name, spec.update_time
        if key not in self._base_paths or not spec.update_time:
            servers = declared_servers(replace(self._download(spec), url="https://any.invalid/"))
            self._base_paths[key] = urlsplit(servers[0]).path.rstrip("/") if servers else ""
        return self._base_paths[key]

    def _deployments(self, version: Version) -> Iterator[Deployment]:
        """The selected one, and then the others, production first. Those are read only when they are reached."""
        selected = version.selected_deployment
        if selected:
            yield from self._deployment(selected)
        # A version does not list the deployments that are linked to its spec alone.
        names = dict.fromkeys([*version.deployments, *self._spec(version).deployments])
        others = [found for name in names if name and name != selected for found in self._deployment(name)]
        yield from sorted(others, key=lambda deployment: -_fitness(deployment.environment))

    def _deployment(self, name: str) -> list[Deployment]:
        """Empty where it may not be read."""

        def ask() -> list[Deployment]:
            return [self._get(Deployment, name)]

        consequence = f"The addresses of {name} are left out."
        return once_per_refresh((self, name), lambda: self._optional.ask(name, ask, consequence))

    def _get(self, model: type[R], name: str, query: Mapping[str, str] | None = None) -> R:
        return self._api.read(model, self._api.get("/" + quote(name, safe="/:"), query or {}))

    def _list(self, model: type[Page[R]], name: str) -> list[R]:
        def page_at(token: str) -> tuple[list[R], str]:
            page = self._get(model, name, {"pageSize": "1000"} | ({"pageToken": token} if token else {}))
            return list(page.items), page.next_page_token

        return self._api.pages(page_at)


def _fitness(mark: str) -> int:
    return _FITNESS.get(mark.lower(), -2)


def _verdict(response: httpx.Response) -> tuple[int, str]:
    match error_body(response):
        case {"error": {"status": str(status), "message": str(message)}}:
            return response.status_code, f"{status}: {message}"
    return response.status_code, ""
