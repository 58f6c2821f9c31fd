"""Lays an operation's parameters and body out as a tool's arguments, flat or grouped."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.json import encode

from apim_tools.model.operation import (
    ANYTHING,
    LOCATIONS,
    OPEN_QUERY,
    Node,
    Operation,
    Parameter,
    Place,
    SchemaTable,
    add,
    value_key,
)
from apim_tools.schema.argument_names import BODY, argument_names, letters
from apim_tools.schema.fixed import take_fixed
from apim_tools.schema.inlining import branches, members_of

_LONGEST_NOTE = 400
_OPEN_GROUP = {"additionalProperties": ANYTHING, "description": "Takes other query parameters too."}


class Layout(Struct, frozen=True, gc=False):
    """What a model may give, and where each value goes."""

    parameters: tuple[Parameter, ...]
    body: int | None
    body_required: bool
    places: dict[str, str] | None
    """For each flat argument, "location:name"; None in the grouped layout."""
    fixed: dict[Place, str]
    """The places that fixed arguments fill, each with the argument's name."""
    withheld: tuple[str, ...]
    """The names of all fixed arguments, which no open object may carry either."""
    fills_body: bool
    """Whether the body is an object with a fixed property, and so is sent even if the model gives none."""


class ToolArguments(NamedTuple):
    layout: Layout
    root: Node
    """The root of the schema that a model sees."""
    about_body: str = ""
    """The body's own description. It goes into the tool's when the body's properties become arguments."""
    note: str = ""


def lay_out(table: SchemaTable, operation: Operation, grouped: bool, fixed: tuple[str, ...]) -> ToolArguments:
    parameters = operation.parameters
    body = operation.body
    index = body.schema if body else None
    taken = dict[Place, str]()
    if fixed:
        taken, index = take_fixed(table, operation, fixed)
        parameters = tuple(p for p in parameters if (p.location, p.name) not in taken)
    filled = bool(taken and body and any(("body", name) in taken for name in members_of(table, table[body.schema])))
    required = body is not None and (body.required or filled)
    if grouped:
        needed = required and index is not None and (not filled or _needs_members(table, table[index]))
        layout = Layout(parameters, index, required, None, taken, fixed, filled)
        return ToolArguments(layout, _grouped(table, parameters, index, needed))
    members = {(p.location, p.name): (p.schema, p.required) for p in parameters}
    spread = None
    last = [(p.location, p.name) for p in parameters if p.named_last]
    if body and body.named_last:
        last += [("body", name) for name in body.named_last]
    if index is not None and _is_spread(table[index], filled):
        index = _with_members_of_branches(table, index)
        spread = table[index]
        needs = spread.get("required", ()) if required else ()
        members |= {("body", name): (i, name in needs) for name, i in spread.get("properties", {}).items() if name}
        if "dynamic" in spread:
            members[BODY] = add(table, {"type": "object", "description": "The body's other properties."}), False
            last.append(BODY)
    elif body and index is not None:
        members["body", body.argument] = index, required
    places = argument_names(list(members), last)
    keys = {name: value_key(location, wire) for name, (location, wire) in places.items()}
    if body and body.argument:  # It is named like a property, but holds the whole body.
        keys |= {name: value_key(*BODY) for name, place in places.items() if place[0] == "body"}
    layout = Layout(parameters, index, required, keys, taken, fixed, filled)
    root = _object({n: members[p] if n == p[1] else _renamed(table, members[p], n, p[1]) for n, p in places.items()})
    if spread is None:
        return ToolArguments(layout, root)
    names = {wire: name for name, (location, wire) in places.items() if location == "body"}
    return ToolArguments(layout, root, spread.get("description", ""), _body_note(table, spread, required, names))


def _renamed(table: SchemaTable, member: tuple[int, bool], name: str, wire_name: str) -> tuple[int, bool]:
    """If the argument's name lost part of the wire name, its description gives the wire name."""
    if wire_name.isascii() and letters(name).endswith(letters(wire_name)):
        return member
    node = table[member[0]]
    return add(
        table, {**node, "description": f"{wire_name}: {node.get('description', '')}".removesuffix(": ")}
    ), member[1]


def _object(members: dict[str, tuple[int, bool]]) -> Node:
    return {
        "type": "object",
        "properties": {name: member[0] for name, member in members.items()},
        "required": [name for name, member in members.items() if member[1]],
    }


def _grouped(table: SchemaTable, parameters: tuple[Parameter, ...], body: int | None, body_required: bool) -> Node:
    groups = {}
    for location in LOCATIONS:
        if members := {p.name: (p.schema, p.required) for p in parameters if p.location == location}:
            is_open = members.pop(OPEN_QUERY, None)
            group = _object(members) | (_OPEN_GROUP if is_open else {})
            groups[location] = add(table, group), bool(group["required"])
    return _object(groups if body is None else {**groups, "body": (body, body_required)})


def _needs_members(table: SchemaTable, node: Node) -> bool:
    return any("required" in table[branch] for branch in branches(table, node)) or "required" in node


def _is_spread(node: Node, filled: bool) -> bool:
    named = node.get("properties") or (filled and not {"anyOf", "additionalProperties"} & node.keys())
    return bool(named) and "file" not in node and node.get("type") in ("object", ["object", "null"])


def _with_members_of_branches(table: SchemaTable, index: int) -> int:
    """The body with the properties that only its alternatives describe, so that each is offered and checked."""
    body = table[index]
    if "anyOf" not in body:
        return index
    properties = dict(body.get("properties", {}))
    for name, indices in members_of(table, {"anyOf": body["anyOf"]}).items():
        if not table[properties.get(name, ANYTHING)]:
            forms = list(dict.fromkeys(i if table[i] else ANYTHING for i in indices))
            properties[name] = forms[0] if len(forms) == 1 else add(table, {"anyOf": forms})
    return add(table, {**body, "properties": properties})


def _body_note(table: SchemaTable, body: Node, required: bool, names: Mapping[str, str]) -> str:
    """A body's rules that the root of a flat schema can't hold, as sentences in the model's own argument names."""
    note = ""
    for sentence in _sentences(table, body, required, names):
        if len(note) + len(sentence) < _LONGEST_NOTE:
            note = f"{note} {sentence}".lstrip()
    return note


def _sentences(table: SchemaTable, body: Node, required: bool, names: Mapping[str, str]) -> Iterator[str]:
    def listed(wire_names: Iterable[str]) -> str:
        return ", ".join(names.get(name, name) for name in wire_names)

    if not required and body.get("required") and len(names) > 1:
        yield f"A body is optional, but needs: {listed(body['required'])}."
    if body.get("minProperties", 0) > len(body.get("required", ())):
        yield f"Give at least {body['minProperties']} of the body's properties."
    choices = [_choice(table, table[branch], names) for branch in branches(table, body)] if "anyOf" in body else []
    if any(choices):
        yield f"Give one of these sets: {'; '.join(dict.fromkeys(choice or 'none' for choice in choices))}."
    rules = body.get("dependentRequired", {})
    yield from (f"With {listed([name])}, also give {listed(others)}." for name, others in rules.items() if others)


def _choice(table: SchemaTable, branch: Node, names: Mapping[str, str]) -> str:
    """What an alternative requires, and the constants that mark it."""
    values = {name: table[index].get("enum", ()) for name, index in branch.get("properties", {}).items()}
    pinned = {name: f"={encode(value[0]).decode()}" for name, value in values.items() if len(value) == 1}
    return ", ".join(
        names.get(name, name) + pinned.get(name, "") for name in pinned | dict.fromkeys(branch.get("required", ()))
    )
