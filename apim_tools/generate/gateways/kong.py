"""Kong Konnect's catalogue of APIs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar
from urllib.parse import quote

import httpx
from pydantic import AliasPath, Field

from apim_tools.base.errors import SourceError
from apim_tools.generate.gateways.gateway import Choices, Gateway, natural, once_per_refresh
from apim_tools.generate.gateways.management import Item, Management, Record, error_body
from apim_tools.generate.sources.errors import Optionals
from apim_tools.http.auth_flow import Auth
from apim_tools.model.description import Description
from apim_tools.openapi.servers import declared_servers

_ADVICE = {
    401: "Give a personal or system account's access token: auth=Bearer(token). It may have expired.",
    403: 'Give this account the role "Viewer" on the APIs.',
    404: "Check url=: each region has its own, such as https://eu.api.konghq.com.",
}

T = TypeVar("T")


class _Page(Record, Generic[T]):
    data: Sequence[Item[T]]
    total: float = Field(0, validation_alias=AliasPath("meta", "page", "total"))


class _Api(Record):
    id: str
    name: str
    current_version: str = Field("", validation_alias=AliasPath("current_version_summary", "id"))


class _Spec(Record):
    type: str = ""
    content: str = ""  # Listings leave it out.


class _Listed(Record):
    id: str
    version: str
    updated_at: str = ""
    spec: _Spec = Field(default_factory=_Spec)


class _Link(Record):
    control_plane_id: str = ""


class _Implementation(Record):
    api_id: str = ""
    service: _Link | None = None
    control_plane: _Link | None = None


class _Proxy(Record):
    protocol: str
    host: str
    port: int


class _ControlPlane(Record):
    proxies: Sequence[_Proxy] | None = Field(None, validation_alias=AliasPath("config", "proxy_urls"))


@dataclass(frozen=True)
class _Version:
    api: _Api
    listed: _Listed


class Kong(Gateway):
    """The APIs of a Kong Konnect organisation in one region. There is one project, "default", which takes any name.

    Args:
        url: The address of Konnect's API in that region.
        auth: The credential for that address.
        transport: An httpx transport for that address.

    Example:
        Kong("https://eu.api.konghq.com", auth=Bearer(token)).service("default", "Orders", "1.0")
    """

    def __init__(
        self,
        url: str = "https://us.api.konghq.com",
        auth: Auth | None = None,
        *,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._api = Management(repr(self), url.rstrip("/").removesuffix("/v3"), auth, _ADVICE, _verdict, transport)
        self._optional = Optionals()

    def __repr__(self) -> str:
        return "Kong()"

    def list_projects(self) -> Mapping[str, None]:
        return {"default": None}

    def list_services(self, project: None) -> Mapping[str, list[_Api]]:
        # In Konnect, APIs that share a name differ in version, so together they are one service.
        families: dict[str, list[_Api]] = {}
        for api in sorted(self._list(_Page[_Api], "/v3/apis"), key=lambda api: natural(api.name)):
            families.setdefault(api.name, []).append(api)
        services = Choices((name, name, apis) for name, apis in families.items())
        services.aliases |= {api.id.casefold(): apis for apis in families.values() for api in apis}
        return services

    def list_versions(self, service: list[_Api]) -> Mapping[str, _Version]:
        found = [_Version(api, listed) for api in service for listed in self._list(_Page[_Listed], _versions(api))]
        found.sort(key=lambda version: natural(version.listed.version))
        usable = [version for version in found if version.listed.spec.type != "asyncapi"]
        left_out = {
            one.listed.version: "it is described in AsyncAPI, not OpenAPI" for one in found if one not in usable
        }
        return Choices(((one.listed.version, one.listed.id, one) for one in usable), left_out)

    def describe(self, version: _Version, previous: Description | None) -> Description:
        api = version.api
        listed = version.listed
        if previous and listed.updated_at and previous.revision == version:
            return previous
        location = f'"{api.name}" {listed.version} of {self!r}'
        spec = self._api.read(_Listed, self._api.get(f"{_versions(api)}/{quote(listed.id, safe='')}", {})).spec
        if not spec.content:
            raise SourceError(f"{location} has no spec. Upload one in Konnect.")
        found = Description(content=spec.content, location=location, revision=version, service_name=api.name)
        # A proxy's address lacks the route's path, so it only completes a description that names no host.
        return found if declared_servers(found) else replace(found, url=self._proxy(api))

    def _find_project(self, project: str) -> None:
        return None

    def _api_id(self, version: _Version) -> str:
        return version.api.id

    def _service_ids(self, service: list[_Api], api_id: str | None = None) -> list[str]:
        # Anyone can add an API under a service's name, so only the API in use vouches for the service.
        listed = [api.id for api in service]
        return [api_id] if api_id in listed else listed

    def _preference(self, service: list[_Api], version: _Version) -> int:
        return 0 if version.api.current_version in ("", version.listed.id) else -1

    def _whole_address(self) -> str:
        return self._api.address

    def _proxy(self, api: _Api) -> str | None:
        found = self._optional.ask(api.id, lambda: self._proxies(api), f'The proxy of "{api.name}" is unknown.')
        return max(found, key=lambda url: url.startswith("https:"), default=None)

    def _proxies(self, api: _Api) -> list[str]:
        route = "/v3/api-implementations"
        implementations = once_per_refresh((self, route), lambda: self._list(_Page[_Implementation], route))
        links = (each.service or each.control_plane for each in implementations if each.api_id == api.id)
        return [url for link in links if link for url in self._addresses(link.control_plane_id)]

    def _addresses(self, control_plane: str) -> list[str]:
        route = f"/v2/control-planes/{quote(control_plane, safe='')}"
        plane = once_per_refresh((self, route), lambda: self._api.read(_ControlPlane, self._api.get(route, {})))
        proxies = (proxy for proxy in plane.proxies or () if proxy.protocol in ("http", "https"))
        return [str(httpx.URL(scheme=proxy.protocol, host=proxy.host, port=proxy.port)) for proxy in proxies]

    def _list(self, model: type[_Page[T]], route: str) -> list[T]:
        count = 0

        def page_at(number: str) -> tuple[Sequence[T], str]:
            nonlocal count
            page = self._api.read(model, self._api.get(route, {"page[size]": "100", "page[number]": number or "1"}))
            count += len(page.data)
            return page.data, str(int(number or "1") + 1) if page.data and count < page.total else ""

        return self._api.pages(page_at)


def _versions(api: _Api) -> str:
    return f"/v3/apis/{quote(api.id, safe='')}/versions"


def _verdict(response: httpx.Response) -> tuple[int, str]:
    match error_body(response):
        case {"detail": str(said)} | {"message": str(said)}:
            return response.status_code, said
    return response.status_code, ""
