"""A description at a URL, or behind the documentation page at one."""

import hashlib
import time
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from functools import partial

import httpx

from apim_tools.base.errors import SourceError
from apim_tools.generate.sources.remote import Remote, refreshing, shown
from apim_tools.generate.sources.viewer import find_description
from apim_tools.http.auth_flow import Auth
from apim_tools.http.urls import http_url, origin
from apim_tools.model.description import Description
from apim_tools.openapi.syntax.parse import is_compressed
from apim_tools.openapi.syntax.viewers import is_page

_HEADERS = {"Accept": "application/json, application/yaml;q=0.9, */*;q=0.8", "Cache-Control": "max-age=0"}
_ADVICE = {
    401: "Give a credential that is valid for it: OpenAPI(url, auth=Bearer(token)), or Basic, or ApiKey.",
    403: "Give a credential that may read it: OpenAPI(url, auth=...). A signed link may have expired.",
    404: "Check the URL: it must be that of the description itself, such as /openapi.json.",
}


@dataclass(frozen=True)
class _Validator:
    """The header that asks whether a description has changed, and a digest of the one URL that it holds for."""

    headers: dict[str, str]
    address: bytes


class Url:
    """Asks conditionally wherever the server's answer can be trusted."""

    def __init__(
        self,
        url: httpx.URL,
        auth: Auth | None,
        transport: httpx.BaseTransport | None,
        *,
        referenced: bool = False,
    ) -> None:
        self._remote = Remote(shown(url), url, auth, _ADVICE, leave_origin=not referenced, transport=transport)
        self._referenced = referenced

    def __repr__(self) -> str:
        return repr(self._remote.label)

    def _whole_address(self) -> str:
        return str(self._remote.url)

    def fetch(self, previous: Description | None) -> Description:
        with refreshing(previous):
            description = self._fetch(previous)
            if description is previous or self._referenced:
                return description
            return self._behind_page(description, previous)

    def _fetch(self, previous: Description | None) -> Description:
        if previous and isinstance(validator := previous.revision, _Validator):
            response = self._remote.get({**_HEADERS, **validator.headers})
            if response.status_code != 304:
                return self._description(response)
            if _address(response) == validator.address:
                return previous
        return self._description(self._remote.get(_HEADERS))

    def _behind_page(self, page: Description, previous: Description | None) -> Description:
        """The description that a documentation page shows. What is no such page is given back as it is.

        The page's validator is never kept, because a page stays the same while its description changes.
        """
        if not (isinstance(page.content, bytes) and is_page(page.content) and page.url):
            return page
        url = httpx.URL(page.url)
        found = find_description(page.content, url, partial(self._get_beside, url))
        if isinstance(found, httpx.URL):
            return self._neighbour(url, str(found)).fetch(previous)
        return replace(page, content=found or page.content, revision=None)

    def _get_beside(self, page: httpx.URL, url: httpx.URL) -> bytes:
        return _content(self._neighbour(page, str(url))._remote.get(_HEADERS))  # noqa: SLF001

    def _description(self, response: httpx.Response) -> Description:
        if not response.content:
            raise SourceError(f"{self._remote.label} gave an empty reply ({response.status_code}). {_ADVICE[404]}")
        url = shown(response.request.url)
        headers = _conditions(response.headers)
        return Description(
            content=_content(response),
            location=self._remote.label,
            url=url,
            revision=_Validator(headers, _address(response)) if headers else None,
            neighbour=partial(self._neighbour, httpx.URL(url)),
        )

    def _neighbour(self, base: httpx.URL, reference: str) -> "Url":
        url = http_url(reference, base)
        if url is None or origin(url) != origin(base):
            raise SourceError(f"{self._remote.label} was fetched, so it may refer only to its origin, {origin(base)}.")
        home = self._remote.url
        transport = self._remote.transport
        if origin(url) != origin(home):  # The description itself came by a redirect.
            return Url(url.copy_with(userinfo=b""), None, transport, referenced=True)
        return Url(url.copy_with(userinfo=home.userinfo), self._remote.auth, transport, referenced=True)


def _address(response: httpx.Response) -> bytes:
    return hashlib.sha256(str(response.request.url).encode()).digest()


def _conditions(headers: httpx.Headers) -> dict[str, str]:
    """Last-Modified counts in seconds, so it says nothing of a second change within the second of the reply."""
    etag = headers.get("etag", "")
    modified = _seconds(headers.get("last-modified"))
    settled = modified is not None and (_seconds(headers.get("date")) or time.time() - 1) >= modified + 1
    of_the_same_clock = modified is not None and f"{modified:x}" in etag  # as nginx makes its ETags
    if etag and etag.isascii() and (settled or not of_the_same_clock):
        return {"If-None-Match": etag}
    return {"If-Modified-Since": headers["last-modified"]} if settled and headers["last-modified"].isascii() else {}


def _seconds(date: str | None) -> int | None:
    try:
        parts = parsedate_tz(date) if date else None
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def _content(response: httpx.Response) -> bytes:
    """A legacy charset is known from the header alone; but many servers claim one for what is UTF-8."""
    charset = response.charset_encoding
    if not charset or charset.startswith("utf") or is_compressed(response.content):
        return response.content
    for encoding in ("utf-8", charset):
        try:
            return response.content.decode(encoding).encode()
        except (ValueError, LookupError):
            continue
    return response.content
