"""The base URL of an operation."""

import re
from functools import cached_property
from typing import Any
from urllib.parse import urljoin, urlsplit

from apim_tools.http.urls import http_url
from apim_tools.model.description import Description
from apim_tools.openapi.document import Document
from apim_tools.openapi.paths import TEMPLATE
from apim_tools.openapi.values import listed, mapping, text, words

_BARE_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}|localhost|\d+\.\d+\.\d+\.\d+)(?::\d+)?(?:/|$)", re.I)


def tidy(url: str) -> str | None:
    """An absolute HTTP URL without credentials, fragment, doubled slashes or a last slash; else None."""
    try:
        parts = urlsplit(url.strip())
        if http_url(url.strip()) is None or "{" in url or parts.port == 0:
            return None
    except ValueError:
        return None
    host = parts.netloc.rpartition("@")[2]
    path = re.sub("/+", "/", parts.path).rstrip("/")
    return f"{parts.scheme}://{host}{path}" + (f"?{parts.query}" if parts.query else "")


def declared_servers(description: Description) -> list[str]:
    """Each base URL that a description names at its root, the one that calls would use first."""
    document = Document(description)
    servers = Servers(document)
    own = [servers.of({"servers": [server]}, {}) for server in listed(document.root.get("servers"))]
    return list(dict.fromkeys(filter(None, [servers.of({}, {}), *own])))


class Servers:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._own_url = (document.description.url or "").partition("?")[0]
        self._own_scheme = self._own_url.partition(":")[0].lower()

    def of(self, item: dict[str, Any], fields: dict[str, Any]) -> str | None:
        if self._document.description.base_url:
            return self._shared
        if self._document.dialect.swagger:
            return self._swagger(words(fields["schemes"])) if fields.get("schemes") else self._shared
        own = ("servers" in fields and listed(fields["servers"])) or ("servers" in item and listed(item["servers"]))
        return self._first(own) if own else self._shared

    @cached_property
    def _shared(self) -> str | None:
        root = self._document.root
        if self._document.description.base_url:
            return tidy(self._document.description.base_url)
        if self._document.dialect.swagger or ("host" in root and "servers" not in root):
            return self._swagger(words(root.get("schemes")))
        return self._first(listed(root.get("servers")) or ["/"])

    def _first(self, servers: list[Any]) -> str | None:
        return next(filter(None, (self._absolute(_filled(server)) for server in servers)), None)

    def _absolute(self, url: str) -> str | None:
        if url.startswith("//") or _BARE_HOST.match(url):
            return tidy(f"{self._own_scheme or 'https'}://{url.lstrip('/')}")
        try:
            return tidy(urljoin(self._own_url, url or "/"))
        except ValueError:
            return None

    def _swagger(self, schemes: list[str]) -> str | None:
        root = self._document.root
        host = text(root.get("host"))
        path = "/" + text(root.get("basePath")).lstrip("/")
        if not host or "://" in host:
            return self._absolute(host + path)
        schemes = [scheme for scheme in map(str.lower, schemes) if scheme in ("http", "https")]
        scheme = schemes[0] if len(schemes) == 1 else self._own_scheme or "https"
        return tidy(f"{scheme}://{host}{path}")


def _filled(server: Any) -> str:
    if not isinstance(server, dict):
        return text(server)
    variables = mapping(server.get("variables"))

    def value(found: re.Match[str]) -> str:
        variable = mapping(variables.get(found[1]))
        choices = [variable.get("default"), *listed(variable.get("enum"))]
        return next((text(choice) for choice in choices if choice is not None), found[0])

    return TEMPLATE.sub(value, text(server.get("url")).strip())
