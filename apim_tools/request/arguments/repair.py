"""Makes plain JSON of a caller's values, and mends the slips that have one meaning. Validation names the rest."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from msgspec import MsgspecError

from apim_tools.model.numbers import as_written, decode, encode, is_whole, number_text
from apim_tools.model.operation import ANYTHING, Node, SchemaTable, types_of
from apim_tools.openapi.patches import is_needed_value
from apim_tools.openapi.schemas.keywords import kind_of
from apim_tools.request.arguments.validation import Validators, compile_validator
from apim_tools.schema.inlining import branches

MAX_DEPTH = 100
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][-+]?[0-9]{1,2})?")
_PADDED = re.compile(r"-?0[0-9]{1,99}(?:\.[0-9]{1,99})?")
_MOST_TRIALS = 5_000
_DEEPEST = 150


class NotJSON(Exception):
    """A value can't be sent as JSON. The message says why."""


class Copier:
    def __init__(self) -> None:
        self.saw_whole_float = False
        """3.0 is a valid integer to JSON Schema, but not to most servers."""

    def copy(self, value: Any, depth: int = 0) -> Any:
        if type(value) is str:
            return value if value.isascii() else _encodable(value)
        if value is None or type(value) is bool or (type(value) is int and value.bit_length() < 4_096):
            return value
        if depth > MAX_DEPTH:
            raise NotJSON(f"is nested more than {MAX_DEPTH} levels deep")
        if isinstance(value, Mapping):
            return {_encodable(str(key)): self.copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.copy(item, depth + 1) for item in value]
        return self._unusual(value, depth)

    def _unusual(self, value: Any, depth: int) -> Any:
        if isinstance(value, float | Decimal) and math.isfinite(value):
            self.saw_whole_float |= float(value).is_integer()
            return as_written(value) if isinstance(value, Decimal) else float(value)
        if isinstance(value, Enum):
            return self.copy(value.value, depth + 1)
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, str | UUID):
            return _encodable(str(value))
        raise NotJSON(f"holds a value that JSON cannot carry ({type(value).__name__})")


def _encodable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise NotJSON("holds half of a surrogate pair, which is no character") from None
    return text


def takes_null(table: SchemaTable, index: int) -> bool:
    def allows(node: Node) -> bool:
        return "null" in (types_of(node) or ["null"]) and None in node.get("enum", [None]) and "never" not in node

    alternatives = branches(table, table[index])
    return allows(table[index]) and (not alternatives or any(allows(table[branch]) for branch in alternatives))


