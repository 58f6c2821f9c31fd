"""What changed between two versions of a tool, and whether a call that worked before can fail after it."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import asdict

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.model.operation import ANYTHING, Node, Parameter, SchemaTable, types_of

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_RULES = ("pattern", "format", "multipleOf", "uniqueItems", "dependentRequired", "also", "never")
_NOTES = ("description", "title", "default", "example", "labels", "deprecated")
_DERIVED = ("words", "keys", "nullable", "sample")  # Other keywords say the same.
_FOLLOWED = ("properties", "items", "additionalProperties", "anyOf")
_UNJUDGED = ("prefixItems", "patternProperties", "propertyNames", "contains", "conditions")


class Difference(NamedTuple):
    text: str
    can_break: bool


def differences(old: Blueprint, new: Blueprint) -> list[Difference]:
    shared = _shared_names(old) | _shared_names(new)
    found = [*_of_request(_request(old, shared), _request(new, shared)), *_of_names(old, new)]
    found += _Schemas(old.table, new.table).compare(_arguments(old, shared), _arguments(new, shared), "")
    if old.description != new.description:
        found.append(Difference("its description changed", False))
    # What none of the above names can't be shown to be harmless.
    return list(dict.fromkeys(found)) or [Difference("its schema or its request changed in another way", True)]


def _shared_names(tool: Blueprint) -> set[str]:
    names = Counter(["body", *(each.name for each in tool.operation.parameters)])
    return {name for name, count in names.items() if count > 1}


def _label(parameter: Parameter, shared: set[str]) -> str:
    return f"{parameter.name} in the {parameter.location}" if parameter.name in shared else parameter.name


def _of_request(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Difference]:
    for name in before:
        if name in after and before[name] != after[name]:
            yield Difference(_change(name, before[name], after[name]), name not in ("tags", "deprecated"))


def _request(tool: Blueprint, shared: set[str]) -> dict[str, Any]:
    """All that decides the request, but for the schemas."""
    operation = tool.operation
    found = {
        **_fields(operation, "operation_id", "summary", "description", "parameters", "body", "responses"),
        "wildcards": sorted(operation.wildcards),
        "accepted media type": operation.responses.accept(),
    }
    if operation.body:
        found |= {f"body's {name}": value for name, value in _fields(operation.body, "schema", "required").items()}
        found["body as one argument"] = "body:" in (tool.layout.places or {}).values()
    for each in operation.parameters:
        found[f"place of {_label(each, shared)}"] = each.location
        found |= {f"style of {_label(each, shared)}: {name}": value for name, value in _fields(each.style).items()}
    return found


def _fields(struct: Any, *left_out: str) -> dict[str, Any]:
    return {name.replace("_", " "): value for name, value in asdict(struct).items() if name not in left_out}


def _of_names(old: Blueprint, new: Blueprint) -> Iterator[Difference]:
    """A new argument whose name clashes with an old one's renames that one for the model."""
    names = {place: name for name, place in (new.layout.places or {}).items()}
    for name, place in (old.layout.places or {}).items():
        if names.get(place, name) != name:
            yield Difference(f"{name}: renamed to {names[place]}", True)


def _arguments(tool: Blueprint, shared: set[str]) -> Node:
    """The parameters and the body as one schema. It is the whole one, of which a model may see only a part."""
    layout = tool.layout
    members = {_label(each, shared): (each.schema, each.required) for each in layout.parameters}
    if layout.body is not None:
        members["body"] = layout.body, layout.body_required
    properties = {name: schema for name, (schema, _) in members.items()}
    return {"properties": properties, "required": [name for name, (_, required) in members.items() if required]}


