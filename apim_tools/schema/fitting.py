"""Fits a schema that is too large, too deep or cyclic into its budget.

It starts from the bare arguments and adds the most useful things first, while the budget lasts: a line about each
argument, then structure from the top down, then a line about each member, then wide unions, then full descriptions.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec.json import encode

from apim_tools.model.operation import Node, SchemaTable
from apim_tools.schema.inlining import (
    CHILDREN,
    MAX_LEVELS,
    MAX_NESTING,
    branches,
    is_array,
    other_values,
    shown_properties,
)
from apim_tools.schema.portable import Schema, growth, labelled, own_keywords, tidy, titled
from apim_tools.schema.prose import first_sentence

_LINE = 120
_LONG_VALUE = 400
_WIDE_UNION = 12
_PROSE = ("description", "examples")


@dataclass(slots=True)
class _Spot:
    """A place in the schema that is being written."""

    index: int
    schema: Schema
    name: str
    parent: "_Spot | None"
    level: int
    nesting: int
    recurs: str | None = None
    """The name of the enclosing value with the same schema. From here down only what is required is shown."""


class Fitter:
    def __init__(self, table: SchemaTable, budget: int) -> None:
        self.table = table
        self.budget = budget
        self.own = cache(lambda index: own_keywords(table[index]))

    def fit(self, root: Node, kept_levels: int) -> bytes:
        """The schema as JSON. The properties of its first `kept_levels` stay, even past the budget."""
        return _Fitting(self).run(root, kept_levels)


class _Fitting:
    def __init__(self, fitter: Fitter) -> None:
        self._table = fitter.table
        self._own = fitter.own
        self._bytes_left = fitter.budget
        self._spots: list[_Spot] = []
        self._queue: deque[_Spot] = deque()
        self._deferred: list[_Spot] = []

    def run(self, root: Node, kept_levels: int) -> bytes:
        top = _Spot(-1, {"type": "object", "properties": {}}, "", None, 0, 0)
        self._keep(top, root, kept_levels)
        self._bytes_left -= len(encode(top.schema)) + sum(growth(spot.schema) for spot in self._spots)
        arguments = list(self._queue)
        for spot in arguments:
            self._constrain(spot, _LONG_VALUE)
        self._describe(arguments, briefly=True)
        self._grow(generously=False)
        self._describe(self._spots, briefly=True)
        for spot in self._spots:
            self._constrain(spot, self._bytes_left)
        self._queue += self._deferred
        self._grow(generously=True)
        self._describe(self._spots, briefly=True)
        self._describe(self._spots, briefly=False)
        for spot in reversed(self._spots):
            tidy(spot.schema)
        return encode(top.schema)

    def _keep(self, spot: _Spot, node: Node, levels: int) -> None:
        children = [self._child(spot, index, name, 1) for name, index in shown_properties(self._table, node).items()]
        spot.schema.update(_members(node, children))
        self._enqueue(children)
        for child in children if levels > 1 else ():
            if "properties" in self._table[child.index]:
                self._keep(child, self._table[child.index], levels - 1)

    def _grow(self, *, generously: bool) -> None:
        while self._queue and self._bytes_left > 16:
            spot = self._queue.popleft()
            self._constrain(spot, self._bytes_left if generously else _LONG_VALUE)
            node = self._table[spot.index]
            if (
                spot.nesting < MAX_NESTING
                and not CHILDREN.isdisjoint(node)
                and not self._expand(spot, node, generously)
            ):
                self._deferred += [] if generously else [spot]

    def _expand(self, spot: _Spot, node: Node, generously: bool) -> bool:
        """Adds the node's children. False means that some were left out, to be tried again with what is left."""
        done = self._add_properties(spot, node, generously) if "properties" in node else True
        if "items" in node and not spot.schema.get("items") and "never" not in self._table[node["items"]]:
            self._add(spot, "items", [node["items"]])
        if "prefixItems" in node and "prefixItems" not in spot.schema:
            self._add(spot, "prefixItems", node["prefixItems"])
        if spot.recurs is not None:
            return True
        others = other_values(node)
        if others is not None and "additionalProperties" not in spot.schema:
            if "never" not in self._table[others]:
                self._add(spot, "additionalProperties", [others])
            elif done:
                self._set_if_fits(spot.schema, {"additionalProperties": False})
        if "anyOf" in node and "anyOf" not in spot.schema and (alternatives := branches(self._table, node)):
            wanted = generously or len(alternatives) <= _WIDE_UNION
            return wanted and self._add(spot, "anyOf", alternatives) and done
        return done

    def _add_properties(self, spot: _Spot, node: Node, generously: bool) -> bool:
        if spot.level >= MAX_LEVELS:
            return False
        have = spot.schema.get("properties", {})
        required = node.get("required", ())
        lacking = {name: index for name, index in shown_properties(self._table, node).items() if name not in have}
        if spot.recurs is None and 12 * len(lacking) < self._bytes_left and self._add_members(spot, node, lacking):
            return True
        self._add_members(spot, node, {name: index for name, index in lacking.items() if name in required})
        for name, index in lacking.items() if generously and spot.recurs is None else ():
            if name not in required and not self._add_members(spot, node, {name: index}):
                break
        return False

    def _add_members(self, spot: _Spot, node: Node, members: dict[str, int]) -> bool:
        children = [self._child(spot, index, name, 1) for name, index in members.items()]
        if "properties" in spot.schema and members.keys().isdisjoint(node.get("required", ())):
            return self._attach(spot.schema["properties"], {child.name: child.schema for child in children}, children)
        return not children or self._attach(
            spot.schema, _members(node, children, spot.schema.get("properties")), children
        )

    def _add(self, spot: _Spot, key: str, indices: list[int]) -> bool:
        if 2 * len(indices) > self._bytes_left:
            return False
        children = [self._child(spot, index, spot.name, 0) for index in indices]
        schemas = [child.schema for child in children]
        return self._attach(spot.schema, {key: schemas if key in ("anyOf", "prefixItems") else schemas[0]}, children)

    def _attach(self, target: Schema, additions: Schema, children: list[_Spot]) -> bool:
        added = self._set_if_fits(target, additions, extra=sum(growth(child.schema) for child in children))
        self._enqueue(children if added else [])
        return added

    def _child(self, parent: _Spot, index: int, name: str, levels: int) -> _Spot:
        """A new spot whose schema has only its type."""
        node = self._table[index]
        schema = {"type": node["type"]} if "type" in node else {}
        if is_array(node):
            schema["items"] = {}
        recurs = None if parent.recurs is None else ""
        if not CHILDREN.isdisjoint(node) and (twin := _ancestor(parent, index)):
            recurs = twin.name
        deeper = MAX_NESTING if recurs and parent.recurs is not None else parent.nesting + 1
        return _Spot(index, schema, name, parent, parent.level + levels, deeper, recurs)

    def _enqueue(self, children: list[_Spot]) -> None:
        self._spots += children
        self._queue += children

    def _constrain(self, spot: _Spot, longest: int) -> None:
        for key, value in self._own(spot.index).items() if self._bytes_left > 16 else ():
            if key not in spot.schema and key not in _PROSE and _is_within(value, longest):
                self._set_if_fits(spot.schema, {key: value})

    def _describe(self, spots: Iterable[_Spot], *, briefly: bool) -> None:
        for spot in spots:
            if self._bytes_left < 24:
                return
            own = self._own(spot.index)
            node = self._table[spot.index]
            own = titled(own, node, spot.name) if "title" in node and _is_member(spot) else labelled(own, node)
            text = own.get("description", "")
            if spot.recurs:
                text = f'Same shape as the enclosing "{spot.recurs}".'
            if text and not (briefly and "description" in spot.schema):
                self._set_if_fits(spot.schema, {"description": first_sentence(text, _LINE) if briefly else text})
            if not briefly and "examples" in own:
                self._set_if_fits(spot.schema, {"examples": own["examples"]})

    def _set_if_fits(self, target: dict[str, Any], additions: dict[str, Any], extra: int = 0) -> bool:
        """Sets the keys if all of them fit. The count may be a byte too high, never too low."""
        replaced = {key: target[key] for key in additions if key in target}
        cost = extra + len(encode(additions)) - (len(encode(replaced)) if replaced else 1)
        if cost > self._bytes_left:
            return not additions
        target.update(additions)
        self._bytes_left -= cost if additions else 0
        return True


def _is_within(value: Any, size: int) -> bool:
    return not (isinstance(value, list) and len(value) > size) and len(encode(value)) <= size


def _members(node: Node, children: list[_Spot], have: Schema | None = None) -> Schema:
    properties = {**(have or {}), **{child.name: child.schema for child in children}}
    required = [name for name in node.get("required", ()) if name in properties]
    return {"properties": properties, "required": required} if required else {"properties": properties}


def _ancestor(spot: _Spot | None, index: int) -> _Spot | None:
    while spot and spot.index != index:
        spot = spot.parent
    return spot


def _is_member(spot: _Spot) -> bool:
    return spot.parent is not None and spot.level > spot.parent.level
