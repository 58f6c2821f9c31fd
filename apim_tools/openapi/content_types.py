"""A `Content-Type` parameter that offers more media types than the body lists, such as CSV beside JSON.

OpenAPI says to ignore such a parameter, but some descriptions, such as Meilisearch's, name these types nowhere else.
"""

from msgspec.structs import replace

from apim_tools.model.operation import CONTENT_TYPE, Body, Parameter, SchemaTable, Style, add, types_of
from apim_tools.openapi import media
from apim_tools.openapi.parameters import Fields
from apim_tools.openapi.schemas.reader import SchemaReader
from apim_tools.openapi.values import keyword, text


def offered_types(schemas: SchemaReader, parameters: list[Fields]) -> list[str]:
    """The media types that the operation's `Content-Type` parameter lists, if it has one."""
    for fields in reversed(parameters):
        if fields.get("in") == "header" and keyword(fields.get("name")) == "content-type":
            node = schemas.table[schemas.read(fields.get("schema", fields))]
            names = map(text, node.get("enum", ()))
            return [name for name in names if media.is_sendable(name) and "*" not in name]
    return []


def with_offered_types(table: SchemaTable, body: Body, offered: list[str], preferred: str | None) -> Body:
    """The body, able to take text in each of the offered types. If one of them is preferred, it takes only that."""
    if body.kind == "binary":
        return replace(body, file_types=",".join([body.file_types or body.media_type, *offered]))
    others = [name for name in offered if media.essence(name) != media.essence(body.media_type)]
    texts = [name for name in others if media.kind_of(name) in ("text", "lines", "xml")]
    for name in texts:
        if media.essence(name) == media.essence(preferred or ""):
            schema = add(table, {"type": "string", "description": f"The content, as {name} text."})
            return Body(name, media.kind_of(name), body.required, schema)
    node = table[body.schema]
    # The named properties of a body are arguments of their own, which leaves no argument to hold the text.
    if not texts or node.get("properties") or body.kind not in ("json", "lines", "text"):
        return body
    return replace(body, schema=_or_text(table, body.schema), text_types=tuple(texts))


def content_type_parameter(table: SchemaTable, body: Body) -> Parameter:
    """The argument with which a call chooses among the body's `text_types`."""
    about = f"The body's format, {body.media_type} by default. For any other, give the body as a string."
    schema = add(table, {"type": "string", "enum": [body.media_type, *body.text_types], "description": about})
    return Parameter(CONTENT_TYPE, "header", False, Style("simple", False), schema, named_last=True)


def _or_text(table: SchemaTable, index: int) -> int:
    node = table[index]
    takes_anything = not types_of(node) and "anyOf" not in node
    if takes_anything or "string" in types_of(node):
        return index
    return add(table, {"anyOf": [index, add(table, {"type": "string"})]})
