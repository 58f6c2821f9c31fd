"""The argument `set_null`, which clears fields where a plain null would mean "left out"."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from apim_tools.base.errors import nearest
from apim_tools.model.operation import ANYTHING, Node, Operation, SchemaTable, types_of
from apim_tools.openapi import media
from apim_tools.request.arguments.problems import dotted, refusal
from apim_tools.request.arguments.repair import MAX_DEPTH, from_json, takes_null
from apim_tools.request.dialects.values import Path
from apim_tools.schema.dialects.shapes import Form, Shape
from apim_tools.schema.inlining import branches, members_of, other_values
from apim_tools.schema.layout import Layout
from apim_tools.schema.portable import Schema

_LONGEST_LIST = 300
_INDEX = re.compile(r"\[([0-9]{1,9})\]|\.([0-9]{1,9})(?![^.[])")
_QUOTED = re.compile(r'\["(?:[^"\\]|\\.)*"\]')
_BARE = re.compile(r"\.([^.[]+)([^[]*)")
_QUOTING = 'Quote a key that has a dot or a bracket: a["b.c"].'


def is_merge_patch(operation: Operation) -> bool:
    """In a merge patch (RFC 7396), null removes any field, whatever the field's schema says."""
    return operation.body is not None and media.is_merge_patch(operation.body.media_type)


class Field(NamedTuple):
    text: str
    path: Path
    nullable: bool


