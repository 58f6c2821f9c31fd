"""Finds fixed arguments in an operation, and takes them out of what the model is offered."""

from collections.abc import Collection, Iterator
from typing import Any

from apim_tools.model.operation import Node, Operation, Place, SchemaTable, add
from apim_tools.openapi.values import text
from apim_tools.schema.argument_names import spelling

_MAY_EMPTY = ("properties", "required", "minProperties", "dependentRequired")


def take_fixed(table: SchemaTable, operation: Operation, fixed: Collection[str]) -> tuple[dict[Place, str], int | None]:
    """The places that fixed arguments fill, and the body's schema without them."""
    in_parameters = _fixed_names([p.name for p in operation.parameters], fixed)
    taken = {(p.location, p.name): in_parameters[p.name] for p in operation.parameters if p.name in in_parameters}
    if (body := operation.body) is None:
        return taken, None
    declared = record_properties(table, body.schema)
    found = _fixed_names(sorted(declared), fixed)
    if body.kind == "xml":  # A property is fixed, too, if it is written under the same XML name as a fixed one.
        found = _fixed_by_xml_name(table, declared, {name: name for name in fixed} | found) | found
    taken |= {("body", key): name for key, name in found.items()}
    return taken, _without(table, body.schema, found) if found else body.schema


def _fixed_names(names: list[str], fixed: Collection[str]) -> dict[str, str]:
    """For each name that spells a fixed one, which that is. Of two fixed spellings, the exact one wins."""
    by_spelling = {spelling(name): name for name in sorted(fixed, reverse=True)}
    return {
        name: name if name in fixed else by_spelling[spelling(name)] for name in names if spelling(name) in by_spelling
    }


def _fixed_by_xml_name(table: SchemaTable, declared: dict[str, list[int]], fixed: dict[str, str]) -> dict[str, str]:
    """`fixed` maps each property that is known to be fixed to its fixed name."""
    on_wire = {
        spelling(wire): name for key, name in fixed.items() for wire in xml_names(table, key, declared.get(key, []))
    }
    return {
        key: on_wire[spelling(wire)]
        for key, schemas in declared.items()
        for wire in xml_names(table, key, schemas)
        if spelling(wire) in on_wire
    }


def records(table: SchemaTable, index: int) -> list[int]:
    """The schema with its alternatives and, for an array, its items: all that may describe one record of a body."""
    found = [index]
    seen = {index}
    for node in map(table.__getitem__, found):  # The list grows during the loop.
        inner = [*node.get("anyOf", ()), *node.get("prefixItems", ()), node.get("items", index)]
        found += dict.fromkeys(i for i in inner if i not in seen)
        seen.update(inner)
    return found


def record_properties(table: SchemaTable, index: int) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for record in records(table, index):
        for name, child in table[record].get("properties", {}).items():
            found.setdefault(name, []).append(child)
    return found


def xml_names(table: SchemaTable, name: str, schemas: list[int]) -> set[str]:
    """A property's own name, and each name that it may be written under in XML, without prefixes."""
    renamed = (text(table[i].get("xml", {}).get("name")) for index in schemas for i in records(table, index))
    return {one.rpartition(":")[2] for one in (name, *renamed) if one}


def nested_names(schema: dict[str, Any], *, root: bool = True) -> Iterator[str]:
    """The names of all properties below the top level of a tool's JSON Schema."""
    properties = schema.get("properties", {})
    yield from () if root else properties
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("prefixItems", ())]
    for child in [*properties.values(), *inner, *schema.get("anyOf", ())]:
        if isinstance(child, dict):
            yield from nested_names(child, root=False)


def _without(table: SchemaTable, index: int, names: Collection[str]) -> int:
    """A copy of the body's schema whose records lack these properties. Other tools may share the original."""
    copies = {record: add(table, _drop_properties(table[record], names)) for record in records(table, index)}
    for node in map(table.__getitem__, copies.values()):
        node |= {key: [copies[i] for i in node[key]] for key in ("anyOf", "prefixItems") if key in node}
        if "items" in node:
            node["items"] = copies[node["items"]]
    return copies[index]


def _drop_properties(original: Node, names: Collection[str]) -> Node:
    node = dict(original)
    met = [name for name in names if name in node.get("properties", ())]
    if not met:
        return node
    node["properties"] = {name: child for name, child in node["properties"].items() if name not in met}
    node["required"] = [name for name in node.get("required", ()) if name not in met]
    node["minProperties"] = max(0, node.get("minProperties", 0) - len(met))
    rules = node.get("dependentRequired", {})
    node["dependentRequired"] = {name: [o for o in others if o not in met] for name, others in rules.items()}
    return {key: value for key, value in node.items() if value or key not in _MAY_EMPTY}
