"""A schema written out in full, where that is possible within the limits."""

from msgspec.json import encode

from apim_tools.model.operation import Node, SchemaTable
from apim_tools.schema.portable import Schema, labelled, own_keywords, tidy, titled

MAX_LEVELS = 10
"""The deepest nesting of objects that a tool's schema shows."""
MAX_NESTING = 40
"""The deepest nesting of schemas of any kind, arrays and unions included."""
CHILDREN = frozenset({"properties", "items", "prefixItems", "additionalProperties", "patternProperties", "anyOf"})
_OTHERS = CHILDREN - {"properties"}

_Inlined = tuple[Schema, int, int]  # The schema, a lower bound on its bytes, and its levels of objects.


class _TooMuch(Exception):
    pass


def is_array(node: Node) -> bool:
    types = node.get("type")
    return types == "array" or (type(types) is list and "array" in types)


def shown_properties(table: SchemaTable, node: Node) -> dict[str, int]:
    return {name: index for name, index in node.get("properties", {}).items() if "never" not in table[index]}


def other_values(node: Node) -> int | None:
    """The schema of an object's undeclared properties, if a single schema covers them all."""
    if "patternProperties" not in node:
        return node.get("additionalProperties")
    return next(iter(node["patternProperties"].values())) if len(node["patternProperties"]) == 1 else None


def branches(table: SchemaTable, node: Node) -> list[int]:
    """A union's alternatives. One that is itself only a union is replaced by its own alternatives."""
    found: list[int] = []
    pending = node.get("anyOf", [])[::-1]
    seen = set()
    while pending:
        index = pending.pop()
        if index not in seen and "never" not in table[index]:
            seen.add(index)
            if "anyOf" in table[index] and table[index].keys() <= {"anyOf", "nullable", "title"}:
                pending += table[index]["anyOf"][::-1]
            else:
                found.append(index)
    return found


def members_of(table: SchemaTable, node: Node) -> dict[str, list[int]]:
    """The schemas of each property that the node, or any alternative within it, declares. Its own come first."""
    found: dict[str, list[int]] = {}
    pending = [node]
    seen = set()
    for holder in pending:
        for name, index in holder.get("properties", {}).items():
            found.setdefault(name, []).append(index)
        pending += (table[index] for index in holder.get("anyOf", ()) if index not in seen)
        seen.update(holder.get("anyOf", ()))
    return found


class Inliner:
    """Writes each node once, for all the tools that share it."""

    def __init__(self, table: SchemaTable, budget: int) -> None:
        self._table = table
        self._budget = budget
        self._done: dict[int, _Inlined | None] = {}

    def whole(self, root: Node) -> bytes | None:
        """The schema as JSON; None where it has a cycle, or is too deep or too large."""
        try:
            encoded = encode(self._with_children(root, {"type": "object", "properties": {}}, 0)[0])
        except _TooMuch:
            return None
        return encoded if len(encoded) <= self._budget else None

    def _inline(self, index: int, nesting: int) -> _Inlined:
        if index not in self._done:
            self._done[index] = None  # A cycle finds this None, and it also remains after a failure.
            node = self._table[index]
            schema = own_keywords(node)
            if is_array(node):
                schema["items"] = {}
            if CHILDREN.isdisjoint(node):
                tidy(schema)
                self._done[index] = schema, len(schema.get("description", "")) + 3 * len(node.get("enum", "")) + 2, 0
            else:
                self._done[index] = self._with_children(node, schema, nesting + 1)
        done = self._done[index]
        if done is None:
            raise _TooMuch
        return done

    def _with_children(self, node: Node, schema: Schema, nesting: int) -> _Inlined:
        if nesting > MAX_NESTING:
            raise _TooMuch
        weight, levels = self._add_properties(node, schema, nesting) if "properties" in node else (2, 0)
        for key, indices in () if _OTHERS.isdisjoint(node) else self._other_children(node, schema).items():
            children = [self._inline(index, nesting) for index in indices]
            schemas = [child[0] for child in children]
            if key == "anyOf":
                schemas = [labelled(one, self._table[index]) for one, index in zip(schemas, indices, strict=True)]
            schema[key] = schemas if key in ("anyOf", "prefixItems") else schemas[0]
            weight += sum(child[1] for child in children)
            levels = max(levels, *(child[2] for child in children))
        tidy(schema)
        weight += len(schema.get("description", ""))
        if weight > self._budget or levels > MAX_LEVELS:
            raise _TooMuch
        return schema, weight, levels

    def _add_properties(self, node: Node, schema: Schema, nesting: int) -> tuple[int, int]:
        properties = {}
        weight = 0
        deepest = 0
        for name, index in node["properties"].items():
            member = self._table[index]
            if "never" not in member:
                child, child_weight, levels = self._done.get(index) or self._inline(index, nesting)
                properties[name] = titled(child, member, name) if "title" in member else child
                weight += child_weight + len(name) + 4
                deepest = levels if levels > deepest else deepest
        schema["properties"] = properties
        if required := [name for name in node.get("required", ()) if name in properties]:
            schema["required"] = required
        return weight, deepest + 1

    def _other_children(self, node: Node, schema: Schema) -> dict[str, list[int]]:
        found = {}
        if "items" in node and "never" not in self._table[node["items"]]:
            found["items"] = [node["items"]]
        if "prefixItems" in node:
            found["prefixItems"] = node["prefixItems"]
        if "anyOf" in node and (alternatives := branches(self._table, node)):
            found["anyOf"] = alternatives
        if (others := other_values(node)) is not None:
            if "never" in self._table[others]:
                schema["additionalProperties"] = False
            else:
                found["additionalProperties"] = [others]
        return found
