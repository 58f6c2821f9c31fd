"""What an operation replies: the media type to ask for, and an outline for search."""

import re
from typing import Any, NamedTuple

from msgspec import Raw

from apim_tools.model.operation import Responses
from apim_tools.openapi import media
from apim_tools.openapi.document import Document
from apim_tools.openapi.syntax.json_text import members, whole
from apim_tools.openapi.values import mapping, text, words

_OTHER_FILE = re.compile(rb'\$ref"\s*+:\s*+"[^#]')


class Settled(NamedTuple):
    """Responses that have been read, and so hold no reference to their document."""

    media_types: str | None
    names: tuple[str, ...]
    header_names: tuple[str, ...] = ()
    declared_types: str | None = None

    def accept(self) -> str | None:
        return self.media_types

    def outline(self) -> tuple[str, ...]:
        return self.names

    def headers(self) -> tuple[str, ...]:
        return self.header_names


class Unread:
    """Responses that are read only when a function is called or searched for, which most never are."""

    __slots__ = ("_document", "_fields", "_preferred")

    def __init__(self, document: Document, fields: dict[str, Any], preferred: str | None) -> None:
        self._document = document
        self._fields = fields
        self._preferred = preferred
        given = fields.get("responses")
        if type(given) is not Raw or _OTHER_FILE.search(given):
            self._successes(fetch=True)  # Referenced files can be fetched only while the catalog is built.

    def __reduce__(self) -> tuple[Any, ...]:
        return Settled, (self.accept(), self.outline(), self.headers(), self.declared_types)

    def accept(self) -> str | None:
        offered = [name for name in self._content() if type(name) is str]
        best = media.choose(offered, self._preferred)
        if best is None or media.kind_of(best) == "json" or media.essence(best) == media.essence(self._preferred or ""):
            return best
        return ", ".join(filter(media.is_sendable, offered))

    @property
    def declared_types(self) -> str:
        return ", ".join(map(text, self._content()))

    def outline(self) -> tuple[str, ...]:
        content = self._content()
        holder = content.get(media.choose(map(text, content), None), content.get(""))
        return self._document.outlines.of(whole(members(holder).get("schema")))

    def headers(self) -> tuple[str, ...]:
        replies = self._successes(fetch=False)
        return tuple(text(name).lower() for reply in replies for name in mapping(reply.get("headers")))

    def _successes(self, *, fetch: bool) -> list[dict[str, Any]]:
        responses = mapping(self._fields.get("responses"))
        given = [reply for status, reply in responses.items() if str(status).startswith("2")]
        # A broken reference in a response has no bearing on the request, so it earns no warning.
        return [self._document.follow(r, lambda _: None, fetch=fetch) for r in given or [responses.get("default")]]

    def _content(self) -> dict[Any, Any]:
        """Maps each media type of a successful response to the object that holds its schema."""
        replies = self._successes(fetch=False)
        if self._document.dialect.swagger:
            produces = words(self._fields.get("produces")) or words(self._document.root.get("produces"))
            return dict.fromkeys(produces or [""], replies[0])
        return {name: holder for reply in replies[::-1] for name, holder in mapping(reply.get("content")).items()}


def declared_types(responses: Responses) -> str:
    """Every media type that a successful reply may have, in lower case. `accept` names only those to ask for."""
    return (responses.declared_types or responses.accept() or "").lower()
