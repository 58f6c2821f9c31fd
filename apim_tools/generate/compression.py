"""Keeps a project's services small: a parsed description takes several times the memory of its text.

So a service is parsed only while its tools are built, and its text is kept compressed. A lone service is packed
only for a cache. Otherwise its replies are read only when they are needed.
"""

import re
import zlib
from dataclasses import replace
from functools import lru_cache

import msgspec
from msgspec import Raw, msgpack, structs

from apim_tools.model.description import Description
from apim_tools.model.operation import Responses
from apim_tools.openapi.document import Document, Edit
from apim_tools.openapi.files import Files
from apim_tools.openapi.service import ListedOperation, Service
from apim_tools.openapi.syntax.parse import is_compressed
from apim_tools.storage.slot import Slot

_QUICKEST = 1
_NOT_IN_WORDS = bytes(code for code in range(256) if not bytes([code]).isalnum())
_OTHER_FILE = re.compile(rb"""\$ref["'\s]*+:["'\s]*+[^#{]""")


class Summary(msgspec.Struct, frozen=True):
    """What is known of a service without opening it."""

    name: str
    version: str
    title: str
    entries: list[ListedOperation]
    warnings: list[str]
    unmatched: list[str]
    """A warning for each action of an overlay that changed nothing."""


class Parsed:
    """One version of a service."""

    def __init__(
        self,
        description: Description,
        summary: Summary,
        files: Files,
        edit: Edit | None,
        slot: Slot | None,
        service: Service | None = None,
        as_json: bytes | None = None,
    ) -> None:
        self.is_packed = service is None
        self.entries = without_fields(summary.entries) if self.is_packed else summary.entries
        self.summary = structs.replace(summary, entries=self.entries)
        self.name = summary.name
        self.version = summary.version
        self.unmatched = summary.unmatched
        self.location = description.location
        self.files = files
        self.slot = slot
        """Where the summary lies in the cache. The slots of what is built from the service are derived from it."""
        self._edit = edit
        self._service = service
        self._json = as_json
        self._description = description
        self._text = None
        if self.is_packed and isinstance(description.content, bytes):
            self._description = replace(description, content=b"")
            self._text = zlib.compress(description.content, _QUICKEST)

    @classmethod
    def of(cls, service: Service, edit: Edit | None, slot: Slot | None, *, pack: bool) -> "Parsed":
        document = service.document
        summary = Summary(
            service.name, service.version, str(service), service.entries, document.warnings, document.unmatched
        )
        if pack:
            return cls(document.description, summary, document.files, edit, slot, as_json=_as_json(document))
        return cls(document.description, summary, document.files, edit, slot, service)

    def __str__(self) -> str:
        return self.summary.title

    @property
    def description(self) -> Description:
        return replace(self._description, content=zlib.decompress(self._text)) if self._text else self._description

    def may_spell(self, name: str) -> bool:
        """False only where the description surely has the name in no spelling, which is quick to see in its text."""
        content = self.description.content
        if not isinstance(content, bytes) or self._edit or not name.isascii() or is_compressed(content):
            return True
        content = content.replace(b"\0", b"")  # It may be UTF-16.
        letters = content.translate(None, _NOT_IN_WORDS).lower()
        return name.encode().translate(None, _NOT_IN_WORDS).lower() in letters or bool(_OTHER_FILE.search(content))

    def open(self) -> Service:
        if self._service:
            return self._service
        if self._json:
            document = Document(replace(self._description, content=zlib.decompress(self._json)))
        else:
            document = Document(self.description, edit=self._edit)
        document.files = self.files
        document.warnings = self.summary.warnings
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
    declared_types: str | None

    @classmethod
    def of(cls, responses: Responses) -> "PackedResponses":
        return cls(responses.accept(), responses.headers(), _packed(responses.outline()), responses.declared_types)

    def accept(self) -> str | None:
        return self.media_types

    def headers(self) -> tuple[str, ...]:
        return self.header_names

    def outline(self) -> tuple[str, ...]:
        return tuple(msgpack.decode(zlib.decompress(self.names)))


@lru_cache(maxsize=32)  # Neighbouring operations often reply with the same record.
def _packed(names: tuple[str, ...]) -> bytes:
    return zlib.compress(msgpack.encode(names), _QUICKEST)
