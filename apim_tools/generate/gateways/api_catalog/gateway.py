"""A catalogue's descriptions as services and versions."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from hashlib import sha256

import httpx

from apim_tools.base.errors import SourceError
from apim_tools.generate.gateways.api_catalog.linkset import Link, read_links
from apim_tools.generate.gateways.gateway import Choices, Gateway, natural
from apim_tools.generate.gateways.management import required
from apim_tools.generate.sources.remote import Remote, parse_url, shown
from apim_tools.generate.sources.url import Url
from apim_tools.http.auth_flow import Auth
from apim_tools.http.urls import origin
from apim_tools.model.description import Description
from apim_tools.openapi.document import Document
from apim_tools.openapi.syntax.json_text import members, whole
from apim_tools.openapi.values import text

_WELL_KNOWN = "/.well-known/api-catalog"
_MAX_CATALOGUES = 100
_THREADS = 8
_ADVICE = {
    401: "Give a credential that is valid for it: APICatalog(url, auth=...). Other hosts get none.",
    403: "Give a credential that may read it: APICatalog(url, auth=...). Other hosts get none.",
    404: f"Give the catalogue's own address, or an origin that serves {_WELL_KNOWN}.",
}


@dataclass(frozen=True)
class _Version:
    service: str
    name: str
    api: str
    url: httpx.URL = field(repr=False)
    outline: str
    """A hash of its paths, methods and operationIds, which is the same for its JSON and its YAML."""
    fetched: Description | None = None
    """The description, where the listing has just read it for its title."""


class APICatalog(Gateway):
    """The OpenAPI descriptions that an RFC 9727 catalogue links to, and those of the catalogues that it links to.

    There is one project, "default", which takes any name. A description's title and version name its service.

    Args:
        url: An origin, or the catalogue's own address.
        auth: The credential for reading them. It goes to that origin alone.
        transport: An httpx transport for catalogues and descriptions.

    Example:
        APICatalog("https://developer.example.com").service("default", "Orders", "1.0")
    """

    def __init__(self, url: str, auth: Auth | None = None, *, transport: httpx.BaseTransport | None = None) -> None:
        given = parse_url(required(url, "APICatalog", "an origin or a catalogue's address"), "the url= of APICatalog")
        address = given.copy_with(path=_WELL_KNOWN) if given.path == "/" else given
        self._root = Remote(shown(address), address, auth, _ADVICE, leave_origin=True, transport=transport)
        self._links: dict[httpx.URL, list[Link]] = {}  # what each catalogue held when it was last read
        self._named: dict[httpx.URL, _Version] = {}

    def __repr__(self) -> str:
        return f'APICatalog("{self._root.label}")'

    def list_projects(self) -> Mapping[str, None]:
        return {"default": None}

    def list_services(self, project: None) -> Mapping[str, list[_Version]]:
        left_out: dict[str, str] = {}
        links = self._walk(left_out)
        descriptions = {link.url: link for link in links if link.relation == "service-desc" and link.url}
        versions, unread = self._versions(descriptions)
        left_out |= {descriptions[url].title or shown(url): _unreadable(error) for url, error in unread.items()}
        described = {link.api for link in descriptions.values()}
        for link in links:
            if link.url is None:
                left_out[link.title or link.api] = "its link is not an http:// or https:// address"
            elif link.relation == "item" and link.api not in described:
                left_out[link.title or link.api] = "the catalogue gives no service-desc link for it"
        services = Choices(((name, name, family) for name, family in _families(versions).items()), left_out)
        services.aliases |= {_id(version.url): family for family in services.values() for version in family}
        services.unread = {_id(url): error for url, error in unread.items()}
        return services

    def list_versions(self, service: list[_Version]) -> Mapping[str, _Version]:
        return {version.name: version for version in sorted(service, key=lambda version: natural(version.name))}

    def describe(self, version: _Version, previous: Description | None) -> Description:
        if version.fetched:
            return version.fetched
        found = self._source(version.url).fetch(previous)
        if previous and found.content == previous.content:
            return replace(found, version_name=previous.version_name)
        return replace(found, version_name=_heading(Document(found))[1])

    def _find_project(self, project: str) -> None:
        return None

    def _api_id(self, version: _Version) -> str:
        return _id(version.url)

    def _whole_address(self) -> str:
        return str(self._root.url)

    def _walk(self, left_out: dict[str, str]) -> list[Link]:
        """The links of every catalogue in reach. Each is read once, so a loop ends."""
        links = read_links(self._root)
        read = {self._root.url.copy_with(userinfo=b""): list(links)}
        for link in links:  # The list grows as the loop goes.
            if link.relation != "api-catalog" or link.url is None or link.url in read:
                continue
            if len(read) == _MAX_CATALOGUES:
                left_out[link.api] = f"only {_MAX_CATALOGUES} catalogues are read"
                continue
            try:
                url, auth = self._access(link.url)
                read[link.url] = read_links(replace(self._root, label=link.api, url=url, auth=auth))
            except SourceError as error:
                # Keep what it last held, or an outage would look as if its services had been removed.
                read[link.url] = self._links.get(link.url, [])
                if link.url not in self._links:
                    left_out[link.api] = _unreadable(error)
            links += read[link.url]
        self._links = {url: held for url, held in read.items() if held}
        return links

    def _versions(self, links: Mapping[httpx.URL, Link]) -> tuple[list[_Version], dict[httpx.URL, SourceError]]:
        """A description is read for its title once. It keeps that name, so that a new title breaks no source."""
        known = self._named
        with ThreadPoolExecutor(_THREADS) as pool:
            new = {url: pool.submit(copy_context().run, self._name, url, links[url]) for url in links.keys() - known}
        versions = []
        unread = {}
        for url in links:
            try:
                versions.append(known.get(url) or new[url].result())
            except SourceError as error:
                unread[url] = error
        self._named = {version.url: replace(version, fetched=None) for version in versions}
        return versions, unread

    def _name(self, url: httpx.URL, link: Link) -> _Version:
        description = self._source(url).fetch(None)
        document = Document(description)
        title, version = _heading(document)
        return _Version(title or link.title or link.api, version, link.api, url, _outline(document), description)

    def _source(self, url: httpx.URL) -> Url:
        return Url(*self._access(url), self._root.transport)

    def _access(self, url: httpx.URL) -> tuple[httpx.URL, Auth | None]:
        """The credential, whether it is `auth` or a user in the address, goes to the first catalogue's origin alone."""
        if origin(url) != origin(self._root.url):
            return url, None
        return url.copy_with(userinfo=self._root.url.userinfo), self._root.auth