class Repairer:
    def __init__(self, table: SchemaTable, validators: Validators) -> None:
        self._table = table
        self._validators = validators
        self._trials = _MOST_TRIALS
        self._padded: dict[int, tuple[Decimal, str]] = {}
        """Each number that stands for a text with leading zeros, and that text, by the number's `id`."""

    def repair(self, value: Any, node: Node, depth: int = 0) -> Any:
        if depth > _DEEPEST or id(value) in self._padded:
            return value
        if _is_padded_number(value, types_of(node)):
            number = Decimal(value)
            self._padded[id(number)] = number, value
            return number
        value = _as_one_of(types_of(node), self._spelt(value, node))
        if isinstance(value, dict):
            value = self._members(value, node, depth + 1)
        elif isinstance(value, list):
            first = node.get("prefixItems", [])
            rest = node.get("items", ANYTHING)
            nodes = (self._table[first[i] if i < len(first) else rest] for i in range(len(value)))
            value = [self.repair(item, inner, depth + 1) for item, inner in zip(value, nodes, strict=True)]
        return self._alternative(value, node, depth + 1) if "anyOf" in node else value

    def with_leading_zeros(self, repaired: Any) -> Any:
        """Puts back each text such as "007". It is validated as a number, but no number can carry its zeros."""
        if not self._padded:
            return repaired
        if isinstance(repaired, dict):
            return {name: self.with_leading_zeros(item) for name, item in repaired.items()}
        if isinstance(repaired, list):
            return [self.with_leading_zeros(item) for item in repaired]
        return self._padded[id(repaired)][1] if id(repaired) in self._padded else repaired

    def _spelt(self, value: Any, node: Node) -> Any:
        """A whole number loses its point, unless the schema wants a string such as "2.0"."""
        if type(value) not in (float, Decimal) or not is_whole(value):
            return value
        if "number" in types_of(node):
            return int(value) if node.get("format") in ("int32", "int64") else value
        if "string" not in types_of(node) or node.keys().isdisjoint(("enum", "pattern")):
            return value
        validator = compile_validator(self._table, node)
        return str(value) if validator.is_valid(str(value)) else value

    def _members(self, value: dict[str, Any], node: Node, depth: int) -> dict[str, Any]:
        declared = node.get("properties", {})
        others = node.get("additionalProperties", ANYTHING)
        return {
            name: self.repair(
                item, self._table[declared.get(name, ANYTHING if "patternProperties" in node else others)], depth
            )
            for name, item in value.items()
            if item is not None
            or name not in declared
            or name in node.get("required", ())
            or takes_null(self._table, declared[name])
            or is_needed_value(node, value, name)
        }

    def _alternative(self, value: Any, node: Node, depth: int) -> Any:
        """Repairs by the alternative that already fits, or else by the first that can be made to fit, arrays last."""
        alternatives = branches(self._table, node)
        self._trials -= len(alternatives)
        if self._trials < 0:
            return value
        for index in alternatives:
            if self._validators[index].is_valid(value):
                return self.repair(value, self._table[index], depth)
        listed = _looks_listed(value)
        for index in sorted(alternatives, key=lambda i: ("array" in types_of(self._table[i])) != listed):
            mended = self.repair(value, self._table[index], depth)
            if _is_of(types_of(node), mended) and self._validators[index].is_valid(mended):
                return mended
        return value


def _is_padded_number(value: Any, types: list[str]) -> bool:
    takes_number = "string" not in types and ("integer" in types or "number" in types)
    return takes_number and isinstance(value, str) and _PADDED.fullmatch(value) is not None


def _is_of(types: list[str], value: Any) -> bool:
    kind = kind_of(value)
    return not types or kind in types or (kind == "integer" and "number" in types)


def _as_one_of(types: list[str], value: Any) -> Any:
    if value is None or _is_of(types, value):
        return value
    for wanted in types:
        if wanted in _CONVERSIONS and (converted := _CONVERSIONS[wanted](value)) is not None:
            return converted
    return [value] if "array" in types and not _looks_listed(value) else value


def _looks_listed(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("[")


def _to_number(value: Any) -> Any:
    return decode(value.strip()) if isinstance(value, str) and _NUMBER.fullmatch(value.strip()) else None


def _to_integer(value: Any) -> Any:
    found = _to_number(value) if isinstance(value, str) else value
    if type(found) in (float, Decimal) and is_whole(found):
        return int(found)
    return found if type(found) is int else None


def _to_boolean(value: Any) -> Any:
    return {"true": True, "false": False}.get(value.strip().lower()) if isinstance(value, str) else None


def _to_string(value: Any) -> Any:
    if type(value) is Decimal or (type(value) is float and is_whole(value)):
        return number_text(value)
    return encode(value).decode() if type(value) in (int, float) else None


def from_json(value: Any, kind: type) -> Any:
    """Parses a string that holds a JSON object or array. Any other value is returned as it is."""
    if isinstance(value, str):
        with suppress(MsgspecError, RecursionError, NotJSON, UnicodeError):
            decoded = decode(value)
            return Copier().copy(decoded) if type(decoded) is kind else value
    return value


def _to_container(kind: type) -> Callable[[Any], Any]:
    return lambda value: found if type(found := from_json(value, kind)) is kind else None


# Each returns None for a value that it can't convert.
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "integer": _to_integer,
    "number": _to_number,
    "boolean": _to_boolean,
    "string": _to_string,
    "object": _to_container(dict),
    "array": _to_container(list),
}
