"""From a body to an entry, and from an entry back to data, text or bytes."""

import json
from contextlib import suppress
from typing import Any

from apim_tools.model.content import Content
from apim_tools.reply.decoding import compact, decode
from apim_tools.reply.paging.items import at, items_of
from apim_tools.storage.entry import About, Entry


def text_content(text: str) -> Content:
    return Content("text", "text/plain", text, text)


def json_content(data: Any) -> Content:
    return Content("json", "application/json", data, compact(data))


def items_in(data: Any, about: About) -> list[Any] | None:
    """A reply's list is where paging found it. That of any other JSON is found here."""
    if about.items is not None:
        items: list[Any] = at(data, about.items)
        return items
    return items_of(data) if about.room is None or isinstance(data, list) else None


def content_of(entry: Entry) -> Content:
    """`data` is the parsed JSON, the text or the bytes. Raises `HandleError` if the entry has just been evicted."""
    about = entry.about
    body = entry.read()
    if about.kind == "binary":
        return Content("binary", about.media_type, body)
    if about.rewritten:
        return decode(body, "application/json") if about.kind == "json" else text_content(body.decode())
    content = decode(body, about.media_type + (f"; charset={about.charset}" if about.charset else ""))
    if content.kind == "empty":
        return text_content(body.decode())
    return content._replace(data=content.text) if content.kind == "text" else content


def text_of(entry: Entry) -> str | None:
    """The text as it was written, even if it is JSON. None for binary data."""
    if entry.about.kind == "binary" or (content := content_of(entry)).kind == "binary":
        return None
    if content.kind == "json":
        with suppress(ValueError, LookupError):
            body = entry.read()
            return body.decode(entry.about.charset or json.detect_encoding(body)).removeprefix("\ufeff")
    return content.text
