"""The schemas of JSON Patch (RFC 6902) and merge patch (RFC 7396), for which descriptions often give another."""

from collections.abc import Mapping
from typing import Any

from apim_tools.model.operation import ANYTHING, Node, SchemaTable, add, types_of
from apim_tools.openapi.schemas.reader import SchemaReader

_STANDARD_OP = {"enum": ["add", "remove", "replace", "move", "copy", "test"]}
_ANY_OP = {"type": "string", "description": "Such as add, remove, replace, move, copy or test."}
_MEMBERS = {
    "path": {"type": "string", "description": "A JSON Pointer, such as /address/city."},
    "from": {"type": "string", "description": "For move and copy."},
    "value": {"description": "For add, replace and test."},
}
_NEEDS = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from"}
_IN_MEMORY = ("contractresolver", "serializeroptions")
_OF_A_WHOLE_VALUE = frozenset({"required", "minProperties", "dependentRequired", "conditions", "default"})


def is_step(node: Node) -> bool:
    return {"op", "path"} <= {name.lower() for name in node.get("properties", ())}


def is_needed_value(node: Node, step: Mapping[str, Any], name: str) -> bool:
    """Whether this member is the `value` of a step that must have one, so that a null there is meant."""
    return name.lower() == "value" and is_step(node) and _needed_member(step) == "value"


def missing_member(step: Mapping[str, Any]) -> str | None:
    """The member that the step's `op` needs and the step lacks. Some servers would take a missing `value` for null."""
    needed = _needed_member(step)
    return None if any(name.lower() == needed for name in step) else needed


def _needed_member(step: Mapping[str, Any]) -> str | None:
    op = next((value for name, value in step.items() if str(name).lower() == "op"), None)
    return _NEEDS.get(str(op).lower())


def is_steps(table: SchemaTable, node: Node) -> bool:
    return is_step(table[node.get("items", ANYTHING)])


def holds_only(node: Node, name: str) -> bool:
    """.NET describes a patch as the object that holds it in memory, whose `operations` are all that is sent."""
    return all(other == name or other.lower() in _IN_MEMORY for other in node["properties"])


def steps_property(table: SchemaTable, node: Node) -> str | None:
    properties = node.get("properties", {})
    return next((name for name in properties if is_steps(table, table[properties[name]])), None)


class Patches:
    def __init__(self, schemas: SchemaReader) -> None:
        self._schemas = schemas
        self._table = schemas.table
        self._partial: dict[int, int] = {ANYTHING: ANYTHING}
        self._unlinked: list[Node] = []

    def steps(self, node: Node) -> int:
        """An array of steps: the description's own where it gives them, else the standard's."""
        # Where the description allows any array, the server may have steps of its own, such as "increment".
        op = _ANY_OP if "array" in (types_of(node) or ["array"]) and "properties" not in node else _STANDARD_OP
        if "array" not in types_of(node):
            node = {"type": "array", "items": add(self._table, node) if is_step(node) else ANYTHING}
        step = self._table[node.get("items", ANYTHING)]
        if is_step(step):
            return add(self._table, {**node, "items": add(self._table, self._with_any_value(step))})
        standard = {"type": "object", "required": ["op", "path"], "properties": {"op": op, **_MEMBERS}}
        return add(self._table, node if "anyOf" in step else {**node, "items": self._schemas.read(standard)})

    def _with_any_value(self, step: Node) -> Node:
        """A language's "any" is often described as an object. A step that removes or moves has no value at all."""
        properties = dict(step["properties"])
        name = next((name for name in properties if name.lower() == "value"), "value")
        value = self._table[properties.get(name, ANYTHING)]
        if name not in properties or ("object" in types_of(value) and "properties" not in value):
            properties[name] = add(self._table, {key: value[key] for key in value.keys() & {"description"}})
        required = [name for name in step.get("required", ()) if name.lower() not in ("value", "from")]
        return {**step, "properties": properties, "required": required}

    def partial(self, index: int) -> int:
        """A merge patch names only what changes, at every level of objects. An array is replaced whole."""
        root = self._copy(index)
        while self._unlinked:
            node = self._unlinked.pop()
            if "properties" in node:
                node["properties"] = {name: self._copy(child) for name, child in node["properties"].items()}
            if "anyOf" in node:
                node["anyOf"] = [self._copy(branch) for branch in node["anyOf"]]
            if "additionalProperties" in node:
                node["additionalProperties"] = self._removable(self._copy(node["additionalProperties"]))
        return root

    def _copy(self, index: int) -> int:
        if index not in self._partial:
            node = {key: value for key, value in self._table[index].items() if key not in _OF_A_WHOLE_VALUE}
            self._partial[index] = add(self._table, node)
            self._unlinked.append(node)
        return self._partial[index]

    def _removable(self, index: int) -> int:
        """Null removes an entry from a map."""
        types = types_of(self._table[index])
        if not types or "null" in types:
            return index
        return add(self._table, {"anyOf": [index, self._schemas.read({"type": "null"})]})
