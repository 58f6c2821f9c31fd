"""How far a route's credential and headers follow a redirect.

One gateway serves many endpoints and services from one origin, so the same origin is not enough.
"""

import posixpath
import re
from itertools import takewhile
from typing import TYPE_CHECKING

import httpx

from apim_tools.net.redirects import Follow
from apim_tools.net.urls import origin
from apim_tools.routing.documents import Definition
from apim_tools.routing.table import Entry, Table

if TYPE_CHECKING:
    from apim_tools.function import Function

_NO_ENDPOINT = re.compile(r"api|v?[0-9][0-9.]*((alpha|beta)[0-9]*)?", re.IGNORECASE)


def judge(table: Table, entry: Entry, function: "Function", called: httpx.URL, target: httpx.URL) -> Follow:
    """They follow within the service, to wherever a call of its own would have taken the same route."""
    if origin(target) != origin(called):
        return Follow.NEVER
    base = _segments(httpx.URL(entry.route.base_url or function._operation.server or "").path)
    path = _segments(target.path)
    if table.empty or path == _segments(called.path):
        return Follow.WITH_CREDENTIALS
    if path[: len(base)] != base:
        return Follow.ANONYMOUSLY
    metadata = {**function._metadata, "url": str(target.copy_with(query=None))}
    if not _in_endpoint(function, path[len(base) :]):
        metadata |= {"endpoint_name": _endpoint_at(path[len(base) :]), "tags": []}
    return Follow.WITH_CREDENTIALS if table.find(Definition(function, metadata)) is entry else Follow.ANONYMOUSLY


def _segments(decoded_path: str) -> list[str]:
    """As the laxest server would read it: `..%2f`, `..;` and `..\\` all climb somewhere."""
    path = re.sub(r";[^/]*", "", decoded_path.replace("\\", "/"))
    return [segment for segment in posixpath.normpath(f"/{path}").split("/") if segment]


def _in_endpoint(function: "Function", path: list[str]) -> bool:
    template, endpoint = _segments(function._operation.path), function._operation.endpoint
    if endpoint in template:
        own = template[: template.index(endpoint) + 1]
    else:
        own = list(takewhile(lambda segment: "{" not in segment, template))
    agree = (mine == theirs or "{" in mine for mine, theirs in zip(own, path, strict=False))
    return len(path) >= len(own) and all(agree) and _endpoint_at(own) != "root"


def _endpoint_at(path: list[str]) -> str:
    return next((segment for segment in path if not _NO_ENDPOINT.fullmatch(segment)), "root")
