"""The keywords that hold no subschema: cleaned of sloppiness, and merged across `allOf`."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import jsonschema_rs
from msgspec.json import encode

from apim_tools.model.operation import COUNTS, Node, types_of
from apim_tools.openapi.values import flag, is_data, keyword, listed, mapping, number, text

_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    **dict.fromkeys(["int", "int32", "int64", "long"], "integer"),
    **dict.fromkeys(["float", "double", "decimal"], "number"),
    **dict.fromkeys(["str", "text", "date", "datetime", "date-time", "uuid", "file", "binary"], "string"),
    "bool": "boolean",
    "list": "array",
    "dict": "object",
    "map": "object",
}
_KINDS = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    Decimal: "number",
    list: "array",
    dict: "object",
}
DYNAMIC = frozenset({"x-ms-dynamic-schema", "x-ms-dynamic-properties"})
"""These mark an object whose properties only the running server knows."""
_LABELS = ("x-enumNames", "x-enum-varnames", "x-enum-descriptions")
_LONGEST_TEXT = 32_768
# These limits keep a description's regular expression from stalling a call.
PATTERN_OPTIONS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000, size_limit=2**21)
_LINEAR = jsonschema_rs.RegexOptions(size_limit=2**21)
_LONGEST_PATTERN = 32_768
_REPEAT_COUNT = re.compile(r"\{\d+(?:,\d*)?\}")
_LITERAL = re.compile(r"/(\^.*|.*\$)/([gimsu]*)", re.S)
_ESCAPE = re.compile(r"\\(.)")


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), "null")


def _type(value: Any) -> str | list[str] | None:
    if type(value) is str:
        return _TYPES.get(value) or _TYPES.get(keyword(value))
    names = ["null" if name is None else _TYPES.get(keyword(name)) for name in listed(value)]
    return None if None in names else _one_or_list([name for name in names if name])


def _one_or_list(types: list[str]) -> str | list[str] | None:
    types = list(dict.fromkeys(types))
    return types[0] if len(types) == 1 else types or None


def _count(value: Any) -> int | None:
    found = number(value)
    return int(found) if found is not None and 0 <= found < 2**53 else None


def _text(value: Any) -> str | None:
    return (value if type(value) is str else text(value))[:_LONGEST_TEXT] or None


def _data(value: Any) -> Any:
    return value if type(value) in (str, bool) or is_data(value) else None


def _true(value: Any) -> bool | None:
    return flag(value) or None


def _values(value: Any) -> list[Any] | None:
    return [item for item in value if type(item) is str or is_data(item)] or None if isinstance(value, list) else None


def _names(value: Any) -> list[str] | None:
    return list(dict.fromkeys(map(text, value))) or None if isinstance(value, list) else None


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else None


# For each keyword: the name that it is kept under, and its clean value, or None to drop it.
CLEANERS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "type": ("type", _type),
    "enum": ("enum", _values),
    "const": ("enum", lambda value: _values([value])),
    "required": ("required", _names),
    "default": ("default", _data),
    **dict.fromkeys(["example", "x-example"], ("sample", lambda value: value)),
    "examples": ("sample", _first),
    **dict.fromkeys(DYNAMIC, ("dynamic", lambda _: True)),
    "xml": ("xml", lambda value: _data(mapping(value)) or None),
    "multipleOf": ("multipleOf", lambda value: found if (found := number(value)) and found > 0 else None),
    "dependentRequired": ("dependentRequired", lambda v: {text(k): _names(n) or [] for k, n in mapping(v).items()}),
    "x-nullable": ("nullable", _true),
    **{key: (key, _text) for key in ("description", "title", "format", "contentMediaType", "contentEncoding")},
    "pattern": ("pattern", lambda value: _respelt(text(value)) or None),
    **{key: (key, _true) for key in ("nullable", "readOnly", "deprecated", "uniqueItems")},
    **{key: (key, number) for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")},
    **{key: (key, _count) for key in COUNTS},
}


def adjust(node: Node, raw: dict[str, Any]) -> None:
    """Rewrites the keywords and types of older OpenAPI versions as JSON Schema 2020-12."""
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if inclusive in node and flag(raw.get(exclusive)):
            node[exclusive] = node.pop(inclusive)
    if raw.get("type") in ("file", "binary"):
        node["format"] = "binary"
    labels = next((listed(raw[key]) for key in _LABELS if key in raw), [])
    if labels and len(labels) == len(node.get("enum", ())):
        node["labels"] = {text(value): text(label) for value, label in zip(node["enum"], labels, strict=True)}


def _common_types(first: Any, second: Any) -> Any:
    ours = types_of({"type": first})
    theirs = types_of({"type": second})
    common = [name for name in ours if name in theirs]
    if {"integer", "number"} <= {*ours, *theirs} and all({"integer", "number"} & {*t} for t in (ours, theirs)):
        common.append("integer")
    return _one_or_list(common) or first


def _common_values(first: list[Any], second: list[Any]) -> list[Any]:
    allowed = {encode(value) for value in second}
    return [value for value in first if encode(value) in allowed] or first


_MERGERS: dict[str, Callable[[Any, Any], Any]] = {
    "type": _common_types,
    "enum": _common_values,
    "required": lambda first, second: list(dict.fromkeys(first + second)),
    "dependentRequired": lambda first, second: second | first,
    **dict.fromkeys(["minimum", "exclusiveMinimum", *(key for key in COUNTS if key.startswith("min"))], max),
    **dict.fromkeys(["maximum", "exclusiveMaximum", *(key for key in COUNTS if key.startswith("max"))], min),
}


def merge(node: Node, other: Node) -> None:
    """Adds another part's constraints. If two contradict each other, the first wins."""
    for key, value in other.items():
        if key not in node:
            node[key] = value
        elif key in _MERGERS:
            node[key] = _MERGERS[key](node[key], value)
        elif key in ("pattern", "multipleOf") and value != node[key]:
            node["also"] = [*node.get("also", []), {key: value}]


