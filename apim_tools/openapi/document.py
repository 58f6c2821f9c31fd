"""A parsed description, and the targets of its references."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from msgspec import Raw

from apim_tools.errors import SourceError
from apim_tools.openapi.files import Files, Unresolved, objects
from apim_tools.openapi.syntax.json_text import members, whole
from apim_tools.openapi.syntax.parse import parse
from apim_tools.openapi.values import text
from apim_tools.sources.base import Description

Warn = Callable[[str], None]
_LONGEST_CHAIN = 100
_ABSENT = object()


@dataclass(frozen=True)
class Dialect:
    swagger: bool
    """Bodies are parameters, and a parameter carries its schema's keywords itself."""
    siblings_apply: bool
    """Constraints beside a `$ref` count."""
    schemas: str


_SWAGGER = Dialect(swagger=True, siblings_apply=False, schemas="#/definitions")
_OPENAPI_3_0 = Dialect(swagger=False, siblings_apply=False, schemas="#/components/schemas")
_OPENAPI_3_1 = Dialect(swagger=False, siblings_apply=True, schemas="#/components/schemas")


class Document:
    def __init__(self, description: Description, earlier: "Document | None" = None) -> None:
        self.description = description
        self.warnings: list[str] = []
        root = parse(description.content, description.location, self.warnings)
        self.dialect = _dialect(root, description.location)
        self.root: dict[str, Any] = root
        self.files = Files(description, self.warnings, earlier and earlier.files)
        self._targets: dict[str, Any] = {}
        self._opened: dict[tuple[int, bool], Any] = {}

    def target(self, reference: str, *, fetch: bool = True) -> Any:
        """What a reference points to: the same object each time. Raises `Unresolved`."""
        if reference not in self._targets:
            self._targets[reference] = self._open(self._find(reference, fetch), wholly=True)
        return self._targets[reference]

    def follow(self, node: Any, warn: Warn) -> dict[str, Any]:
        """The parameter, body, response or path item at the end of any references; empty where there is none."""
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(node, dict):
                return {}
            if "$ref" not in node:
                return node
            reference, siblings = text(node["$ref"]), {key: node[key] for key in node if key != "$ref"}
            try:
                node = self.target(reference)
            except Unresolved as reason:
                warn(f'skipped the reference "{reference}": {reason}')
                return siblings if "name" in siblings else {}
            if siblings and isinstance(node, dict):
                node = {**siblings, **node} | {key: siblings[key] for key in siblings.keys() & {"description"}}
        warn(f'skipped the reference "{reference}": it leads back to itself')
        return {}

    def section(self, *keys: str) -> dict[Any, Any]:
        """The members, perhaps still raw, of the object at these keys."""
        found = self._open(self._walk(self.root, list(keys)), wholly=False)
        return found if isinstance(found, dict) else {}

    def _find(self, reference: str, fetch: bool) -> Any:
        file, _, fragment = reference.partition("#")
        try:
            found = self._walk(self.files.data(file, fetch=fetch) if file else self.root, _keys(fragment))
        except Unresolved:
            if reference not in self._named:
                raise
            found = _ABSENT
        if found is _ABSENT:
            found = self._named.get(reference, _ABSENT)
        if found is _ABSENT or found is self.root:
            raise Unresolved("nothing is there")
        return found

    def _walk(self, node: Any, keys: list[str]) -> Any:
        for key in keys:
            node = _member(self._open(node, wholly=False), key)
        return node

    def _open(self, node: Any, *, wholly: bool) -> Any:
        if type(node) is not Raw:
            return node
        key = id(node), wholly  # A raw value lives as long as the document, so its id is never reused.
        if key not in self._opened:
            self._opened[key] = whole(node) if wholly else members(node) or whole(node)
        return self._opened[key]

    @cached_property
    def _named(self) -> dict[str, Any]:
        """Schemas that a reference may name by their `$id` or `$anchor`, or as the `$defs` of an inner schema."""
        named: dict[str, Any] = {}
        for node in objects([whole(self.root.get(key)) for key in ("components", "definitions", "paths")]):
            if isinstance(node.get("$id"), str):
                named[node["$id"]] = node
            if isinstance(node.get("$anchor"), str):
                named["#" + node["$anchor"]] = node
            for key in ("$defs", "definitions"):
                named |= {f"#/{key}/{name}": schema for name, schema in members(node.get(key)).items()}
        return named


def _keys(fragment: str) -> list[str]:
    keys = unquote(fragment).removeprefix("/").split("/") if fragment.strip("/") else []
    return [key.replace("~1", "/").replace("~0", "~") for key in keys] if "~" in fragment else keys


def _member(node: Any, key: str) -> Any:
    index = int(key) if len(key) < 10 and key.isdecimal() else None
    if isinstance(node, dict):
        return node[key] if key in node else _ABSENT if index is None else node.get(index, _ABSENT)
    return node[index] if isinstance(node, list) and index is not None and index < len(node) else _ABSENT


def _dialect(root: Any, location: str) -> Dialect:
    if not isinstance(root, dict) or not ("openapi" in root or "swagger" in root):
        raise SourceError(
            f"{location} is not an OpenAPI description: {_what_it_is(root)}. "
            'Give a JSON or YAML document with an "openapi" or "swagger" key.'
        )
    version = text(root.get("openapi", root.get("swagger")))
    if not version.startswith(("2", "3")):
        raise SourceError(f'{location} has the version "{version[:20]}". Convert it to Swagger 2.0 or OpenAPI 3.')
    if not any(key in root for key in ("paths", "x-ms-paths", "webhooks", "components")):
        raise SourceError(f'{location} has no "paths", so it describes no operations. It may be cut short.')
    if version.startswith("2"):
        return _SWAGGER
    return _OPENAPI_3_0 if version == "3" or version.startswith("3.0") else _OPENAPI_3_1


def _what_it_is(root: Any) -> str:
    if isinstance(root, dict) and root:
        return "its keys are " + ", ".join(str(key)[:30] for key in list(root)[:6])
    return "it holds no mapping" if root else "it is empty"
