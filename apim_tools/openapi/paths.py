"""Path templates, with what gateways and web frameworks add to them, and the named groups that paths belong to."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from apim_tools.openapi.values import mapping, text, words

TEMPLATE = re.compile(r"\{([^{}]+)\}")
# A name, with any of: {+rest}, {*rest}, {proxy+}, {id:[0-9]{3}}, {name=shelves/*}, {id?}.
_DECORATED = re.compile(r"\{(\+|\*{0,2})([^{}:=]+?)([+*?]?)(?:\s*([:=])((?:[^{}]|\{[^{}]*\})*+))?\}")
_PLAIN = re.compile(r"(?:/(?:[\w-]++|\{[\w-]++\}))++/?", re.A)
_REST = (".*", ".+", "path", "*")
_NO_NAME = re.compile(r"api|v\d+(?:[._]\d+)*(?:-?(?:alpha|beta|preview|rc|p)\d*)*|\d+(?:[.-]\d+)*|\{.*|\*+|", re.I)


class Path(Struct, frozen=True, gc=False):
    template: str
    wildcards: frozenset[str] = frozenset()
    query: str = ""
    """The literal pairs of a key such as `/items?view=full&kind={kind}`."""
    placeholders: tuple[tuple[str, str], ...] = ()
    """The templated pairs of that key, each as its name on the wire and its parameter's name."""


def read_path(key: str) -> Path:
    if _PLAIN.fullmatch(key):
        return Path(key)
    wildcards: set[str] = set()

    def bare(found: re.Match[str]) -> str:
        before, name, after, mark, rule = found.groups()
        if before or after in ("+", "*") or (rule or "").strip() in _REST[:3] or (mark == "=" and rule != "*"):
            wildcards.add(name.strip())
        return "{" + name.strip() + "}"

    key = re.sub(r"\{[?&][^{}]*\}", "", key.strip())
    path, _, query = _DECORATED.sub(bare, key).partition("#")[0].partition("?")
    path = "/" + path.lstrip("/")
    if path.endswith(("/*", "/**")):
        name = "rest" if "{path}" in path else "path"
        path = path.rstrip("*") + "{" + name + "}"
        wildcards.add(name)
    pairs = [(pair, *pair.split("=", 1), "")[:3] for pair in query.split("&") if pair]
    literal = "&".join(quote(pair, safe="%=/:@,$") for pair, _, value in pairs if not TEMPLATE.fullmatch(value))
    named = tuple((name, value[1:-1]) for _, name, value in pairs if TEMPLATE.fullmatch(value))
    return Path(path, frozenset(wildcards), literal, named)


class Endpoints:
    def __init__(self, declared: Iterable[Any]) -> None:
        """If two endpoints are declared with the same path, the first wins."""
        self._by_prefix: dict[str, tuple[str, list[str]]] = {}
        self.names: frozenset[str] = frozenset()
        """The names of all endpoints that have an operation, whatever a filter selects."""
        for endpoint in map(mapping, declared):
            name = text(endpoint.get("name"))
            path = text(endpoint.get("path"))
            if name and path:
                self._by_prefix.setdefault(path.strip("/"), (name, words(endpoint.get("tags"))))

    def as_declared(self) -> list[dict[str, Any]]:
        """What the constructor takes to make these endpoints again."""
        return [{"name": name, "path": f"/{path}", "tags": tags} for path, (name, tags) in self._by_prefix.items()]

    def of(self, path: str) -> tuple[str, list[str]]:
        """The endpoint's name and tags."""
        segments = path.strip("/").split("/")
        return self.declared(segments) or (next((one for one in segments if not _NO_NAME.fullmatch(one)), "root"), [])

    def declared(self, segments: list[str]) -> tuple[str, list[str]] | None:
        for length in range(len(segments), -1, -1) if self._by_prefix else ():
            if found := self._by_prefix.get("/".join(segments[:length])):
                return found
        return None
