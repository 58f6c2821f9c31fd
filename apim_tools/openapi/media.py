"""Media types: what each holds, and which to choose."""

from collections.abc import Iterable
from functools import lru_cache

from apim_tools.model.operation import BodyKind

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
JSON = "application/json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_LINES = ("ndjson", "jsonl", "jsonlines", "json-seq")
_PREFERENCE = ("json", "form", "multipart", "lines", "xml", "text", "binary")


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=512)
def kind_of(media_type: str) -> BodyKind:
    name = essence(media_type)
    if name.endswith(_LINES):
        return "lines"
    if name.endswith("json") or name in ("*/*", "application/*"):
        return "json"
    if name == FORM:
        return "form"
    if name.startswith("multipart/"):
        return "multipart"
    if name.endswith(("/xml", "+xml")) and not name.startswith("image/"):
        return "xml"
    return "text" if name.startswith("text/") or name.endswith(("yaml", "graphql", "sql", "sdp", "jwt")) else "binary"


def is_same_format(one: str, other: str) -> bool:
    """JSON Lines and XML each go by several names."""
    return essence(one) == essence(other) or (kind_of(one) == kind_of(other) and kind_of(one) in ("lines", "xml"))


def is_json_patch(media_type: str) -> bool:
    return "json-patch" in media_type.lower()


@lru_cache(maxsize=512)
def is_merge_patch(media_type: str) -> bool:
    return "merge-patch" in media_type.lower()


def is_patch(media_type: str) -> bool:
    return "-patch" in media_type.lower()


@lru_cache(maxsize=512)
def is_sendable(media_type: str) -> bool:
    return "/" in media_type and media_type.isascii() and media_type.isprintable()


def choose(offered: Iterable[str], preferred: str | None) -> str | None:
    """The preferred type where it is offered; else JSON first."""
    usable = [name for name in offered if is_sendable(name)]
    if len(usable) < 2:
        return usable[0] if usable else None
    return min(usable, key=lambda name: _rank(name, preferred))


def _rank(media_type: str, preferred: str | None) -> tuple[int, ...]:
    name = essence(media_type)
    # A JSON Patch is a list of steps, though it is often described with the schema of the whole object.
    unusual = name != JSON, "*" in name, is_json_patch(name)
    return media_type != preferred, name != essence(preferred or ""), _PREFERENCE.index(kind_of(name)), *unusual
