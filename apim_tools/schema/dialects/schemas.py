"""Writes a shape as one dialect's JSON Schema. What the dialect has no keyword for is said in prose."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.json import encode

from apim_tools.schema.dialects.shapes import Form, Shape
from apim_tools.schema.portable import NULL, Schema, with_description

_PROSE = {
    "const": "Always {}.",
    "enum": "Allowed values: {}.",
    "format": "Format: {}.",
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "More than {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
    "minProperties": "At least {} properties.",
    "maxProperties": "At most {} properties.",
    "uniqueItems": "No item may repeat.",
    "default": "Default: {}.",
    "examples": "Example: {}.",
    "pattern": "Must match the pattern {}",
}
_TEXTS = {"object": "An object", "array": "An array", None: "Any value"}
_STRUCTURE = ("properties", "required", "additionalProperties", "prefixItems", "items")
# OpenAI's limits for one strict schema.
_LONGEST_ENUM = 250
_REFUSED_IN_ENUM = frozenset('"\n\r')
_MOST_ENUM_VALUES = 1_000
_MOST_PROPERTIES = 5_000
_MOST_NAME_CHARS = 120_000


@dataclass(frozen=True)
class Writer:
    strict: bool
    """Whether each object is closed and requires all its members. Otherwise `anyOf` stands alone, for Gemini."""
    formats: frozenset[str]
    """The formats of a string that the provider takes."""

    def form(self, form: Form) -> Schema:
        if form.is_text:
            return {"type": "string", "description": _prose(form.schema, {}, _about_text(form))}
        schema: Schema = {"type": form.type, **self._keywords(form)}
        if description := _prose(form.schema, schema):
            schema["description"] = description
        if form.items:
            schema["items"] = self.shape(form.items)
        return schema | self._members(form) if form.type == "object" else schema

    def shape(self, shape: Shape, *, optional: bool = False) -> Schema:
        branches = list({encode(branch): branch for branch in map(self.form, shape.forms)}.values())
        if shape.nullable or (optional and self.strict):
            branches.append(NULL)
        description = _prose(shape.annotations, {})
        if len(branches) == 1:
            return with_description(branches[0], description)
        if not self.strict:
            return {"anyOf": [with_description(branches[0], description), *branches[1:]]}
        if branches[1:] == [NULL] and branches[0].keys() <= {"type", "description", "format"}:
            # A list of types is shorter, which lets an operation with 200 arguments keep within its budget.
            return with_description({**branches[0], "type": [branches[0]["type"], "null"]}, description)
        if len(shape.forms) == 1:
            description = f"{description} {branches[0].pop('description', '')}".strip()
        return with_description({"anyOf": branches}, description)

    def accepts(self, schema: Schema) -> bool:
        """Whether the provider's limits hold, which only a large `max_schema_bytes` or long enums can pass."""
        parts = list(parts_of(schema)) if self.strict else []
        names = [name for part in parts for name in part.get("properties", ())]
        values = [value for part in parts for value in part.get("enum", ())]
        chars = sum(map(len, names + values))
        return len(names) <= _MOST_PROPERTIES and len(values) <= _MOST_ENUM_VALUES and chars <= _MOST_NAME_CHARS

    def _keywords(self, form: Form) -> Schema:
        source = form.schema
        kept = dict[str, Any]()
        if form.type == "string" and source.get("format") in self.formats:
            kept["format"] = source["format"]
        if "enum" in source and (not self.strict or _fits_strict_mode(source["enum"])):
            kept["enum"] = source["enum"]
        if "const" in source and self.strict and _fits_strict_mode([source["const"]]):
            kept["const"] = source["const"]
        return kept

    def _members(self, form: Form) -> Schema:
        properties = {name: self.shape(each, optional=not form.requires(name)) for name, each in form.members.items()}
        if self.strict:
            return {"properties": properties, "required": list(properties), "additionalProperties": False}
        required = list(filter(form.requires, properties))
        return {"properties": properties, "required": required} if required else {"properties": properties}


WRITERS = {
    # The formats are those that both OpenAI and Anthropic list.
    "strict": Writer(
        True, frozenset({"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"})
    ),
    # LangChain's converter drops `format` and every bound, so only prose reaches Gemini.
    "gemini": Writer(False, frozenset()),
}


def _fits_strict_mode(values: list[Any]) -> bool:
    """OpenAI refuses a long enum, and a value that holds a quotation mark or a line break."""
    return len(values) <= _LONGEST_ENUM and all(_REFUSED_IN_ENUM.isdisjoint(str(value)) for value in values)


def _prose(source: Schema, kept: Schema, last: str = "") -> str:
    """The description, and a sentence for each keyword that was not kept."""
    notes = [
        sentence.format(_shown(key, source[key]))
        for key, sentence in _PROSE.items()
        if key in source and key not in kept and _says_something(key, source[key])
    ]
    description = source.get("description", "")
    if description[-1:].isalnum() and (notes or last):
        description += "."
    return " ".join(filter(None, [description, last, *notes]))


def _says_something(key: str, value: Any) -> bool:
    if key == "format":
        return value not in ("int32", "int64", "float", "double")
    return value is not None and not (key in ("minLength", "minItems", "minProperties") and value == 0)


def _shown(key: str, value: Any) -> str:
    if key in ("format", "pattern"):
        return str(value)
    text = encode(value).decode()
    return text[1:-1] if key in ("enum", "examples") else text


def _about_text(form: Form) -> str:
    structure = {key: form.schema[key] for key in _STRUCTURE if form.schema.get(key)}
    if structure:
        return f"{_TEXTS[form.type]}, as JSON text, with the schema {encode(structure).decode()}."
    if form.type is None and not form.in_json:
        return "Plain text, or an object or array as JSON text."
    return f"{_TEXTS[form.type]}, as JSON text."


def parts_of(schema: Schema) -> Iterator[Schema]:
    """A dialect's schema, and each schema within it."""
    yield schema
    for part in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")):
        yield from parts_of(part) if part else ()
