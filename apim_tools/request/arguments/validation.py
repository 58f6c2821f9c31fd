"""Checks values against the full schemas, of which a model may have seen only a part."""

from typing import Any

from jsonschema_rs import Draft202012Validator, ValidationError

from apim_tools.model.operation import BOUNDS, COUNTS, Node, SchemaTable
from apim_tools.openapi.schemas.keywords import PATTERN_OPTIONS, is_linear
from apim_tools.schema.inlining import branches

_ASSERTIONS = frozenset({"type", "enum", "required", "dependentRequired", "uniqueItems", *BOUNDS, *COUNTS})
_ONE = ("items", "additionalProperties", "propertyNames", "contains")
_NAMED = ("properties", "patternProperties")
_CHILDREN = frozenset({*_ONE, *_NAMED, "conditions", "prefixItems", "anyOf"})
# Compile time grows faster than the schema, so definitions past this many accept anything. No real API is near it.
_MOST_DEFINITIONS = 8_000
# Unions and conditions multiply the work on one value, so only this many are checked for each definition.
_MOST_IN_PLACE = 2_000
_DEEPEST_IN_PLACE = 6
_LONGEST_BACKTRACKED = 2_000
_ALTERNATIVES = "x-alternatives"


class Validators:
    """Compiles a node's validator on first use, and caches it."""

    def __init__(self, table: SchemaTable) -> None:
        self._table = table
        self._compiled: dict[int, Draft202012Validator] = {}

    def __getitem__(self, index: int) -> Draft202012Validator:
        if index not in self._compiled:
            self._compiled[index] = compile_validator(self._table, self._table[index])
        return self._compiled[index]


def alternatives_of(error: ValidationError) -> list[int]:
    """The union's branches, if the error is that a value fits none of them."""
    schema = error.kind.as_dict()["schema"] if error.kind.name == "not" else None
    return [int(index) for index in schema.get(_ALTERNATIVES, ())] if isinstance(schema, dict) else []


def compile_validator(table: SchemaTable, root: Node) -> Draft202012Validator:
    schema = _Writer(table).document(root)
    return Draft202012Validator(schema, validate_formats=False, pattern_options=PATTERN_OPTIONS, offline=True)


class _Writer:
    def __init__(self, table: SchemaTable) -> None:
        self._table = table
        self._referred: list[int] = []
        self._known: set[int] = set()
        self._room = self._loosened = 0

    def document(self, root: Node) -> dict[str, Any]:
        schema = self._definition(root)
        # `_referred` grows during this loop, as each definition refers to others.
        definitions = {str(index): self._definition(self._table[index]) for index in self._referred}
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
        rules = [*node.get("also", ()), *([{"pattern": node["pattern"]}] if "pattern" in node else ())]
        rules = [*map(_bounded, rules), *self._in_place(node, depth)]
        return {**schema, "allOf": rules} if rules else schema

    def _in_place(self, node: Node, depth: int) -> list[dict[str, Any]]:
        """The node's unions and conditions, inlined up to a limit. As references, a cycle of them would never end."""
        alternatives = branches(self._table, node) if "anyOf" in node else []
        conditions = node.get("conditions", ())
        self._room -= len(alternatives) + 3 * len(conditions)
        if depth > _DEEPEST_IN_PLACE or self._room < 0:
            self._loosened += bool(alternatives or conditions)
            return []
        rules = [rule for condition in conditions if (rule := self._condition(condition, depth))]
        return [*rules, self._union(alternatives, depth)] if alternatives else rules

    def _condition(self, condition: dict[str, int], depth: int) -> dict[str, Any] | None:
        """The rule, or None if limits loosened it, since a looser `not` or `if` would refuse valid values."""
        before = self._loosened
        rule = {key: self._schema(self._table[index], depth + 1) for key, index in condition.items()}
        return rule if self._loosened == before and rule.get("not") != {} else None

    def _union(self, alternatives: list[int], depth: int) -> dict[str, Any]:
        """`anyOf` inside two `not`s, so that a failure gives one error and not one for every nested branch."""
        union = {"anyOf": [self._schema(self._table[index], depth + 1) for index in alternatives]}
        return {"not": {"not": union, _ALTERNATIVES: alternatives}}


def _bounded(rule: dict[str, Any]) -> dict[str, Any]:
    """A pattern that looks around or back takes time in the square of the text's length, so a long text skips it."""
    if "pattern" in rule and not is_linear(rule["pattern"]):
        return {"if": {"maxLength": _LONGEST_BACKTRACKED}, "then": rule}
    return rule
