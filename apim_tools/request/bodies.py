"""Writes a request's body in its media type."""

from typing import Any

from msgspec.structs import replace

from apim_tools.http.upload import Upload
from apim_tools.model.numbers import encode
from apim_tools.model.operation import ANYTHING, Body, SchemaTable, Style
from apim_tools.openapi import media
from apim_tools.request.arguments.problems import Unsendable
from apim_tools.request.files import read_file
from apim_tools.request.multipart import has_file_members, multipart
from apim_tools.request.styles import Pair, as_text, pairs, query_string
from apim_tools.request.xml import xml_document, xml_if_declared

Written = tuple[str, bytes | Upload]
"""The content type and the content."""


def body_for(body: Body, value: Any) -> Body:
    """The body in its multipart form, if it has one and the value holds a file."""
    if body.with_files is None or not isinstance(value, dict):
        return body
    given = [value.get(name) for name in body.with_files.files]
    if not any(has_file_members(item) for one in given for item in (one if isinstance(one, list) else [one])):
        return body
    return replace(body, media_type=body.with_files.media_type, kind="multipart", styles=body.with_files.styles)


def write_body(table: SchemaTable, body: Body, value: Any) -> Written:
    body = body_for(body, value)
    match body.kind:
        case "json":
            return body.media_type, encode(value)
        case "lines" if not isinstance(value, str):
            return body.media_type, _lines(body, value if isinstance(value, list) else [value])
        case "form" if isinstance(value, dict):
            return body.media_type, _form(table, body, value)
        case "multipart":
            return multipart(table, body, value)
        case "xml":
            written = isinstance(value, str) and value.lstrip().startswith("<")
            return body.media_type, value.encode() if written else xml_document(
                table, table[body.schema], body.name, value, ("body",)
            )
        case "binary":
            file = read_file(value, ("body",))
            return file.media_type(body.file_types or body.media_type), file.body
        case _:  # Text, and lines or a form that the caller has already written out.
            return _text(body, value)


def _form(table: SchemaTable, body: Body, value: dict[str, Any]) -> bytes:
    declared = table[body.schema].get("properties", {})
    written = {
        name: xml_if_declared(table, table[declared.get(name, ANYTHING)], name, value[name], style, ("body", name))
        for name, style in body.styles.items()
        if name in value
    }
    return query_string(form_pairs(value | written, body.styles)).encode()


def form_pairs(value: dict[str, Any], styles: dict[str, Style]) -> list[Pair]:
    return [pair for name, item in value.items() for pair in pairs(name, item, styles.get(name) or _style_of(item))]


def _style_of(value: Any) -> Style:
    """With no encoding given, an object in a form is JSON, and an array repeats its name."""
    return Style(media_type=media.JSON if isinstance(value, dict) else None)


def _lines(body: Body, items: list[Any]) -> bytes:
    lead = b"\x1e" if "json-seq" in body.media_type else b""
    return b"".join(lead + encode(item) + b"\n" for item in items)


def _text(body: Body, value: Any) -> Written:
    text = as_text(value)
    charset = body.media_type.lower().partition("charset=")[2].partition(";")[0].strip(' "')
    if not charset and not text.isascii() and body.media_type.startswith("text/"):
        return f"{body.media_type}; charset=utf-8", text.encode()
    try:
        return body.media_type, text.encode(charset or "utf-8")
    except (UnicodeError, LookupError):
        raise Unsendable(("body",), f"holds a character that {charset} cannot carry") from None
