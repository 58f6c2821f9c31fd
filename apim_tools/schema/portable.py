"""One node's own keywords, in the form that every provider accepts. What can't be shown is said in prose."""

import re
from functools import lru_cache
from typing import Any

from msgspec.json import encode

from apim_tools.model.operation import BOUNDS, COUNTS, Node
from apim_tools.schema.argument_names import letters
from apim_tools.schema.prose import plain

Schema = dict[str, Any]
_AS_THEY_ARE = frozenset({"type", "format", "default", "uniqueItems", *BOUNDS, *COUNTS})
_MOST_LISTED = 1_000
_NEED_CARE = frozenset({"enum", "pattern", "deprecated", "example", "keys", "dependentRequired"})
# Python warns of these in a character class, and may one day read them otherwise.
_SET_OPERATION = re.compile(r"\[[^\]]*?(?:\[|--|&&|~~|\|\|)")
_KEYWORDS_OF_TYPE = {
    "string": ("enum", "pattern", "minLength", "maxLength"),
    "integer": BOUNDS,
    "number": BOUNDS,
    "array": ("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "required", "additionalProperties", "minProperties", "maxProperties", "anyOf"),
}
_NOTES = frozenset({"anyOf", "description", "default", "examples", "format"})
NULL = {"type": "null"}


def own_keywords(node: Node) -> Schema:
    schema = {key: value for key, value in node.items() if key in _AS_THEY_ARE}
    description = plain(node["description"]) if "description" in node else ""
    if not _NEED_CARE.isdisjoint(node):
        notes = [note(node, schema) for key, note in _CARE.items() if key in node]
        description = " ".join(filter(None, ["Deprecated." * ("deprecated" in node), description, *notes]))
        if "example" in node and "enum" not in node and str(node["example"]) not in description:
            schema["examples"] = [node["example"]]
    if description:
        schema["description"] = description
    return schema


def titled(schema: Schema, node: Node, name: str) -> Schema:
    """A title stands in for a missing description, unless it only repeats the name."""
    if "description" in node or letters(node["title"]).lower() == letters(name).lower():
        return schema
    schema = with_description(schema, plain(node["title"]))
    _describe_first_branch(schema)
    return schema


def labelled(schema: Schema, node: Node) -> Schema:
    """A constant among alternatives is often explained by its title alone."""
    return titled(schema, node, str(node["enum"][0])) if "title" in node and "enum" in node else schema


def _enum(node: Node, schema: Schema) -> str:
    values = node["enum"]
    if node.get("type") != "string":  # A plain string's enum has no null, so its list is shared without a copy.
        values = [value for value in values if value is not None]
    if "words" in node:
        schema["enum"] = values
    elif len(values) == 1 and isinstance(values[0], str | int | float):
        schema["const"] = values[0]
    elif values:
        return f"Allowed values: {_listed(values, node.get('labels', {}))}."
    return ""


def _listed(values: list[Any], labels: dict[str, str]) -> str:
    texts = [encode(value).decode() for value in values[:_MOST_LISTED]]
    listed = ", ".join(f"{text} ({labels[text]})" if labels.get(text) else text for text in texts)
    return f"{listed} and {len(values) - len(texts)} more" if len(values) > len(texts) else listed


def _keys(node: Node, schema: Schema) -> str:
    rule = node["keys"]
    if "enum" in rule:
        return f"Allowed keys: {_listed(rule['enum'], {})}."
    return f"Keys match {rule['pattern']}" if rule else ""


def _pattern(node: Node, schema: Schema) -> str:
    if _python_compiles(node["pattern"]):
        schema["pattern"] = node["pattern"]
        return ""
    return f"Must match the pattern {node['pattern']}"


def _dependents(node: Node, schema: Schema) -> str:
    rules = node["dependentRequired"]
    return " ".join(f"With {name}, also give {', '.join(others)}." for name, others in rules.items() if others)


# Each function writes its keyword into the schema, or returns a sentence for the description instead.
_CARE = {"enum": _enum, "pattern": _pattern, "keys": _keys, "dependentRequired": _dependents}


@lru_cache(maxsize=4096)
def _python_compiles(pattern: str) -> bool:
    if _SET_OPERATION.search(pattern.replace("\\[", "")):
        return False
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError):
        return False
    return True


def tidy(schema: Schema) -> None:
    """Rewrites a list of types as `anyOf` and flattens nested unions, in place. Children are left alone.

    Gemini's adapter misreads both.
    """
    if type(schema.get("type")) is list:
        types = schema.pop("type")
        if "anyOf" not in schema or "properties" in schema:
            schema["anyOf"] = [_branch(schema, name) for name in types]
    if "anyOf" in schema:
        spliced = [inner for branch in schema["anyOf"] for inner in _spliced(branch)]
        schema["anyOf"] = [branch for branch in spliced if branch != NULL] + [NULL] * (NULL in spliced)
        _describe_first_branch(schema)


def _describe_first_branch(schema: Schema) -> None:
    """Vertex AI refuses a description beside `anyOf`. A union with null reaches it as a single type, so it can stay."""
    if schema.keys() >= {"anyOf", "description"} and "type" not in schema and NULL not in schema["anyOf"]:
        first, *others = schema["anyOf"]
        schema["anyOf"] = [with_description(first, schema.pop("description")), *others]


def growth(schema: Schema) -> int:
    """The most bytes that `tidy` adds."""
    types = schema.get("type")
    return len('{"type":}') * len(types) + 1 if type(types) is list else 0


def _branch(schema: Schema, name: str) -> Schema:
    """Moves the keywords that concern one type into a branch of their own."""
    keys = () if name == "null" else ("format", "const", *_KEYWORDS_OF_TYPE.get(name, ()))
    branch = {"type": name, **{key: schema.pop(key) for key in keys if key in schema}}
    if "anyOf" in branch:
        branch["anyOf"] = [inner for inner in branch["anyOf"] if inner != NULL] or [{}]
    return branch


def _spliced(branch: Schema) -> list[Schema]:
    if "anyOf" not in branch or not branch.keys() <= _NOTES:
        return [branch]
    first, *others = branch["anyOf"]
    return [with_description(first, branch.get("description", "")), *others]


def description_of(schema: Schema) -> str:
    """A union may keep its description in its first branch."""
    return str(schema.get("description") or schema.get("anyOf", [schema])[0].get("description", ""))


def with_description(schema: Schema, text: str) -> Schema:
    """A copy whose description begins with the text."""
    return {**schema, "description": f"{text} {schema.get('description', '')}".rstrip()} if text else schema
