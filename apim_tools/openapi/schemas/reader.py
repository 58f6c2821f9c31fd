"""Turns the schemas of a description into nodes of a table, each once."""

from collections.abc import Collection, Sequence
from typing import Any

from apim_tools.base.errors import SourceError
from apim_tools.base.limits import MAX_MERGED_SCHEMAS
from apim_tools.model.operation import ANYTHING, Node, SchemaTable, add
from apim_tools.openapi.document import Document, Warn
from apim_tools.openapi.examples import show_example
from apim_tools.openapi.schemas import keywords
from apim_tools.openapi.schemas.parts import NOTHING, Branch, Part, Unfolder, Unions
from apim_tools.openapi.values import flag, identity, listed, mapping, text

_SIMPLE_TYPES = ("string", "integer", "number", "boolean")
_UNUSUAL = frozenset({"minimum", "maximum", "pattern", "enum", "nullable"})
_OTHERS = ("additionalProperties", "unevaluatedProperties")
_SINGLE = frozenset({"items", "propertyNames", "contains"})
_CONDITIONS = frozenset({"not", "if", "dependentSchemas"})
_UNIONS = frozenset({"oneOf", "anyOf", "discriminator"})
_NESTING = _SINGLE | _CONDITIONS | _UNIONS | {*_OTHERS, "properties", "patternProperties", "prefixItems", "required"}
# Added to a union's branch whose siblings are declared outside it, so that it doesn't forbid them.
_OPEN: Part = {}


class SchemaReader:
    def __init__(self, document: Document, warn: Warn) -> None:
        self.table: SchemaTable = [{}]
        self._location = document.description.location
        self._warn = warn
        self._unfolder = Unfolder(document, warn)
        self._unions = Unions(document, self._unfolder)
        self._linker = _Linker(self, self._unfolder, self._unions)
        self._indices: dict[Any, int] = {(): ANYTHING}
        self._alive: list[Any] = []  # Some indices are keyed on ids, which must not be reused.
        self._unlinked: list[tuple[Node, list[Part]]] = []
        self._merged = 0

    def read(self, schema: Any) -> int:
        """Adds the schema and all its subschemas to the table, and returns its index."""
        self._unfolder.relative.root = schema
        index = self.index(schema)
        while self._unlinked:
            node, parts = self._unlinked.pop()
            self._linker.link(node, parts)
            _finish(node)
        return index

    def component_of(self, schema: Any, name: str) -> str:
        """The name of the component that a property, or each of its items, refers to; empty where there is none."""
        member = mapping(_declared(self._unfolder.parts([schema])).get(name, [None])[0])
        return text(mapping(member.get("items", member)).get("$ref")).rpartition("/")[2]

    def index(self, schema: Any) -> int:
        """Adds the schema's own node and returns its index. Its subschemas are linked before `read` returns."""
        if self._unfolder.relative.met:
            return self.index_of_all([schema])
        key = identity(schema, self._alive)
        index = self._indices.get(key)
        if index is None:
            plain = type(schema) is dict and "$ref" not in schema and "allOf" not in schema
            self._indices[key] = index = self._new([schema]) if plain else self.index_of_all([schema])
        return index

    def index_of_all(self, schemas: list[Any], without: frozenset[int] = frozenset()) -> int:
        parts = self._unfolder.parts(schemas, without)
        key = id(parts[0]) if len(parts) == 1 and "allOf" not in parts[0] else tuple(map(id, parts))
        if key not in self._indices:
            self._count(parts)
            self._indices[key] = self._new(
                parts + self._unions.discriminator_default(parts) if len(parts) > 1 else parts
            )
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
            parts = [*parts, {"items": {"enum": [v for v in node["enum"] if not isinstance(v, list)]}}]
            nests = True
        if "enum" in node or "nullable" in node or "default" in node:
            keywords.settle(node)
        if nests:
            self._unlinked.append((node, parts))
        elif "sample" in node:
            _finish(node)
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
        if "pattern" in node and not keywords.compiles(node["pattern"]):
            pattern = node.pop("pattern")
            self._warn(f'the pattern "{pattern[:80]}" {keywords.why_unchecked(pattern)}')
        return dict(NOTHING) if part is NOTHING else node


