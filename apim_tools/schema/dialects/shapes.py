"""A portable schema reduced to what every dialect can say: scalars, arrays, closed objects, unions and JSON text.

A dialect's schema is written from a shape, and its arguments are read by the same shape, so the two always agree.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from apim_tools.model.operation import Node, SchemaTable
from apim_tools.schema.inlining import branches, members_of
from apim_tools.schema.layout import Layout
from apim_tools.schema.portable import Schema

_ANNOTATIONS = ("description", "default", "examples", "format")
_IMPLIED_TYPES = {"properties": "object", "additionalProperties": "object", "items": "array", "enum": "string"}


@dataclass(frozen=True, slots=True)
class Form:
    """One alternative of a value."""

    type: str | None
    """None for a value of any type."""
    schema: Schema
    """The portable schema that it came from."""
    is_text: bool = False
    """Whether the value is given as JSON text, because a closed schema can't describe it."""
    in_json: bool = True
    """Whether the value is sent within JSON, where 42 and "42" differ."""
    members: dict[str, "Shape"] = field(default_factory=dict)
    items: "Shape | None" = None
    branches: list[dict[str, list[Node]]] = field(default_factory=list)
    """For an object that has the members of several alternatives, what each alternative says of its own."""

    def requires(self, name: str) -> bool:
        return name in self.schema.get("required", ())


@dataclass(frozen=True, slots=True)
class Shape:
    forms: list[Form]
    nullable: bool = False
    annotations: Schema = field(default_factory=dict)
    """What is said of a union as a whole."""

    def shown(self, kind: str) -> list[Form]:
        """The forms of this type that are given as they are."""
        return [form for form in self.forms if form.type == kind and not form.is_text]


def arguments_form(table: SchemaTable, layout: Layout, root: Node, schema: Schema) -> Form:
    """The form of a tool's arguments. The table tells which objects the portable schema shows only in part."""
    form = _object(table, [root], schema)
    if layout.places is None or layout.body is None:
        return form
    wires = {name: key.removeprefix("body:") for name, key in layout.places.items() if key.startswith("body:")}
    found = _branches(table, [table[layout.body]])
    return replace(form, branches=[{name: each[w] for name, w in wires.items() if w in each} for each in found])


def _shape(table: SchemaTable, nodes: list[Node], schema: Schema) -> Shape:
    """`nodes` are all those that may describe this value in the full schema."""
    is_union = "anyOf" in schema and not schema.get("properties")
    annotations = {key: schema[key] for key in _ANNOTATIONS if key in schema} if is_union else {}
    alternatives = list(_alternatives({key: value for key, value in schema.items() if key not in annotations}))
    nodes = _with_branches(table, nodes)
    forms = [_form(table, nodes, each) for each in alternatives if each.get("type") != "null"]
    return Shape(forms, len(forms) < len(alternatives), annotations)


def _alternatives(schema: Schema) -> Iterator[Schema]:
    """Schemas without `anyOf`, which no dialect allows beside a type."""
    if "anyOf" not in schema:
        yield schema
    elif schema.get("properties"):
        yield _merged(schema)
    else:
        shared = {key: value for key, value in schema.items() if key != "anyOf"}
        for branch in schema["anyOf"]:
            if branch.get("type") != "null" or "type" not in shared:
                yield from _alternatives(shared | branch)


def _merged(schema: Schema) -> Schema:
    """One object with the members of all its alternatives. Repeating the shared ones in each would cost too much."""
    merged = {key: value for key, value in schema.items() if key != "anyOf"}
    objects = list(_alternatives({"anyOf": schema["anyOf"]}))
    properties = merged["properties"] = dict(schema["properties"])
    for name in dict.fromkeys(name for each in objects for name in each.get("properties", ())):
        own = properties.get(name, {})
        given = [each["properties"][name] for each in objects if name in each.get("properties", ())]
        is_discriminator = len(given) == len(objects) and all("enum" in each or "const" in each for each in given)
        if is_discriminator and own.get("type") == "string" and all("enum" in each for each in given):
            properties[name] = own | {"enum": list(dict.fromkeys(word for each in given for word in each["enum"]))}
        elif is_discriminator or own.keys().isdisjoint(("type", "anyOf")):
            properties[name] = own | {"anyOf": given}
    choices = dict.fromkeys(", ".join(each.get("required", ())) for each in objects)
    if all(choices):
        note = f"Give one of these sets: {'; '.join(choices)}."
        merged["description"] = f"{schema.get('description', '')} {note}".lstrip()
    return merged


def _form(table: SchemaTable, nodes: list[Node], schema: Schema) -> Form:
    kind = schema.get("type") or next((kind for key, kind in _IMPLIED_TYPES.items() if key in schema), None)
    if kind == "object" and _can_be_closed(table, nodes, schema):
        return _object(table, nodes, schema)
    if kind == "array" and "prefixItems" not in schema:
        items = [table[node["items"]] for node in nodes if "items" in node]
        return Form(kind, schema, items=_shape(table, items, schema.get("items", {})))
    return Form(kind, schema, is_text=kind in (None, "object", "array"))


def _can_be_closed(table: SchemaTable, nodes: list[Node], schema: Schema) -> bool:
    """Closing a map, or an object that was cut to fit the budget, would put some of its members out of reach."""
    names = schema.get("properties", {}).keys()
    if not names or "$ref" in names:  # Converters take a member of that name for a reference.
        return False
    is_whole = any(names == _member_names(table, node) for node in nodes if "properties" in node)
    return is_whole and schema.get("additionalProperties", False) is False


def _member_names(table: SchemaTable, node: Node) -> set[str]:
    members = members_of(table, node)
    return {name for name, indices in members.items() if any("never" not in table[index] for index in indices)}


def _object(table: SchemaTable, nodes: list[Node], schema: Schema) -> Form:
    declared = [node["properties"] for node in nodes if "properties" in node]
    members = {
        name: _shape(table, [table[each[name]] for each in declared if name in each], member)
        for name, member in schema["properties"].items()
    }
    return Form("object", schema, members=members, branches=_branches(table, nodes))


def _branches(table: SchemaTable, nodes: list[Node]) -> list[dict[str, list[Node]]]:
    def described(indices: list[int]) -> list[Node]:
        found = _with_branches(table, (table[index] for index in indices))
        return [node for node in found if "type" in node or "anyOf" not in node]

    found = [table[index] for node in nodes if "properties" in node for index in branches(table, node)]
    return [{name: described(indices) for name, indices in members_of(table, each).items()} for each in found]


def _with_branches(table: SchemaTable, nodes: Iterable[Node]) -> list[Node]:
    found = {id(node): node for node in nodes}
    pending = list(found.values())
    for node in pending:  # The list grows during the loop.
        branches = {id(table[index]): table[index] for index in node.get("anyOf", ()) if id(table[index]) not in found}
        found |= branches
        pending += branches.values()
    return pending
