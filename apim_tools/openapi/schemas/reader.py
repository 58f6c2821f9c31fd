"""Turns the schemas of a description into nodes of a table, each once."""

from collections.abc import Collection, Sequence
from typing import Any

from apim_tools.errors import SourceError
from apim_tools.limits import MAX_MERGED_SCHEMAS
from apim_tools.openapi.document import Document, Warn
from apim_tools.openapi.model import ANYTHING, Node, Table, add
from apim_tools.openapi.schemas import keywords, patterns
from apim_tools.openapi.schemas.parts import NOTHING, Part, Unfolder
from apim_tools.openapi.schemas.unions import Unions
from apim_tools.openapi.values import flag, identity, listed, mapping, text

_SINGLE = frozenset({"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"})
_UNIONS = frozenset({"oneOf", "anyOf", "discriminator"})
_NESTING = _SINGLE | _UNIONS | {"properties", "patternProperties", "prefixItems", "required"}
_SIMPLE_TYPES = ("string", "integer", "number", "boolean")
_UNUSUAL = frozenset({"minimum", "maximum", "pattern", "enum", "nullable"})
# Added to a union's branch whose siblings are declared outside it, so that it doesn't forbid them.
_OPEN: Part = {}
_NULL: Part = {"type": "null"}


class SchemaReader:
    def __init__(self, document: Document, warn: Warn) -> None:
        self.table: Table = [{}]
        self._location, self._warn = document.description.location, warn
        self._unfolder = Unfolder(document, warn)
        self._unions = Unions(document, self._unfolder)
        self._indices: dict[Any, int] = {(): ANYTHING}
        self._alive: list[Any] = []  # Some indices are keyed on ids, which must not be reused.
        self._unlinked: list[tuple[Node, list[Part]]] = []
        self._merged = 0

    def read(self, schema: Any) -> int:
        """The index of the schema's node, with all that it leads to."""
        index = self._index(schema)
        while self._unlinked:
            self._link(*self._unlinked.pop())
        return index

    def _index(self, schema: Any) -> int:
        key = identity(schema, self._alive)
        index = self._indices.get(key)
        if index is None:
            plain = type(schema) is dict and "$ref" not in schema and "allOf" not in schema
            self._indices[key] = index = self._new([schema]) if plain else self._index_of_all([schema])
        return index

    def _index_of_all(self, schemas: list[Any], without: frozenset[int] = frozenset()) -> int:
        parts = self._unfolder.parts(schemas, without)
        key = id(parts[0]) if len(parts) == 1 and "allOf" not in parts[0] else tuple(map(id, parts))
        if key not in self._indices:
            self._count(parts)
            self._indices[key] = self._new(parts)
            self._alive += parts
        return self._indices[key]

    def _count(self, parts: list[Part]) -> None:
        self._merged += sum(1 + len(mapping(part.get("properties"))) for part in parts[1:])
        if self._merged > MAX_MERGED_SCHEMAS:
            raise SourceError(
                f"Merging the allOf schemas of {self._location} passes the limit of {MAX_MERGED_SCHEMAS:,}."
            )

    def _new(self, parts: list[Part]) -> int:
        """A node with its own keywords; its subschemas are linked later, so that nothing recurses."""
        node = self._keywords(parts[0])
        nests = not _NESTING.isdisjoint(parts[0])
        for part in parts[1:]:
            keywords.merge(node, self._keywords(part))
            nests = nests or not _NESTING.isdisjoint(part)
        if nests and "type" not in node:
            _infer_type(node, parts)
        if "enum" in node and node.get("type") == "array":
            parts, nests = [*parts, {"items": {"enum": [v for v in node["enum"] if not isinstance(v, list)]}}], True
        if "enum" in node or "nullable" in node:
            keywords.settle(node)
        if nests:
            self._unlinked.append((node, parts))
        return add(self.table, node)

    def _keywords(self, part: Part) -> Node:
        node: Node = {}
        for key, value in part.items():
            if key in keywords.CLEANERS:
                name, clean = keywords.CLEANERS[key]
                if (cleaned := clean(value)) is not None:
                    node[name] = cleaned
        if part.get("type") in _SIMPLE_TYPES and _UNUSUAL.isdisjoint(node):
            return node
        keywords.adjust(node, part)
        if "pattern" in node and not patterns.compiles(node["pattern"]):
            self._warn(f'the pattern "{node.pop("pattern")[:80]}" does not compile, and is not checked')
        return dict(NOTHING) if part is NOTHING else node

    def _link(self, node: Node, parts: list[Part]) -> None:
        present = _NESTING.intersection(parts[0]) if len(parts) == 1 else _NESTING & set().union(*parts)
        for key in sorted(present & _SINGLE):
            self._link_single(node, key, parts)
        if "properties" in present or "required" in node:
            self._link_properties(node, parts)
        if "prefixItems" in present or "items" in present:
            self._link_tuple(node, parts)
        if "patternProperties" in present:
            self._link_patterns(node, parts)
        if present & _UNIONS:
            self._link_union(node, parts)

    def _link_single(self, node: Node, key: str, parts: list[Part]) -> None:
        schemas = [part[key] for part in parts if key in part]
        if key in ("not", "if", "then", "else"):
            owner = "not" if key == "not" else "if"  # Conditions of different parts can't be mixed.
            schemas = [part.get(key) for part in parts if owner in part][:1]
        if key == "additionalProperties" and any(part is _OPEN for part in parts):
            return
        index = self._index(schemas[0]) if len(schemas) == 1 else self._index_of_all(schemas)
        if index != ANYTHING or key == "if":
            node[key] = index

    def _link_properties(self, node: Node, parts: list[Part]) -> None:
        declared: dict[str, list[Any]] = {}
        for part in parts if len(parts) == 1 else reversed(parts):  # So that inherited properties come first.
            for name, schema in mapping(part.get("properties")).items():
                declared.setdefault(name if type(name) is str else text(name), []).insert(0, schema)
        required, properties = _as_declared(node.pop("required", ()), declared), {}
        for name, schemas in declared.items():
            index = self._index(schemas[0]) if len(schemas) == 1 else self._index_of_all(schemas)
            if "readOnly" in self.table[index]:
                required.pop(name, None)
                continue
            properties[name] = index
            if type(schemas[0]) is dict and "required" in schemas[0] and flag(schemas[0]["required"]):
                required[name] = None
        extra = node.get("additionalProperties", ANYTHING)
        for name in required:
            properties.setdefault(name, ANYTHING if "never" in self.table[extra] else extra)
        if properties:
            node["properties"] = properties
        if required:
            node["required"] = list(required)

    def _link_tuple(self, node: Node, parts: list[Part]) -> None:
        for part in parts:
            schemas = part.get("prefixItems", part.get("items"))
            if isinstance(schemas, list) and len(schemas) == 1 and "prefixItems" not in part:
                node["items"] = self._index(schemas[0])  # Nearly always meant for every item.
            elif isinstance(schemas, list) and schemas:
                node.setdefault("prefixItems", [self._index(schema) for schema in schemas])

    def _link_patterns(self, node: Node, parts: list[Part]) -> None:
        given = {text(k): schema for part in parts for k, schema in mapping(part.get("patternProperties")).items()}
        if all(map(patterns.compiles, given)):
            node["patternProperties"] = {pattern: self._index(schema) for pattern, schema in given.items()}
        else:
            node.pop("additionalProperties", None)

    def _link_union(self, node: Node, parts: list[Part]) -> None:
        branches = self._unions.branches(parts)
        if not branches:
            return
        shared = [_OPEN] if "properties" in node else []
        inherited = frozenset(map(id, parts))
        indices = [self._branch(branch, shared, inherited) for branch in branches]
        if "nullable" in node:
            indices.append(self._index(_NULL))
        node["anyOf"] = list(dict.fromkeys(indices))
        if any("properties" in part for branch in branches for part in self._unfolder.parts(branch, inherited)):
            node.pop("additionalProperties", None)

    def _branch(self, branch: list[Any], shared: list[Part], inherited: frozenset[int]) -> int:
        closed = shared and any("additionalProperties" in part for part in self._unfolder.parts(branch, inherited))
        return self._index_of_all(branch + shared if closed else branch, inherited)


def _as_declared(required: Sequence[str], declared: Collection[str]) -> dict[str, None]:
    """A required `name` beside a declared `Name` means that property."""
    if all(name in declared for name in required):
        return dict.fromkeys(required)
    spellings = {name.lower(): name for name in declared}
    return dict.fromkeys(name if name in declared else spellings.get(name.lower(), name) for name in required)


def _infer_type(node: Node, parts: list[Part]) -> None:
    if any(listed(part.get("oneOf") or part.get("anyOf")) and "properties" not in part for part in parts[:1]):
        return
    if any("properties" in part or "additionalProperties" in part for part in parts):
        node["type"] = "object"
    elif any("items" in part for part in parts):
        node["type"] = "array"
