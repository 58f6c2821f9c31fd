"""Keeps a project's services small: a parsed description takes several times the memory of its text.

So a service is parsed only while its tools are built, and its text is kept compressed. A lone service is not packed,
and its replies are read only when they are needed.
"""

import zlib
from dataclasses import replace
from functools import lru_cache

import msgspec
from msgspec import Raw, msgpack, structs

from apim_tools.model.description import Description
from apim_tools.model.operation import Responses
from apim_tools.openapi.document import Document, Edit
from apim_tools.openapi.service import ListedOperation, Service

_QUICKEST = 1


class Parsed:
    """One version of a service, with what is known of it without opening it."""

    def __init__(self, service: Service, edit: Edit | None, *, pack: bool) -> None:
        document = service.document
        self.name, self.version, self._title = service.name, service.version, str(service)
        self.location, self.files, self.unmatched = document.description.location, document.files, document.unmatched
        self.entries = without_fields(service.entries) if pack else service.entries
        self._service, self._edit, self._warnings = None if pack else service, edit, document.warnings
        self._json = _as_json(document) if pack else None
        self._description, self._text = document.description, None
        if pack and isinstance(content := document.description.content, bytes):
            self._description, self._text = replace(self._description, content=b""), zlib.compress(content, _QUICKEST)

    def __str__(self) -> str:
        return self._title

    @property
    def description(self) -> Description:
        return replace(self._description, content=zlib.decompress(self._text)) if self._text else self._description

    def open(self) -> Service:
        if self._service:
            return self._service
        if self._json:
            document = Document(replace(self._description, content=zlib.decompress(self._json)))
        else:
            document = Document(self.description, edit=self._edit)
        document.files, document.warnings = self.files, self._warnings
        return Service(document)

    def close(self, service: Service) -> None:
        """Frees what `open` gave. Its readers refer to each other, so it would else wait for a full collection."""
        if service is not self._service:
            vars(service.document).clear()
            service.entries.clear()


def _as_json(document: Document) -> bytes | None:
    """YAML is kept as JSON too, which opens ten times as fast. None for JSON, and for what JSON cannot hold."""
    if any(type(value) is Raw for value in document.root.values()):
        return None
    try:
        return zlib.compress(msgspec.json.encode(document.root), _QUICKEST)
    except (TypeError, ValueError, RecursionError):
        return None


def without_fields(entries: list[ListedOperation]) -> list[ListedOperation]:
    """Enough for naming and filtering, and no part of the document."""
    nothing: dict[str, object] = {}
    return [structs.replace(entry, fields=nothing, item=nothing) for entry in entries]


class PackedResponses(msgspec.Struct, frozen=True, gc=False):
    """Responses that have been read, and so hold no reference to their document."""

    media_types: str | None
    header_names: tuple[str, ...]
    names: bytes

    @classmethod
    def of(cls, responses: Responses) -> "PackedResponses":
        return cls(responses.accept(), responses.headers(), _packed(responses.outline()))

    def accept(self) -> str | None:
        return self.media_types

    def headers(self) -> tuple[str, ...]:
        return self.header_names

    def outline(self) -> tuple[str, ...]:
        return tuple(msgpack.decode(zlib.decompress(self.names)))


@lru_cache(maxsize=32)  # Neighbouring operations often reply with the same record.
def _packed(names: tuple[str, ...]) -> bytes:
    return zlib.compress(msgpack.encode(names), _QUICKEST)
