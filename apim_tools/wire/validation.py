"""Checks values against the full schemas, of which a model may have seen only a part."""

from typing import Any

from jsonschema_rs import Draft202012Validator, ValidationError

from apim_tools.openapi.model import Node, Table
from apim_tools.openapi.schemas.patterns import PATTERN_OPTIONS
from apim_tools.schema.inlining import branches

_ASSERTIONS = frozenset(
    {"type", "enum", "pattern", "required", "dependentRequired", "uniqueItems", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
)
_ONE = ("items", "additionalProperties", "propertyNames", "contains")
_IN_PLACE = ("not", "if", "then", "else")
_NAMED = ("properties", "patternProperties")
_CHILDREN = frozenset({*_ONE, *_IN_PLACE, *_NAMED, "prefixItems", "anyOf"})
# Far past any real operation. The compiler's time grows faster than its input, so the deepest beyond this are open.
_MOST_DEFINITIONS = 8_000
# Schemas that apply to the same value multiply the work, so only this many are checked for each.
_MOST_IN_PLACE = 2_000
_ALTERNATIVES = "x-alternatives"


class Validators:
    """A validator for each node that one is needed for."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._compiled: dict[int, Draft202012Validator] = {}

    def __getitem__(self, index: int) -> Draft202012Validator:
        if index not in self._compiled:
            self._compiled[index] = compile_validator(self._table, self._table[index])
        return self._compiled[index]


def alternatives_of(error: ValidationError) -> list[int]:
    """Where the error is that a value fits no branch of a union, the branches."""
    schema = error.kind.as_dict()["schema"] if error.kind.name == "not" else None
    return [int(index) for index in schema.get(_ALTERNATIVES, ())] if isinstance(schema, dict) else []


def compile_validator(table: Table, root: Node) -> Draft202012Validator:
    schema = _Writer(table).document(root)
    return Draft202012Validator(schema, validate_formats=False, pattern_options=PATTERN_OPTIONS, offline=True)


class _Writer:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._referred: list[int] = []
        self._known: set[int] = set()
        self._room = 0

    def document(self, root: Node) -> dict[str, Any]:
        schema = self._definition(root)
        definitions = {str(index): self._definition(self._table[index]) for index in self._referred}  # Which grows.
        return {"allOf": [schema], "$defs": definitions}

    def _definition(self, node: Node) -> Any:
        self._room = _MOST_IN_PLACE
        return self._schema(node, 0)

    def _reference(self, index: int) -> Any:
        node = self._table[index]
        if _CHILDREN.isdisjoint(node):
            return self._schema(node, 0)
        if index not in self._known:
            if len(self._known) >= _MOST_DEFINITIONS:
                return True
            self._known.add(index)
            self._referred.append(index)
        return {"$ref": f"#/$defs/{index}"}

    def _schema(self, node: Node, depth: int) -> Any:
        if "never" in node:
            return False
        schema = {key: value for key, value in node.items() if key in _ASSERTIONS}
        schema |= {key: self._reference(node[key]) for key in _ONE if key in node}
        schema |= {key: {name: self._reference(i) for name, i in node[key].items()} for key in _NAMED if key in node}
        if "prefixItems" in node:
            schema["prefixItems"] = [self._reference(index) for index in node["prefixItems"]]
        if "also" in node:
            schema["allOf"] = node["also"]
        return schema | self._in_place(node, depth)

    def _in_place(self, node: Node, depth: int) -> dict[str, Any]:
        """Written out and bounded, because a cycle or a doubling among these would consume no part of the value."""
        alternatives = branches(self._table, node) if "anyOf" in node else []
        conditions = [key for key in _IN_PLACE if key in node]
        self._room -= len(alternatives) + len(conditions)
        if depth > 6 or self._room < 0:
            return {}
        schema = {key: self._schema(self._table[node[key]], depth + 1) for key in conditions}
        if alternatives:
            schema["allOf"] = [*node.get("also", ()), self._union(alternatives, depth)]
        return schema

    def _union(self, alternatives: list[int], depth: int) -> dict[str, Any]:
        """Negated twice, which gives one error. A bare `anyOf` gives those of every branch of every union within."""
        union = {"anyOf": [self._schema(self._table[index], depth + 1) for index in alternatives]}
        return {"not": {"not": union, _ALTERNATIVES: alternatives}}
