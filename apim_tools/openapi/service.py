"""Lists a description's operations cheaply, so that filters can run before any schema is read."""

import re
from collections.abc import Iterator
from typing import Any, TypedDict

from msgspec import Raw, Struct
from msgspec.json import Decoder

from apim_tools.base.errors import SourceError
from apim_tools.openapi.document import Document
from apim_tools.openapi.paths import Endpoints, Path, read_path
from apim_tools.openapi.syntax.json_text import members, skim, whole
from apim_tools.openapi.values import listed, text, words

_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"})
_OTHER_KEYS = frozenset({"parameters", "servers", "summary", "description", "tags"})
_ANY_METHOD = "x-amazon-apigateway-any-method"
_LONGEST_PATH = 2_048
_TOKEN = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_DOT_SEGMENT = re.compile(r"(?:/|\\|%2f)(?:\.|%2e){1,2}(?:[/\\;]|%2f|$)", re.I)


_Fields = TypedDict(
    "_Fields",
    {
        "operationId": Any,
        "summary": Any,
        "tags": Any,
        "deprecated": Any,
        "servers": Any,
        "security": Any,
        "schemes": Any,
        "consumes": Any,
        "produces": Any,
        "description": Any,
        "parameters": Raw,
        "requestBody": Raw,
        "responses": Raw,
        "x-amazon-apigateway-integration": Raw,
        "x-speakeasy-pagination": Any,
        "x-ms-pageable": Any,
    },
    total=False,
)

_OPERATION = Decoder(_Fields)


class ListedOperation(Struct, frozen=True, gc=False):
    """An operation that has been found but not yet read."""

    key: str
    """The method and the path as written: unique, and stable from one version of the description to the next."""
    method: str
    path: Path
    operation_id: str
    endpoint: str
    tags: tuple[str, ...]
    fields: dict[str, Any]
    item: dict[str, Any]
    names: tuple[str, ...] = ()
    """What the user may call it, beginning with its tool's name. The builder fills in this and `is_read` if needed."""
    is_read: bool = False


class Service:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.warnings: list[str] = []
        given = document.description
        info = document.section("info")
        self.title = text(info.get("title")) or given.service_name or "API"
        self.name = given.service_name or self.title
        self.version = given.version_name or text(info.get("version"))
        self.endpoints = Endpoints([*given.endpoints, *listed(document.root.get("x-endpoints"))])
        self.entries = list({entry.key: entry for entry in self._entries()}.values())
        self.endpoints.names = frozenset(entry.endpoint for entry in self.entries)

    def __str__(self) -> str:
        return f'"{self.title}" {self.version}'.rstrip()

    def _entries(self) -> Iterator[ListedOperation]:
        root = self.document.root
        paths = members(root.get("paths"))
        if "$ref" in paths:
            paths = self._follow("paths", paths)
        if not paths and not isinstance(whole(root.get("paths", {})), dict):
            raise SourceError(
                f'The "paths" of {self.document.description.location} is no mapping. It may be cut short.'
            )
        for key, item in {**paths, **members(root.get("x-ms-paths"))}.items():
            if not str(key).startswith("x-"):
                yield from self._of_path(text(key), members(item))

    def _of_path(self, key: str, item: dict[str, Any]) -> Iterator[ListedOperation]:
        if "$ref" in item:
            item = self._follow(key, item)
        if len(key) > _LONGEST_PATH:
            self.warnings.append(f"{key[:80]}...: skipped, because it is longer than {_LONGEST_PATH:,} characters.")
            return
        path = read_path(key)
        if key == "/$default" or _DOT_SEGMENT.search(path.template):
            why = "it is the gateway's catch-all route" if key == "/$default" else "it has a dot segment"
            self.warnings.append(f"{key}: skipped, because {why}.")
            return
        endpoint, shared = self.endpoints.of(path.template)
        shared = [*self.document.description.tags, *shared]
        if "tags" in item or "x-tags" in item:
            shared += words(item.get("tags")) + words(item.get("x-tags"))
        for method, fields in self._operations(key, item):
            tags = tuple(dict.fromkeys(shared + words(fields.get("tags"))))
            yield ListedOperation(
                f"{method} {key}", method, path, text(fields.get("operationId")), endpoint, tags, fields, item
            )

    def _operations(self, key: str, item: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, value in item.items():
            if name in _METHODS or str(name).lower() in _METHODS:
                yield from self._operation(key, name.upper(), value)
            elif name == "additionalOperations":
                for method, other in members(value).items():
                    yield from self._operation(key, text(method).upper(), other)
            elif name == _ANY_METHOD:
                self.warnings.append(f"{key}: skipped {name}, because it names no method to call.")
            elif name not in _OTHER_KEYS and not text(name).startswith("x-"):
                self.warnings.append(f'{key}: skipped "{name}", which is no HTTP method.')

    def _operation(self, key: str, method: str, value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        fields = skim(value, _OPERATION) or whole(value)
        if isinstance(fields, dict) and "$ref" in fields:
            fields = self._follow(key, fields) or None
        if isinstance(fields, dict) and _TOKEN.fullmatch(method):
            yield method, fields
        else:
            self.warnings.append(f"{method} {key}: skipped, because it is no operation object.")

    def _follow(self, key: str, node: dict[str, Any]) -> dict[str, Any]:
        return self.document.follow(
            {**node, "$ref": text(node["$ref"])}, lambda warning: self.warnings.append(f"{key}: {warning}.")
        )