class _Schemas:
    def __init__(self, old: SchemaTable, new: SchemaTable) -> None:
        self._old = old
        self._new = new
        self._seen: set[tuple[int, int]] = set()

    def compare(self, old: Node, new: Node, path: str) -> Iterator[Difference]:
        for text, can_break in _of_keywords(old, new):
            yield Difference(f"{path}: {text}", can_break)
        yield from self._properties(old, new, f"{path}." if path else "")
        for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
            yield from self._inner(old.get(keyword, ANYTHING), new.get(keyword, ANYTHING), path + suffix)
        for keyword in (keyword for keyword in _UNJUDGED if keyword in old or keyword in new):
            if _outline(self._old, {keyword: old.get(keyword, [])}) != _outline(
                self._new, {keyword: new.get(keyword, [])}
            ):
                yield Difference(f"{path}: its {keyword} changed", True)
        yield from self._alternatives(old.get("anyOf", []), new.get("anyOf", []), path)

    def _alternatives(self, before: list[int], after: list[int], path: str) -> Iterator[Difference]:
        """Pairs the alternatives that stayed the same, wherever they are now, and then the others in order."""
        if len(before) != len(after):
            is_narrower = bool(after) and (not before or len(after) < len(before))
            yield Difference(f"{path}: {_change('alternatives', len(before), len(after))}", is_narrower)
        unpaired = {index: _outline(self._new, self._new[index]) for index in after}
        pairs = {}
        for index in before:
            outline = _outline(self._old, self._old[index])
            if same := [other for other in unpaired if unpaired[other] == outline]:
                pairs[index] = same[0]
                del unpaired[same[0]]
        if list(pairs.values()) != [index for index in after if index not in unpaired]:
            yield Difference(f"{path}: its alternatives are in another order", False)
        pairs |= zip([index for index in before if index not in pairs], unpaired, strict=False)
        for pair in pairs.items():
            yield from self._inner(*pair, path)

    def _properties(self, old: Node, new: Node, prefix: str) -> Iterator[Difference]:
        before = old.get("properties", {})
        after = new.get("properties", {})
        others = self._old[old.get("additionalProperties", ANYTHING)]
        # A call may have given a map any name, with a value that the new property refuses.
        was_map = "patternProperties" in old or ("never" not in others and (bool(others) or "properties" not in old))
        for name in before | after:
            was_required = name in old.get("required", ())
            required = name in new.get("required", ())
            if name not in after:
                yield Difference(f"{prefix}{name}: removed", True)
            elif name not in before:
                yield Difference(
                    f"{prefix}{name}: added, {'required' if required else 'optional'}", required or was_map
                )
            else:
                if required != was_required:
                    yield Difference(f"{prefix}{name}: became {'required' if required else 'optional'}", required)
                yield from self._inner(before[name], after[name], prefix + name)

    def _inner(self, old: int, new: int, path: str) -> Iterator[Difference]:
        if (old, new) not in self._seen:  # A schema may hold itself.
            self._seen.add((old, new))
            yield from self.compare(self._old[old], self._new[new], path)
            if not any(key in self._old[old] for key in ("properties", "anyOf")) and old != ANYTHING:
                self._seen.discard((old, new))  # Arguments may share a plain schema, and each is to be named.


def _outline(table: SchemaTable, root: Node) -> list[Node]:
    """A schema and all within it, without notes, and numbered as they are met, so that two tables can be compared."""
    nodes = [root]
    numbers = dict[int, int]()

    def numbered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: numbered(value[key]) for key in sorted(value)}
        if isinstance(value, list):
            return list(map(numbered, value))
        if value not in numbers:
            numbers[value] = len(nodes)
            nodes.append(table[value])
        return numbers[value]

    return [
        {
            key: numbered(node[key]) if key in _FOLLOWED + _UNJUDGED else node[key]
            for key in sorted(node.keys() - {*_NOTES, *_DERIVED})
        }
        for node in nodes  # The list grows during the loop.
    ]


def _of_keywords(old: Node, new: Node) -> Iterator[tuple[str, bool]]:
    for keyword in old | new:
        before = old.get(keyword)
        after = new.get(keyword)
        if before != after and keyword not in ("required", *_DERIVED, *_FOLLOWED, *_UNJUDGED):
            text = "its description changed" if keyword == "description" else _change(keyword, before, after)
            yield text, keyword not in _NOTES and _narrows(keyword, old, new)


def _narrows(keyword: str, old: Node, new: Node) -> bool:
    """Whether the keyword's new value may refuse something that its old one allowed. So may any unknown keyword's."""
    if keyword not in ("type", "enum", *_LOWER_BOUNDS, *_UPPER_BOUNDS, *_RULES):
        return True
    if keyword not in old or keyword not in new or keyword in _RULES:
        return keyword in new
    if keyword == "type":
        return not set(types_of(old)) <= {*types_of(new), *["integer"] * ("number" in types_of(new))}
    if keyword == "enum":
        return any(value not in new["enum"] for value in old["enum"])
    return bool(new[keyword] > old[keyword] if keyword in _LOWER_BOUNDS else new[keyword] < old[keyword])


def _change(name: str, before: Any, after: Any) -> str:
    was, now = (
        "none" if value is None else json.dumps(to_builtins(value), ensure_ascii=False) for value in (before, after)
    )
    return f"{name} was {was[:200]}, and is {now[:200]}"
