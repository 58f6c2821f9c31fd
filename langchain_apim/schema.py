"""A function's schema as LangChain's converters can take it."""

from typing import Any

from apim_tools.model.definition import Definition
from langchain_apim.gemini import for_converter

_KEY = "$ref"


def args_schema(definition: Definition) -> dict[str, Any]:
    schema = definition.json_schema
    if definition.dialect == "gemini":
        return for_converter(schema)
    if b'"$ref"' in definition.schema:  # The converters read every key "$ref" as a reference.
        _hide_key(schema)
    return schema


def _hide_key(schema: dict[str, Any]) -> None:
    """Moves a property of that name into the description, and drops examples that have it. It is still sent."""
    hidden = schema.get("properties", {}).pop(_KEY, None)
    if hidden is not None:
        _mention(schema, hidden)
    for part in _parts(schema):
        if isinstance(part, dict):
            _hide_key(part)
    for keyword in [keyword for keyword, value in schema.items() if _has_key(value)]:
        del schema[keyword]


def _parts(schema: dict[str, Any]) -> list[Any]:
    named = [*schema.get("properties", {}).values(), *schema.get("patternProperties", {}).values()]
    listed = [*schema.get("anyOf", ()), *schema.get("prefixItems", ())]
    return [*named, *listed, schema.get("items"), schema.get("additionalProperties")]


def _mention(schema: dict[str, Any], hidden: dict[str, Any]) -> None:
    required = _KEY in schema.get("required", ())
    if required:
        schema["required"].remove(_KEY)
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    kind = f" ({hidden['type']})" if isinstance(hidden.get("type"), str) else ""
    note = f'It also {"needs" if required else "takes"} the property "{_KEY}"{kind}.'
    schema["description"] = " ".join(filter(None, [schema.get("description"), note, hidden.get("description")]))


def _has_key(value: Any) -> bool:
    if isinstance(value, dict):
        return _KEY in value or any(map(_has_key, value.values()))
    return isinstance(value, list) and any(map(_has_key, value))
