"""A schema of the Gemini dialect, arranged so that langchain-google-genai's converter leaves its meaning alone.

The converter rewrites each property: an object requires all its members, an array loses a union of items, and a
nullable union loses all but one branch. It copies the branches of an `anyOf` as they are. So such a property becomes
a union, even of one branch, and null becomes Gemini's own `nullable`.
"""

from msgspec.json import encode

from apim_tools.schema.portable import NULL, Schema


def for_converter(root: Schema) -> Schema:
    return {**root, "properties": {name: _argument(name, each) for name, each in root["properties"].items()}}


def _argument(name: str, schema: Schema) -> Schema:
    """At the top, the converter reads one nullable type rightly, and takes a member with a `default` for optional."""
    first, *others = schema.get("anyOf", [schema])
    if others not in ([], [NULL]) or first == NULL or _holds_union(first):
        return _property(name, schema)
    first = _described(name, _value(first))
    for optional in _optional(first):
        first["properties"][optional]["default"] = None
    return {"anyOf": [first, NULL]} if others else first


def _property(name: str, schema: Schema) -> Schema:
    value = _value(schema)
    if not (_holds_union(schema) or _optional(schema)):
        return _described(name, value)
    branches = value.get("anyOf", [value])
    if name != "title":
        return {"anyOf": branches}
    # The converter would put a description beside this union. The checker parses an object's or array's JSON text.
    text = {"type": "string", "description": f"JSON text, with the schema {encode(schema).decode()}."}
    string = _described(name, next((branch for branch in branches if branch["type"] == "string"), text))
    return {"anyOf": [string, NULL]} if "nullable" in string else string


def _value(schema: Schema) -> Schema:
    if "anyOf" in schema:
        nullable = {"nullable": True} if NULL in schema["anyOf"] else {}
        branches = [_value(branch) | nullable for branch in schema["anyOf"] if branch != NULL]
        return branches[0] if len(branches) == 1 else {"anyOf": branches}
    if "items" in schema:
        return {**schema, "items": _value(schema["items"])}
    if "properties" in schema:
        return {**schema, "properties": {name: _property(name, each) for name, each in schema["properties"].items()}}
    return dict(schema)


def _holds_union(schema: Schema) -> bool:
    return "anyOf" in schema or ("items" in schema and _holds_union(schema["items"]))


def _optional(schema: Schema) -> list[str]:
    return [name for name in schema.get("properties", ()) if name not in schema.get("required", ())]


def _described(name: str, schema: Schema) -> Schema:
    """The converter describes a bare property named "title" with a dump of its own data."""
    return {"description": "Title.", **schema} if name == "title" else schema
