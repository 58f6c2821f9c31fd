"""What an operation replies: the media type to ask for, and an outline for search."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypedDict

from msgspec import Raw
from msgspec.json import Decoder

from apim_tools.openapi import media
from apim_tools.openapi.document import Document
from apim_tools.openapi.files import Unresolved
from apim_tools.openapi.syntax.json_text import members, skim, whole
from apim_tools.openapi.values import listed, mapping, text, words

_Response = TypedDict("_Response", {"$ref": Any, "content": dict[str, Raw], "schema": Raw}, total=False)
_RESPONSES = Decoder(dict[str, _Response])
_LEVELS = 3
_MOST_NAMES = 600


class Outline:
    """Worked out when first asked for, which most programs never do."""

    __slots__ = ("_document", "_holder", "_names")

    def __init__(self, document: Document | None, holder: Any, names: tuple[str, ...] | None = None) -> None:
        self._document, self._holder, self._names = document, holder, names

    def __reduce__(self) -> tuple[Any, ...]:
        return Outline, (None, None, self.outline())

    def outline(self) -> tuple[str, ...]:
        if self._names is None:
            self._names = tuple(
                dict.fromkeys(islice(self._walk(whole(members(self._holder).get("schema"))), _MOST_NAMES))
            )
        return self._names

    def _walk(self, root: Any) -> Iterator[str]:
        pending, seen = [(root, "", 0)], set()
        for schema, prefix, level in pending:  # Breadth first: the list grows as it is read.
            if not isinstance(schema, dict) or (id(schema), prefix) in seen or len(seen) > 4 * _MOST_NAMES:
                continue
            seen.add((id(schema), prefix))
            same_level = [
                schema.get("items"),
                *(s for key in ("allOf", "oneOf", "anyOf") for s in listed(schema.get(key))),
            ]
            if self._document and (reference := text(schema.get("$ref"))):
                yield "#" + reference.rpartition("/")[2]
                with suppress(Unresolved):
                    same_level.append(self._document.target(reference, fetch=False))
            pending += ((child, prefix, level) for child in same_level if child)
            for name, child in mapping(schema.get("properties")).items() if level < _LEVELS else ():
                yield f"{prefix}{name}"
                pending.append((child, f"{prefix}{name}.", level + 1))


def read_responses(document: Document, operation: dict[str, Any], preferred: str | None) -> tuple[str | None, Outline]:
    """The value for `Accept`, and the outline of the successful reply."""
    responses = skim(operation.get("responses"), _RESPONSES)
    successes = [reply for status, reply in responses.items() if str(status).startswith("2")]
    content: dict[Any, Any] = {}
    for given in successes or [responses.get("default")]:
        reply = document.follow(given, _ignore)
        if document.dialect.swagger:
            produces = words(operation.get("produces")) or words(document.root.get("produces"))
            return _accept(produces, preferred), Outline(document, reply)
        content = mapping(reply.get("content")) | content
    offered = [name for name in content if type(name) is str]
    return _accept(offered, preferred), Outline(document, content.get(media.choose(offered, None)))


def _accept(offered: list[str], preferred: str | None) -> str | None:
    best = media.choose(offered, preferred)
    if best is None or media.kind_of(best) == "json" or media.essence(best) == media.essence(preferred or ""):
        return best
    return ", ".join(filter(media.is_sendable, offered))


def _ignore(warning: str) -> None:
    """A broken reference in a response has no bearing on the request."""
