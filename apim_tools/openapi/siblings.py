"""What one tool's reply may need to know of the other tools of its service."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

import httpx
from msgspec import Struct

from apim_tools.http.urls import http_url
from apim_tools.model.operation import Operation
from apim_tools.openapi.paths import TEMPLATE

_COMMON_PREFIX = re.compile(r"api|rest|v?\d+(\.\d+)*((alpha|beta)\d*)?")


class Sibling(Struct, frozen=True, gc=False):
    """A `GET`, or a write that takes `If-Match`."""

    name: str
    path: str
    is_get: bool


def siblings_of(tools: Iterable[tuple[str, Operation]]) -> list[Sibling]:
    return [
        Sibling(name, operation.path, operation.method == "GET")
        for name, operation in tools
        if operation.method == "GET" or any(p.name.lower() == "if-match" for p in operation.parameters)
    ]


def asks_for_etag(siblings: Sequence[Sibling], operation: Operation) -> bool:
    """Whether a write takes the `ETag` of the thing that this operation reads, changes or creates."""
    own = TEMPLATE.sub("{}", operation.path).rstrip("/")
    paths = (own, own + "/{}") if operation.method == "POST" else (own,)
    return any(TEMPLATE.sub("{}", sibling.path).rstrip("/") in paths for sibling in siblings if not sibling.is_get)


def reader_of(siblings: Sequence[Sibling], address: str, called: httpx.URL, operation: Operation) -> str | None:
    """The tool that gets this address. Its host is ignored, because behind a gateway it is often the backend's."""
    if (url := http_url(address, called)) is None:
        return None
    segments = _segments(url.raw_path.decode().partition("?")[0])
    base = _segments(called.path)[: -len(_segments(operation.path)) or None]
    matches = [sibling for sibling in siblings if sibling.is_get and _matches(_segments(sibling.path), segments, base)]
    best = max(matches, key=lambda one: (len(_segments(one.path)), len(TEMPLATE.sub("", one.path))), default=None)
    return best.name if best else None


def _segments(path: str) -> list[str]:
    return [unquote(segment) for segment in path.split("/") if segment]


def _matches(template: list[str], segments: list[str], base: list[str]) -> bool:
    start = len(segments) - len(template)
    if start < 0 or not all(segment in base or _COMMON_PREFIX.fullmatch(segment) for segment in segments[:start]):
        return False
    return bool(template) and all(map(_fits, template, segments[start:]))


def _fits(template: str, segment: str) -> bool:
    """Only the text before the first parameter and after the last is compared."""
    texts = TEMPLATE.split(template)[::2]
    return segment.startswith(texts[0]) and segment.endswith(texts[-1]) if texts[1:] else segment == template