def settle(node: Node) -> None:
    """Makes the type, the allowed values, the default and `nullable` agree."""
    types = types_of(node)
    if types == ["array"] and "enum" in node and not any(isinstance(value, list) for value in node["enum"]):
        del node["enum"]  # An array's enum of scalars is meant for its items, and the reader copied it there.
    if "enum" in node:
        types = _settle_values(node, types)
    if "default" in node:
        node["default"] = _as_type(node["default"], types)
    if types:
        node["type"] = _one_or_list(types + ["null"] * ("nullable" in node))


def _settle_values(node: Node, declared: list[str]) -> list[str]:
    """Cleans the node's enum, and returns the types of its values."""
    values = list({encode(value): value for value in (_as_type(v, declared) for v in node["enum"])}.values())
    node["enum"] = values + [None] * ("nullable" in node and None not in values)
    kinds = list(dict.fromkeys(map(kind_of, node["enum"])))
    if kinds in (["string"], ["string", "null"], ["null", "string"]) and "" not in values:
        node["words"] = True  # An enum of non-empty strings is the only kind that every provider takes.
    types = [name for name in declared if name in kinds or (name == "number" and "integer" in kinds)]
    return types + [kind for kind in kinds if not (kind == "integer" and "number" in types)]


def _as_type(value: Any, types: list[str]) -> Any:
    """Converts an allowed value or a default to its declared type, such as "1" in an enum of integers."""
    if value is None or not types or kind_of(value) in types or isinstance(value, dict | list):
        return value
    if "integer" in types or "number" in types:
        found = number(value)
        return value if found is None else int(found) if found == int(found) else found
    if "string" in types:
        return text(value)
    return flag(value) if "boolean" in types and value in ("true", "false") else value


def _respelt(pattern: str) -> str:
    """Without the slashes of a JavaScript literal, and without escapes that our engine takes for word boundaries."""
    if literal := _LITERAL.fullmatch(pattern[:_LONGEST_PATTERN]):
        pattern = "(?i)" * ("i" in literal[2]) + literal[1]
    return _ESCAPE.sub(lambda found: found[1] if found[1] in "<>" else found[0], pattern)


def why_unchecked(pattern: str) -> str:
    """A valid pattern can pass the size limit by its length, or by a large count of repeats."""
    is_valid = len(pattern) > _LONGEST_PATTERN or compiles(_REPEAT_COUNT.sub("{1}", pattern))
    return "is too large to be checked" if is_valid else "does not compile, and is not checked"


def is_linear(pattern: str) -> bool:
    """Whether the pattern needs no backtracking, and so matches in linear time."""
    return compiles(pattern, linear=True)


@lru_cache(maxsize=4096)
def compiles(pattern: str, *, linear: bool = False) -> bool:
    if len(pattern) > _LONGEST_PATTERN:
        return False
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=_LINEAR if linear else PATTERN_OPTIONS)
    except ValueError:
        return False
    return True