class SetNull:
    """One tool's `set_null`."""

    def __init__(self, table: SchemaTable, operation: Operation, layout: Layout, root: Node) -> None:
        self._table = table
        self._is_merge_patch = is_merge_patch(operation)
        self.name = "set_null"
        while self.name in root["properties"]:
            self.name += "_"
        # Only a JSON body can carry a null.
        in_body = [name for name, key in (layout.places or {"body": "body:"}).items() if key.startswith("body:")]
        is_json = operation.body is not None and operation.body.kind in ("json", "lines")
        self._arguments = {name: index for name, index in root["properties"].items() if is_json and name in in_body}
        self._whole_body = [(name,) for name in in_body if not layout.places or layout.places[name] == "body:"]

    def schema(self, arguments: Form | None) -> Schema | None:
        """The argument's portable schema, or None if the tool has nothing to clear."""
        if self._is_merge_patch:
            about = f"Fields to remove, as dotted paths within these arguments. {_QUOTING}"
        elif arguments and (paths := self._nullable_paths(arguments)):
            listed = paths if len(paths) <= _LONGEST_LIST else paths[:_LONGEST_LIST].rpartition(" ")[0] + " ..."
            about = f"Fields to set to null, as dotted paths. Any other null means left out. Nullable: {listed}"
        else:
            return None
        return {"type": "array", "items": {"type": "string"}, "description": about}

    def in_body(self, arguments: Any) -> dict[str, Any]:
        """Those of the arguments that are the body's fields, or hold them."""
        given = from_json(arguments, dict) or {}
        return {
            name: value
            for name, value in given.items()
            if name in self._arguments and (value is not None or (name,) not in self._whole_body)
        }

    def fields(self, given: Any) -> list[Field]:
        """The fields that the argument's value names. Raises `ArgumentError`."""
        given = from_json(given, list)
        paths = given if isinstance(given, list | tuple) else [] if given is None else [given]
        return [self._field(path) for path in paths]

    def applied(self, arguments: dict[str, Any], fields: list[Field], *, for_check: bool = False) -> dict[str, Any]:
        """A copy with the nulls in place. For the checker, which would refuse it, a removed field is left out."""
        for field in fields:
            arguments = self._set(arguments, field.path, field, field.nullable or not for_check)
        return arguments

    def _set(self, holder: Any, steps: Path, field: Field, as_null: bool) -> Any:
        if not steps:
            if holder is not None:
                raise refusal([(self.name, f'"{field.text}" also has a value; give one or the other')])
            return None
        step = steps[0]
        rest = steps[1:]
        if isinstance(step, int) and isinstance(holder, list) and step < len(holder):
            return [*holder[:step], self._set(holder[step], rest, field, as_null), *holder[step + 1 :]]
        holder = {} if holder is None else from_json(holder, dict)
        if isinstance(step, int) or not isinstance(holder, Mapping):
            raise refusal([(self.name, f'the arguments have no place for "{field.text}"')])
        changed = self._set(holder.get(step), rest, field, as_null)
        # The member goes last whether or not it was there, so that a second check gives the same bytes.
        others = {name: value for name, value in holder.items() if name != step}
        return others | {step: changed} if rest or as_null else others

    def _nullable_paths(self, arguments: Form) -> str:
        shown = {name: shape for name, shape in arguments.members.items() if name in self._arguments}
        paths = [path for name, shape in shown.items() for path in _nullable(shape, (name,))]
        fields = sorted((path for path in dict.fromkeys(paths) if path not in self._whole_body), key=len)
        return ", ".join(map(dotted, fields))

    def _field(self, text: Any) -> Field:
        if not isinstance(text, str) or not text.isprintable() or text.count(".") + text.count("[") > MAX_DEPTH:
            raise refusal([(self.name, 'must be a list of dotted paths, such as "address.zip"')])
        path = Path()
        rest = f".{text}"
        holders: list[Node] = [{"properties": self._arguments}]
        while rest:
            step, indices, rest = self._step(holders, rest, text[:200])
            path += (step,)
            holders = self._with_branches(indices)
        nullable = any(takes_null(self._table, index) for index in indices)
        removable = self._is_merge_patch and all(isinstance(step, str) for step in path)
        if path in self._whole_body or not (nullable or removable):
            raise refusal([(self.name, f'"{text}" can\'t be null')])
        return Field(text, path, nullable)

    def _with_branches(self, indices: list[int]) -> list[Node]:
        return [self._table[i] for index in indices for i in (index, *branches(self._table, self._table[index]))]

    def _step(self, holders: list[Node], rest: str, text: str) -> tuple[str | int, list[int], str]:
        """The next step of a path, the schemas that it leads to, and what remains of the path."""
        members: dict[str, list[int]] = {}
        for holder in holders:
            for name, indices in members_of(self._table, holder).items():
                members.setdefault(name, []).extend(indices)
        # A name may have dots of its own, as "@odata.type" does.
        for name in sorted(members, key=len, reverse=True):
            if f"{rest}.".startswith((f".{name}.", f".{name}[")):
                return name, members[name], rest[len(name) + 1 :]
        items = [each.get("items", ANYTHING) for each in holders if "items" in each or _is_bare("array", each)]
        if items and (found := _INDEX.match(rest)):
            return int(found[1] or found[2]), items, rest[found.end() :]
        values = [index for holder in holders if (index := _map_values(holder)) is not None]
        if (found := _QUOTED.match(rest)) and isinstance(key := from_json(found[0], list), list):
            if indices := members.get(key[0], values):
                return key[0], indices, rest[found.end() :]
        elif values and (found := _BARE.match(rest)):
            if not any(_may_be("object", node) for node in self._with_branches(values)):
                return found[0][1:], values, rest[found.end() :]
            if "/" in found[2]:  # More likely one key, such as "example.com/team", than several.
                raise refusal([(self.name, f'"{text}" is ambiguous. {_QUOTING}')])
            return found[1], values, rest[found.end(1) :]
        guess = "".join(f'; did you mean "{name}"?' for name in nearest(rest[1:].partition(".")[0], members, 1))
        raise refusal([(self.name, f'"{text}" is not a field of the body{guess}')])


def _nullable(shape: Shape, path: Path) -> Iterator[Path]:
    if shape.nullable and isinstance(path[-1], str):
        yield path
    for form in shape.forms:
        for name, member in form.members.items():
            yield from _nullable(member, (*path, name))
        yield from _nullable(form.items, (*path, 0)) if form.items else ()


def _map_values(node: Node) -> int | None:
    """The schema of the members that a caller names. An object that lists its members has none, so typos are caught."""
    if (values := other_values(node)) is not None:
        return values
    return ANYTHING if _is_bare("object", node) else None


def _is_bare(kind: str, node: Node) -> bool:
    return _may_be(kind, node) and not node.get("properties")


def _may_be(kind: str, node: Node) -> bool:
    return kind in (types_of(node) or [kind]) and node.keys().isdisjoint(("anyOf", "never"))
