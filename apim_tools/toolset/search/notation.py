"""Schemas in a compact notation that reads like TypeScript: `{sku: string, tags?: string[], size?: "S"|"M"}`.

Each function is given the room that it may take, and shows less as the room shrinks.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from apim_tools.schema.portable import Schema
from apim_tools.schema.prose import shortened

_LEAST_ROOM = 40
"""An object gets no members in less room than this, and each member of one gets this much for its type."""
_FACTS = ("format", "default", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength")
_PLAIN_FORMATS = ("int32", "int64", "float", "double")
_MORE_FACTS = ("minItems", "maxItems", "pattern", "examples")


class Member(NamedTuple):
    name: str
    schema: Schema
    required: bool

    @property
    def label(self) -> str:
        return self.name if self.required else f"{self.name}?"


def members(schema: Schema) -> list[Member]:
    """An object's properties, the required ones first."""
    required = schema.get("required", ())
    found = [Member(name, each, name in required) for name, each in schema.get("properties", {}).items()]
    return sorted(found, key=lambda member: not member.required)


def objects(schema: Schema) -> Iterator[Schema]:
    """The objects with properties that a value may be, or may be a list or a map of."""
    if schema.get("properties"):
        yield schema
    for inner in [*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(inner, dict):
            yield from objects(inner)


def member_list(listed: list[Member], room: int) -> str:
    return joined(_typed(listed, room), ", ", room)


def left_out(listed: list[Member], room: int) -> list[Member]:
    """The members that `member_list` only counts."""
    shown = list(fitting(_typed(listed, room), room, len(", ")))
    return listed[max(1, len(shown)) :]


def _typed(listed: list[Member], room: int) -> list[str]:
    each = max(_LEAST_ROOM, room // max(1, len(listed)))
    return [f"{member.label}: {type_of(member.schema, each)}" for member in listed]


def type_of(schema: Schema, room: int) -> str:
    if "const" in schema or "enum" in schema:
        return joined(list(map(_json, schema.get("enum") or [schema.get("const")])), "|", room)
    if schema.get("properties"):
        return f"{{{member_list(members(schema), room)}}}" if room > _LEAST_ROOM else "{...}"
    if branches := _branches(schema):
        each = max(room // len(branches), _LEAST_ROOM)
        return joined(list(dict.fromkeys(type_of(branch, each) for branch in branches)), "|", room)
    if isinstance(items := schema.get("items"), dict):
        inner = type_of(items, room)
        is_union = "|" in inner and (len(_branches(items)) > 1 or not inner.startswith("{"))
        return f"({inner})[]" if is_union else f"{inner}[]"
    if isinstance(values := schema.get("additionalProperties"), dict) and values:
        return f"{{[key]: {type_of(values, room)}}}"
    return str(schema.get("type", "any"))


def about(schema: Schema, room: int) -> str:
    """A value's description and limits, on one line."""
    parts = [schema, *_branches(schema)[:1], *filter(None, [schema.get("items")])]
    prose = next((part["description"] for part in parts if part.get("description")), "")
    facts = {key: part[key] for part in parts[::-1] for key in (*_FACTS, *_MORE_FACTS) if part.get(key) is not None}
    if facts.get("format") in _PLAIN_FORMATS:
        del facts["format"]
    told = [f"{key} {_json(value)}" for key, value in facts.items() if len(_json(value)) < room // 2]
    return " ".join(filter(None, [shortened(" ".join(prose.split()), room), f"({', '.join(told)})" if told else ""]))


def joined(parts: list[str], separator: str, room: int) -> str:
    """As many parts as fit, but at least one, and then how many more there are."""
    shown = list(fitting(parts, room, len(separator))) or parts[:1]
    left = len(parts) - len(shown)
    return separator.join([*shown, f"+{left} more"] if left else shown)


def fitting(parts: Iterable[str], room: int, gap: int = 1) -> Iterator[str]:
    for part in parts:
        room -= len(part) + gap
        if room < 0:
            return
        yield part


def _branches(schema: Schema) -> list[Schema]:
    """Most nullable values are only optional, so `null` would be noise."""
    return [branch for branch in schema.get("anyOf", ()) if branch.get("type") != "null"]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
