"""Examples, for the values of which a model is told nothing else."""

from typing import Any

from msgspec.json import encode

from apim_tools.model.operation import Node, types_of
from apim_tools.openapi.document import Document
from apim_tools.openapi.values import is_data, listed

_SHORT = 80
"""A string of at most this length is always shown."""
_LONGEST = 1_000
_HOLDERS = frozenset({"example", "examples", "x-example", "x-examples"})
_VALUE_KEYS = ("dataValue", "value", "serializedValue")
_EXAMPLE_KEYS = frozenset({*_VALUE_KEYS, "externalValue", "summary", "$ref"})
_SHAPES = frozenset({"properties", "items", "prefixItems", "anyOf", "enum"})


def example_in(document: Document, holder: dict[str, Any]) -> Any:
    """The first example of a parameter or a media type, or None."""
    if _HOLDERS.isdisjoint(holder):
        return None
    for key in ("example", "x-example"):
        if holder.get(key) is not None:
            return holder[key]
    given = holder.get("examples", holder.get("x-examples"))
    for one in given.values() if isinstance(given, dict) else listed(given):
        if not isinstance(one, dict) or _EXAMPLE_KEYS.isdisjoint(one):
            return one
        # A broken reference to an example has no bearing on the request, so it earns no warning.
        fields = document.follow(one, lambda _: None, fetch=False)
        for key in _VALUE_KEYS:
            if fields.get(key) is not None:
                return fields[key]
    return None


def _is_shapeless(node: Node) -> bool:
    """Whether the schema says nothing of what an object, an array or an untyped value holds."""
    return _SHAPES.isdisjoint(node) and {"object", "array", "null"}.issuperset(types_of(node))


def is_unexplained(node: Node) -> bool:
    return "description" not in node and "example" not in node and _SHAPES.isdisjoint(node)


def show_example(node: Node, example: Any) -> None:
    """Adds the example to the node, where it is short or where the model has little else to go by."""
    if isinstance(example, str) and 0 < len(example) <= _SHORT:
        node["example"] = example
    elif not _is_needed(node, example):
        return
    elif isinstance(example, dict | list):  # In prose, because some providers drop the keyword `examples`.
        if (sentence := f"Example: {_as_json(example)}") not in node.get("description", ""):
            node["description"] = f"{node.get('description', '')} {sentence}".lstrip()
    else:
        node["example"] = _cut(example, _LONGEST) if isinstance(example, str) else example


def _is_needed(node: Node, example: Any) -> bool:
    if "enum" in node or "properties" in node or ("description" in node and not _is_shapeless(node)):
        return False
    misfits = isinstance(example, dict) and types_of(node) == ["array"]
    return not (misfits or isinstance(example, bool) or example in (None, "", [], {})) and is_data(example)


def _as_json(example: Any) -> str:
    text = encode(example).decode()
    return text if len(text) <= _LONGEST else _cut(encode(_abridged(example)).decode(), _LONGEST)


def _abridged(value: Any) -> Any:
    """Keeps every name, since the names are what a model can't guess."""
    if isinstance(value, dict):
        return {name: _abridged(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_abridged(item) for item in value[:1]]
    return _cut(value, _SHORT // 2) if isinstance(value, str) else value


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
