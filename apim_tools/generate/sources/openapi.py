"""A plain OpenAPI description, wherever it is."""

import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import httpx

from apim_tools.base.errors import SourceError
from apim_tools.generate.sources.address import whole_address
from apim_tools.generate.sources.file import File, local_path
from apim_tools.generate.sources.memory import Memory
from apim_tools.generate.sources.remote import parse_url
from apim_tools.generate.sources.url import Url
from apim_tools.http.auth_flow import Auth
from apim_tools.model.description import Description, Source

Location: TypeAlias = str | os.PathLike[str] | httpx.URL | Mapping[str, Any]

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_SECRET_OF_A_URL = re.compile(r"^[^/\\:]+:[^/\\]*@|\?[\w-]+=")  # which "no such file" would quote
_KINDS = "Give a path, a URL, a dict, OpenAPI(location, auth=...) or gateway.service(project, service, version)."


class OpenAPI:
    """A description that needs a credential or a transport to fetch. Any other can go to a generator as it is.

    Args:
        location: A path, a URL or a dict. The URL may be that of a Swagger UI or Redoc page.
        auth: The credential for fetching it. It goes to the URL's own origin alone, and never out with a call.
        transport: An httpx transport for the description, the files that it refers to, and `auth`'s token requests.

    Example:
        OpenAPI("https://api.example.com/openapi.json", auth=Bearer(token))
    """

    def __init__(
        self, location: Location, auth: Auth | None = None, *, transport: httpx.BaseTransport | None = None
    ) -> None:
        self._source = _locate(location, auth, transport)

    def __repr__(self) -> str:
        return f"OpenAPI({self._source!r})"

    def _whole_address(self) -> str:
        return whole_address(self._source)

    def fetch(self, previous: Description | None) -> Description:
        return self._source.fetch(previous)


def as_source(given: Location | Source) -> Source:
    return given if isinstance(given, Source) else OpenAPI(given)


def _locate(location: object, auth: Auth | None, transport: httpx.BaseTransport | None) -> Source:
    if isinstance(location, Mapping):
        return Memory(location)
    if isinstance(location, os.PathLike):
        return File(os.fsdecode(location))
    if isinstance(location, str | httpx.URL):
        return _locate_text(str(location), auth, transport)
    raise SourceError(f"a value of type {type(location).__name__} is not a source of a description. {_KINDS}")


def _locate_text(text: str, auth: Auth | None, transport: httpx.BaseTransport | None) -> Source:
    trimmed = text.strip()
    if not trimmed:
        raise SourceError(f"the source is an empty string. {_KINDS}")
    if "\n" in trimmed or trimmed.startswith('{"'):
        raise SourceError("the source looks like a description's text. Parse it into a dict, or save it to a file.")
    match = _SCHEME.match(trimmed)
    if not match and _SECRET_OF_A_URL.search(text) and not os.path.exists(text):
        raise SourceError("the source is no file, and looks like a URL. Begin it with https:// or http://.")
    if not match:
        return File(text)
    scheme = match[1].lower()
    if scheme in ("http", "https"):
        return Url(parse_url(trimmed, "the source"), auth, transport)
    if scheme == "file" and (path := local_path(trimmed)):
        return File(path)
    raise SourceError(f"this {scheme}:// URL cannot be fetched. Use https://, http:// or a local path.")
