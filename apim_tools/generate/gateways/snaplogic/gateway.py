"""SnapLogic APIM, through the two public routes of its DeveloperHub."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import unquote

import httpx

from apim_tools.base.errors import SourceError
from apim_tools.generate.gateways.gateway import Gateway, once_per_refresh
from apim_tools.generate.gateways.management import Management, required
from apim_tools.generate.gateways.snaplogic.records import Details, Envelope, Published, verdict
from apim_tools.generate.sources.address import whole_address
from apim_tools.generate.sources.errors import StatusError
from apim_tools.generate.sources.remote import refreshing
from apim_tools.http.auth_flow import Auth
from apim_tools.model.description import Description, Source
from apim_tools.openapi.servers import declared_servers

_ROOT = "/api/1/rest/public"
_ADVICE = {
    401: "Check auth=: Basic(email, password), or Bearer(jwt), which may have expired.",
    403: "Check this user's access. Where an admin has disabled Basic authentication, use Bearer(jwt).",
    404: "Check the organisation's name and url=, and that the version is published.",
}
_NOT_ABOUT_THE_SLUG = (401, 429, 502, 503, 504)


@dataclass(frozen=True)
class _Version:
    service: str
    name: str
    slug: str = ""  # The listing does not give it.


@dataclass(frozen=True)
class _Found:
    """A reply of the details route, kept so that the same reply is not parsed twice."""

    version: _Version
    digest: bytes
    urls: list[str]
    description: Description


class SnapLogic(Gateway):
    """The published services of a SnapLogic organisation.

    Its public API has no projects: `project` only fills the `path` of `sl_tool_metadata`, and may be `None`.

    Args:
        org: The organisation's name.
        url: The address of SnapLogic's public API.
        auth: The credential for that address.
        transport: An httpx transport for that address.

    Example:
        SnapLogic("acme", auth=Basic(user, password)).service(None, "Orders", "1.0")
    """

    def __init__(
        self,
        org: str,
        url: str = "https://elastic.snaplogic.com",
        auth: Auth | None = None,
        *,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._org = required(org, "SnapLogic", "the name of an organisation")
        self._api = Management(
            repr(self), url.rstrip("/").removesuffix(_ROOT) + _ROOT, auth, _ADVICE, verdict, transport
        )
        self._slugs: dict[str, list[str]] = {}  # for each service, those to try before guessing
        self._found: dict[_Version, _Found] = {}

    def __repr__(self) -> str:
        return f'SnapLogic("{self._org}")'

    def list_projects(self) -> Mapping[str, None]:
        return {self._org: None}  # The one choice stands for the whole organisation.

    def list_services(self, project: None) -> Mapping[str, list[_Version]]:
        content = self._api.get("/developer_hub/services/versions/published", {"org_name": self._org})
        services: dict[str, list[_Version]] = {}
        for entry in self._api.readable(self._api.read(Envelope[Published], content).response_map.entries, "entries"):
            services.setdefault(entry.service_name, []).append(_Version(entry.service_name, entry.version_name))
        return services

    def list_versions(self, service: list[_Version]) -> Mapping[str, _Version]:
        return {version.name: version for version in service}

    def list_base_urls(self, version: _Version) -> list[str]:
        return self._look_up(version).urls

    def describe(self, version: _Version, previous: Description | None) -> Description:
        description = self._look_up(version).description
        if not description.content:
            raise SourceError(
                f"{description.location} has an empty OpenAPI description (spec). Check that the version has "
                "endpoints, or download its description and give that file as the source."
            )
        return description

    def services(self, project: str | None = None) -> list[str]:
        return super().services(project or self._org)

    def versions(self, project: str | None, service: str) -> list[str]:
        return super().versions(project or self._org, service)

    def base_urls(self, project: str | None, service: str, version: str, *, slug: str | None = None) -> list[str]:
        found = self._locate(service, version, slug)
        return list(found.urls) or (declared_servers(found.description) if found.description.content else [])

    def service(self, project: str | None, service: str, version: str, *, slug: str | None = None) -> Source:
        """A source for `FunctionGenerator`. Give the service's URL `slug` where it does not follow from its name."""
        return _Service(self, self._locate(service, version, slug).version, self._asset_path(project, service, version))

    def _asset_path(self, project: str | None, service: str, version: str) -> str:
        folders = (project or "").strip("/").split("/")
        if folders[0] == self._org and len(folders) != 2:  # A project is space/project, without the organisation.
            del folders[0]
        return "/".join(["", self._org, *filter(None, folders), service, version])

    def _whole_address(self) -> str:
        return f"{self._api.address} {self._org}"

    def _expect_at(self, service: str, version: str, base_url: str) -> None:
        known = self._slugs.get(service, ())
        self._slugs[service] = list(dict.fromkeys([*known, *_slugs_from_address(base_url, version)]))

    def _find_project(self, project: str) -> None:
        return None

    def _locate(self, service: str, name: str, slug: str | None) -> _Found:
        if not slug:
            return self._look_up(self._find_version(self._org, service, name))
        try:
            return self._details(_Version(service, name, slug))
        except StatusError as fault:
            if fault.status not in (400, 404):
                raise
            with suppress(StatusError):  # With a slug the listing is needed only to tell which name is wrong.
                self._find_version(self._org, service, name)
            raise self._not_found(service, name, [slug], fault) from None

    def _look_up(self, version: _Version) -> _Found:
        # One reply holds both the description and the addresses.
        return once_per_refresh((self, version), lambda: self._try_slugs(version))

    def _try_slugs(self, version: _Version) -> _Found:
        if version.slug:
            return self._details(version)
        guesses = list(dict.fromkeys([*self._slugs.get(version.service, ()), *_slugs_from_name(version.service)]))
        faults = []
        for slug in guesses:
            try:
                return self._details(replace(version, slug=slug))
            except StatusError as fault:
                if fault.status in _NOT_ABOUT_THE_SLUG:
                    raise
                faults.append(fault)
        if all(fault.status == 403 for fault in faults):
            raise faults[0]
        raise self._not_found(version.service, version.name, guesses, faults[0])

    def _not_found(self, service: str, name: str, tried: list[str], fault: StatusError) -> SourceError:
        quoted = " or ".join(f'"{slug}"' for slug in tried)
        return SourceError(
            f'{self!r} did not find "{service}" {name} by the slug {quoted} ({fault.cause}). '
            "Give slug=, as it stands in the service's address: /gateway/<slug>/<version>. If it is right, check that "
            "the DeveloperHub is up and allows access without a login, or download the description and give that file."
        )

    def _details(self, version: _Version) -> _Found:
        query = {"org_name": self._org, "service_slug": version.slug, "version_name": version.name}
        content = self._api.get("/developer_hub/details", query)
        digest = hashlib.sha256(content).digest()
        found = self._found.get(version)
        if found is None or found.digest != digest:
            details = self._api.read(Envelope[Details], content).response_map
            if details.service_name != version.service:
                other = f'"{version.slug}" belongs to the service "{details.service_name}"'
                raise self._api.absence(other if details.service_name else "the reply is empty")
            found = self._found[version] = _Found(version, digest, details.urls(), self._description(version, details))
        self._slugs[version.service] = [version.slug]
        return found

    def _description(self, version: _Version, details: Details) -> Description:
        return Description(
            content=details.document(),
            location=f'"{version.service}" {version.name} of {self!r}',
            service_name=version.service,
            version_name=version.name,
            base_url=next(iter(details.urls()), None),
            endpoints=details.plain_endpoints(),
        )


@dataclass(frozen=True)
class _Service:
    """Asks the details route alone: the listing may need rights that the user lacks."""

    gateway: SnapLogic
    version: _Version
    path: str

    def _whole_address(self) -> str:
        return f"{whole_address(self.gateway)} {self.version!r} {self.path}"

    def fetch(self, previous: Description | None) -> Description:
        with refreshing(previous):
            description = replace(self.gateway.describe(self.version, previous), asset_path=self.path)
        return previous if previous and previous == description else description


def _slugs_from_name(name: str) -> list[str]:
    """The vendor does not say how a slug is made from a name."""
    words = re.findall(r"[^\W_]+", name.lower())
    humps = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name)
    return list(filter(None, ["-".join(words), name, "".join(words), "_".join(words), "-".join(humps).lower()]))


def _slugs_from_address(base_url: str, version: str) -> list[str]:
    """A service's address usually ends in /{slug}/{version}."""
    segments = [unquote(segment) for segment in base_url.rstrip("/").split("/")[3:]]
    return (segments[:-1] if segments[-1:] == [version] else segments)[-1:]