def _finish(node: Node) -> None:
    """What depends on whether the node has subschemas."""
    if "dynamic" in node:
        node.pop("additionalProperties", None)
    if "sample" in node:
        show_example(node, node["sample"])


def _infer_type(node: Node, parts: list[Part]) -> None:
    if any(listed(part.get("oneOf") or part.get("anyOf")) and "properties" not in part for part in parts[:1]):
        return
    if any("properties" in part or "additionalProperties" in part for part in parts):
        node["type"] = "object"
    elif any("items" in part for part in parts):
        node["type"] = "array"


class _Linker:
    """Fills in a node's subschemas, from all the parts that it was merged from."""

    def __init__(self, nodes: SchemaReader, unfolder: Unfolder, unions: Unions) -> None:
        self._nodes = nodes
        self._table = nodes.table
        self._unfolder = unfolder
        self._unions = unions

    def link(self, node: Node, parts: list[Part]) -> None:
        present = _NESTING.intersection(parts[0]) if len(parts) == 1 else _NESTING & set().union(*parts)
        for key in sorted(present & _SINGLE):
            self._set(node, key, [part[key] for part in parts if key in part])
        if not present.isdisjoint(_OTHERS) and not any(part is _OPEN for part in parts):
            self._set(node, _OTHERS[0], [part[key] for part in parts for key in _OTHERS if key in part])
        conditions = _conditions(parts) if present & _CONDITIONS else []
        if conditions:
            node["conditions"] = [{key: self._nodes.index(given) for key, given in one.items()} for one in conditions]
        read_only = self._link_properties(node, parts, conditions) if present - _SINGLE else []
        if "prefixItems" in present or "items" in present:
            self._link_tuple(node, parts)
        if "patternProperties" in present:
            self._link_patterns(node, parts)
        if "propertyNames" in node:
            node["keys"] = {k: v for k, v in self._table[node["propertyNames"]].items() if k in ("enum", "pattern")}
        if present & _UNIONS and (branches := self._unions.branches(parts)):
            self._link_union(node, parts, branches, read_only)

    def _all(self, schemas: list[Any]) -> int:
        return self._nodes.index(schemas[0]) if len(schemas) == 1 else self._nodes.index_of_all(schemas)

    def _set(self, node: Node, key: str, schemas: list[Any]) -> None:
        if (index := self._all(schemas)) != ANYTHING:
            node[key] = index

    def _link_properties(self, node: Node, parts: list[Part], conditions: list[Part]) -> list[str]:
        """Sets the node's properties, and returns the names of the read-only ones, which it leaves out."""
        declared = _declared(parts)
        if conditions and node.get("type") == "object":
            declared |= {name: given for name, given in self._conditional(conditions).items() if name not in declared}
        required = _as_declared(node.pop("required", ()), declared)
        properties = {}
        read_only = []
        for name, schemas in declared.items():
            index = self._all(schemas)
            if "readOnly" in self._table[index]:
                required.pop(name, None)
                read_only.append(name)
                continue
            properties[name] = index
            if type(schemas[0]) is dict and "required" in schemas[0] and flag(schemas[0]["required"]):
                required[name] = None
        extra = node.get("additionalProperties", ANYTHING)
        for name in required:
            properties.setdefault(name, ANYTHING if "never" in self._table[extra] else extra)
        if properties:
            node["properties"] = properties
        if required:
            node["required"] = list(required)
        return read_only

    def _conditional(self, conditions: list[Part]) -> dict[str, list[Any]]:
        """The properties that hold only under a condition, which a model must be offered all the same."""
        outcomes = self._unfolder.parts([one[key] for one in conditions for key in ("then", "else") if key in one])
        named = {
            text(name): [True]
            for part in outcomes
            if isinstance(part.get("required"), list)
            for name in part["required"]
        }
        typed = {name: given if len(given) == 1 else [{"anyOf": given}] for name, given in _declared(outcomes).items()}
        return {**named, **typed}

    def _link_tuple(self, node: Node, parts: list[Part]) -> None:
        for part in parts:
            schemas = part.get("prefixItems", part.get("items"))
            if isinstance(schemas, list) and len(schemas) == 1 and "prefixItems" not in part:
                node["items"] = self._nodes.index(schemas[0])  # Nearly always meant for every item.
            elif isinstance(schemas, list) and schemas:
                node.setdefault("prefixItems", [self._nodes.index(schema) for schema in schemas])

    def _link_patterns(self, node: Node, parts: list[Part]) -> None:
        given = {text(k): schema for part in parts for k, schema in mapping(part.get("patternProperties")).items()}
        if given and all(map(keywords.is_linear, given)):
            node["patternProperties"] = {pattern: self._nodes.index(schema) for pattern, schema in given.items()}
            node["keys"] = {"pattern": " or ".join(given)}
        elif given:
            node.pop("additionalProperties", None)

    def _link_union(self, node: Node, parts: list[Part], branches: list[Branch], read_only: list[str]) -> None:
        inherited = frozenset(map(id, parts))
        unfolded = [self._unfolder.parts(branch, inherited) for branch in branches]
        hidden = [{"properties": {name: {"readOnly": True} for name in read_only}}] if read_only else []
        indices = []
        for branch, own in zip(branches, unfolded, strict=True):
            closed = "properties" in node and any(key in part for part in own for key in _OTHERS)
            indices.append(self._nodes.index_of_all([*branch, *hidden, *[_OPEN] * closed], inherited))
        if "nullable" in node:
            indices.append(self._nodes.index({"type": "null"}))
        node["anyOf"] = list(dict.fromkeys(indices))
        if "required" in node or "additionalProperties" in node:
            self._yield_to_branches(node, _declared([part for own in unfolded for part in own]))

    def _yield_to_branches(self, node: Node, theirs: dict[str, list[Any]]) -> None:
        """The node must neither forbid what its branches declare, nor require what they make read-only."""
        properties = node.get("properties", {})
        if theirs.keys() - properties.keys():
            node.pop("additionalProperties", None)
        for name in [name for name in node.get("required", ()) if properties[name] == ANYTHING]:
            if any("readOnly" in self._table[self._nodes.index(schema)] for schema in theirs.get(name, ())):
                node["required"].remove(name)
                del properties[name]