def _id(url: httpx.URL) -> str:
    return sha256(str(url).encode()).hexdigest()  # The address itself may be signed.


def _outline(document: Document) -> str:
    keys = sorted(
        f"{path} {method} {whole(members(operation).get('operationId'))}"
        for path, item in document.section("paths").items()
        for method, operation in members(item).items()
    )
    return sha256(repr(keys).encode()).hexdigest()


def _heading(document: Document) -> tuple[str, str]:
    info = document.section("info")
    return text(info.get("title")).strip(), text(info.get("version")).strip() or "current"


def _unreadable(error: SourceError) -> str:
    return f"it cannot be read: {str(error).rstrip('.')}"


def _families(versions: list[_Version]) -> dict[str, list[_Version]]:
    """Descriptions with one title and one API are versions of one service."""
    titles: dict[str, dict[tuple[str, ...], _Version]] = {}
    for one in versions:  # An API may offer one description twice, as JSON and as YAML.
        titles.setdefault(one.service, {}).setdefault((one.api, one.name, one.outline), one)
    families: dict[str, list[_Version]] = {}
    for title, distinct in titles.items():
        found = dict(_split(list(distinct.values())))
        families |= {f"{title} ({key})" if key and len(found) > 1 else title: each for key, each in found.items()}
    return {name: families[name] for name in sorted(families, key=natural)}


def _anchor(version: _Version) -> str:
    """The API's address without a version, so that /orders/v1 and /orders/v2 are one API. Empty with no anchor."""
    if version.api == shown(version.url):
        return ""
    return re.sub(rf"[/_-](?:v\d[\d.]*|{re.escape(version.name)})(?=/|$)", "", version.api).rstrip("/")


_KEYS: list[Callable[[_Version], str]] = [
    _anchor,
    lambda version: version.api,
    lambda version: shown(version.url),
    lambda version: _id(version.url)[:8],
]


def _split(versions: list[_Version], depth: int = 0) -> Iterator[tuple[str, list[_Version]]]:
    """Groups by the first of `_KEYS`. A group that holds one version twice is split by the next."""
    groups: dict[str, list[_Version]] = {}
    for version in versions:
        groups.setdefault(_KEYS[depth](version), []).append(version)
    for key, group in groups.items():
        if len({version.name for version in group}) == len(group):
            yield key, group
        else:
            yield from _split(group, depth + 1)
