"""The names in a reply's schema, as dotted paths. They serve search, paging and the models that write scripts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import Struct

from apim_tools.openapi.files import Unresolved
from apim_tools.openapi.values import listed, mapping, text

LIST = "#[]"
"""In an outline, this stands before each path that holds a list. Alone, it says that the reply is one."""
_LEVELS = 3
_MOST_NAMES = 600
_KEPT_PARTS = 10_000
_KEPT_OUTLINES = 100


class _Parts(Struct, gc=False):
    """What an outline needs of one schema."""

    schema: dict[str, Any]
    """It is held so that its id is not reused."""
    label: str
    """For a reference, "#" and the name of its target."""
    same_level: list[Any]
    may_be_scalar: bool
    properties: dict[Any, Any]


class Outlines:
    """The outlines of one description. Its replies share most of their schemas, so each is taken apart only once."""

    def __init__(self, target: Callable[[str], Any]) -> None:
        self._target = target
        self._parts: dict[int, _Parts] = {}
        self._by_reference: dict[str, tuple[str, ...]] = {}

    def of(self, schema: Any) -> tuple[str, ...]:
        if len(self._parts) > _KEPT_PARTS or len(self._by_reference) > _KEPT_OUTLINES:
            self._parts = {}  # A reply's own schema is decoded anew each time, so its parts would pile up.
            self._by_reference = {}
        if not (isinstance(schema, dict) and schema.keys() == {"$ref"}):
            return self._new(schema)
        reference = text(schema["$ref"])
        outline = self._by_reference.get(reference) or self._new(schema)
        self._by_reference[reference] = outline
        return outline

    def _new(self, schema: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(islice(self._names(schema), _MOST_NAMES)))

    def _names(self, root: Any) -> Iterator[str]:
        pending = [(root, "", 0)]
        seen = set[tuple[int, str]]()
        may_be_scalar = set()  # Such a field is not shown as a list, though it may be one too.
        for schema, prefix, level in pending:  # Breadth first: the list grows as it is read.
            if len(seen) > 4 * _MOST_NAMES:
                return
            if not isinstance(schema, dict) or (id(schema), prefix) in seen:
                continue
            seen.add((id(schema), prefix))
            parts = self._parts.get(id(schema)) or self._take_apart(schema)
            if parts.label:
                yield parts.label
            if prefix and parts.may_be_scalar:
                may_be_scalar.add(prefix)
            if "items" in schema and prefix not in may_be_scalar:
                yield LIST + prefix.removesuffix(".")
            for child in parts.same_level:
                pending.append((child, prefix, level))
            for name, child in parts.properties.items() if level < _LEVELS else ():
                yield f"{prefix}{name}"
                pending.append((child, f"{prefix}{name}.", level + 1))

    def _take_apart(self, schema: dict[str, Any]) -> _Parts:
        branches = [branch for key in ("oneOf", "anyOf") if key in schema for branch in listed(schema[key])]
        same_level = [inner for key in ("items", "allOf") if key in schema for inner in listed(schema[key])] + branches
        reference = text(schema["$ref"]) if "$ref" in schema else ""
        if reference:
            with suppress(Unresolved):
                same_level.append(self._target(reference))
        label = "#" + reference.rpartition("/")[2] if reference else ""
        parts = _Parts(schema, label, same_level, any(map(_is_scalar, branches)), mapping(schema.get("properties")))
        self._parts[id(schema)] = parts
        return parts


def _is_scalar(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") in ("string", "number", "integer", "boolean")
