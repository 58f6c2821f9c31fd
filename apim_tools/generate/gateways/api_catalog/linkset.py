"""One catalogue's links, from a linkset in JSON (RFC 9264)."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import httpx
from pydantic_core import from_json

from apim_tools.base.errors import SourceError
from apim_tools.generate.sources.remote import Remote, shown
from apim_tools.http.urls import http_url
from apim_tools.openapi.values import listed, mapping, text

_ACCEPT = {"Accept": "application/linkset+json, application/json;q=0.9"}


@dataclass(frozen=True)
class Link:
    relation: str
    url: httpx.URL | None
    """None where the target is not an HTTP address."""
    title: str
    api: str
    """The address of the API that the link is about, fit to be shown."""


def read_links(catalogue: Remote) -> list[Link]:
    response = catalogue.get(_ACCEPT)
    try:
        root = from_json(response.content.removeprefix(BOM_UTF8))
    except ValueError:
        root = None
    if not isinstance(root, dict) or not isinstance(root.get("linkset"), list):
        raise SourceError(
            f'{catalogue.label} is no API catalogue, which is JSON with a list under "linkset". Check the address.'
        )
    base = response.request.url.copy_with(query=None)  # The query may hold the credential.
    return [link for entry in root["linkset"] for link in _links(mapping(entry), base)]


def _links(entry: dict[str, Any], base: httpx.URL) -> Iterator[Link]:
    anchor = _resolved(entry.get("anchor"), base)
    for relation in ("service-desc", "api-catalog", "item"):
        for given in listed(entry.get(relation)):
            # One of the RFC's own examples gives a bare address in place of an object.
            target = given if isinstance(given, dict) else {"href": given}
            url = _resolved(target.get("href"), base)
            about = anchor if anchor and relation == "service-desc" else url
            yield Link(relation, url, text(target.get("title")), shown(about or base))


def _resolved(reference: Any, base: httpx.URL) -> httpx.URL | None:
    url = http_url(reference, base) if reference and isinstance(reference, str) else None
    return url.copy_with(userinfo=b"", fragment=None) if url else None
