"""Lays an operation's parameters and body out as a tool's arguments, flat or grouped."""

import re
from collections import Counter
from collections.abc import Collection

from msgspec import Struct
from msgspec.json import encode

from apim_tools.openapi.model import ANYTHING, LOCATIONS, Node, Operation, Parameter, Place, Table, add
from apim_tools.schema.fixed import without
from apim_tools.schema.inlining import branches
from apim_tools.schema.names import ascii_only

BODY: Place = ("body", "")
"""The place of the whole body; `("body", name)` is that of one of its properties."""
_ARGUMENT_NAME = re.compile(r"(?!self$)[A-Za-z_][A-Za-z0-9_]{0,63}")
_REFUSED = re.compile(r"[^A-Za-z0-9_]+")
_LONGEST_NOTE = 400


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


def lay_out(table: Table, operation: Operation, grouped: bool, fixed: tuple[str, ...]) -> tuple[Layout, Node, str]:
    """The layout, the root of the schema that a model sees, and a note on what that root can't say."""
    parameters, body = operation.parameters, operation.body
    index, taken = body.schema if body else None, dict[Place, str]()
    if fixed:
        taken, index = _take_fixed(table, operation, fixed)
        parameters = tuple(p for p in parameters if (p.location, p.name) not in taken)
    filled = bool(taken) and any(location == "body" for location, _ in taken)
    required = body is not None and (body.required or filled)
    if grouped:
        needed = required and index is not None and (not filled or _needs_members(table, table[index]))
        return Layout(parameters, index, required, None, taken, fixed), _grouped(table, parameters, index, needed), ""
    members = {(p.location, p.name): (p.schema, p.required) for p in parameters}
    note = ""
    if index is not None:
        spread = _is_spread(table, table[index], filled)
        members |= _spread(table, table[index], required) if spread else {BODY: (index, required)}
        note = _note(table, table[index], required) if spread else ""
    places = _named(list(members))
    root = _object({name: members[place] for name, place in places.items()})
    return (
        Layout(parameters, index, required, {name: ":".join(place) for name, place in places.items()}, taken, fixed),
        root,
        note,
    )


def _take_fixed(table: Table, operation: Operation, fixed: Collection[str]) -> tuple[dict[Place, str], int | None]:
    taken = {
        (p.location, p.name): name
        for p in operation.parameters
        for name in fixed
        if name == p.name or (p.location == "header" and name.lower() == p.name.lower())
    }
    found: set[str] = set()
    index = without(table, operation.body.schema, fixed, found) if operation.body else None
    return taken | {("body", name): name for name in sorted(found)}, index


def _object(members: dict[str, tuple[int, bool]]) -> Node:
    return {
        "type": "object",
        "properties": {name: member[0] for name, member in members.items()},
        "required": [name for name, member in members.items() if member[1]],
    }


def _grouped(table: Table, parameters: tuple[Parameter, ...], body: int | None, body_required: bool) -> Node:
    groups = {}
    for location in LOCATIONS:
        if members := {p.name: (p.schema, p.required) for p in parameters if p.location == location}:
            group = _object(members)
            groups[location] = add(table, group), bool(group["required"])
    return _object(groups if body is None else {**groups, "body": (body, body_required)})


def _needs_members(table: Table, node: Node) -> bool:
    return any("required" in table[branch] for branch in branches(table, node)) or "required" in node


def _is_spread(table: Table, node: Node, filled: bool) -> bool:
    named = "properties" in node or (filled and not {"anyOf", "additionalProperties"} & node.keys())
    return named and "file" not in node and node.get("type") in ("object", ["object", "null"])


def _spread(table: Table, body: Node, required: bool) -> dict[Place, tuple[int, bool]]:
    properties = body.get("properties", {})
    if "anyOf" in body:
        properties = properties | _from_branches(table, body)
    needed = body.get("required", ()) if required else ()
    return {("body", name): (index, name in needed) for name, index in properties.items() if name}


def _from_branches(table: Table, body: Node) -> dict[str, int]:
    """The properties that only the body's alternatives describe."""
    found: dict[str, dict[int, None]] = {}
    pending, seen = branches(table, body), set()
    for branch in pending:
        for name, index in table[branch].get("properties", {}).items():
            if not table[body.get("properties", {}).get(name, ANYTHING)]:
                found.setdefault(name, {})[index] = None
        pending += [inner for inner in branches(table, table[branch]) if inner not in seen]
        seen.update(pending)
    typed = {name: [index for index in indices if table[index]] or [ANYTHING] for name, indices in found.items()}
    return {name: i[0] if len(i) == 1 else add(table, {"anyOf": i}) for name, i in typed.items()}


def _note(table: Table, body: Node, required: bool) -> str:
    notes = []
    if not required and "required" in body and len(body.get("properties", ())) > 1:
        notes.append(f"A body is optional, but needs: {', '.join(body['required'])}.")
    if body.get("minProperties", 0) > len(body.get("required", ())):
        notes.append(f"Give at least {body['minProperties']} of the body's properties.")
    choices = [_choice(table, table[branch]) for branch in branches(table, body)] if "anyOf" in body else []
    if any(choices):
        notes.append(f"Give one of these sets: {'; '.join(dict.fromkeys(c or 'none' for c in choices))}.")
    note = " ".join(notes)
    return note if len(note) <= _LONGEST_NOTE else ""


def _choice(table: Table, branch: Node) -> str:
    values = {name: table[index].get("enum", ()) for name, index in branch.get("properties", {}).items()}
    pinned = {name: f"{name}={encode(value[0]).decode()}" for name, value in values.items() if len(value) == 1}
    return ", ".join(pinned.get(name, name) for name in branch.get("required", ()))


def _named(places: list[Place]) -> dict[str, Place]:
    """Of clashing names, only the whole body and a path's parameter keep theirs."""
    names = {name or "body": (location, name) for location, name in places}
    if len(names) == len(places) and all(map(_ARGUMENT_NAME.fullmatch, names)):
        return names
    wishes = {place: _wish(place) for place in places}
    counts, written = Counter(wishes.values()), Counter(name or "body" for _, name in places)
    given: dict[str, Place] = {}
    for place in sorted(places, key=lambda p: (p != BODY, wishes[p] != p[1], p[0] != "path", counts[wishes[p]], p)):
        wish = wishes[place]
        as_written = wish == place[1] and (written[wish] == 1 or place[0] == "path")
        keeps = place == BODY or counts[wish] == 1 or as_written
        given[_unused(wish if keeps and wish not in given else f"{place[0]}_{wish}"[:60], given)] = place
    by_place = {place: name for name, place in given.items()}
    return {by_place[place]: place for place in places}


def _wish(place: Place) -> str:
    location, name = place
    if place == BODY or _ARGUMENT_NAME.fullmatch(name):
        return name or "body"
    signed = {"+": "plus_", "-": "minus_"}.get(name[0], "") + ascii_only(name)
    cleaned = _REFUSED.sub("_", signed.replace("<", "_lt").replace(">", "_gt")).strip("_")
    cleaned = re.sub("__+", "_", cleaned)[-56:]
    return cleaned if _ARGUMENT_NAME.fullmatch(cleaned) else f"{location}_{cleaned}".rstrip("_")


def _unused(name: str, used: Collection[str]) -> str:
    candidates = (f"{name[:56]}_{number}" for number in range(2, len(used) + 3))
    return name if name not in used else next(candidate for candidate in candidates if candidate not in used)