def _declared(parts: list[Part]) -> dict[str, list[Any]]:
    """Each property's schemas, outermost first; inherited properties come first."""
    declared: dict[str, list[Any]] = {}
    for part in reversed(parts):
        for name, schema in mapping(part.get("properties")).items():
            declared.setdefault(name if type(name) is str else text(name), []).append(schema)
    for schemas in declared.values() if len(parts) > 1 else ():
        schemas.reverse()
    return declared


def _conditions(parts: list[Part]) -> list[Part]:
    """Each `not`, and each `if` with its `then` and `else`, as a separate rule, since they can't be merged."""
    found = [{"not": part["not"]} for part in parts if part.get("not")]
    found += ({key: part[key] for key in ("if", "then", "else") if key in part} for part in parts if "if" in part)
    dependents = (pair for part in parts for pair in mapping(part.get("dependentSchemas")).items())
    return found + [{"if": {"required": [text(name)]}, "then": schema} for name, schema in dependents]


def _as_declared(required: Sequence[str], declared: Collection[str]) -> dict[str, None]:
    """A required `name` beside a declared `Name` means that property."""
    if all(name in declared for name in required):
        return dict.fromkeys(required)
    spellings = {name.lower(): name for name in declared}
    return dict.fromkeys(name if name in declared else spellings.get(name.lower(), name) for name in required)
