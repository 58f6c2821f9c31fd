"""How a value becomes text in a path, a query, a header, a cookie or a form, and which values are unsafe there."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import quote

from apim_tools.model.numbers import encode, number_text
from apim_tools.model.operation import Parameter, Style
from apim_tools.openapi import media

Escape = Callable[[str], str]
Pair = tuple[str, str]
# The reserved characters that a query's value can hold and still be that one value.
_RESERVED = ":/?@!$'()*,[]"
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
# A gateway may decode an escaped slash or backslash before it resolves dots, and Java servers drop what follows ";".
_DOT_SEGMENT = re.compile(r"(?:^|[/\\])\.\.?(?:[/\\;]|$)")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float | Decimal):
        return number_text(value)
    return "" if value is None else encode(value).decode()


def as_content(value: Any, media_type: str) -> str:
    return encode(value).decode() if media.kind_of(media_type) == "json" else as_text(value)


def escaped(text: str) -> str:
    return quote(text, safe="")


def escaped_except(reserved: str, text: str) -> str:
    """Lets these reserved characters pass, and whatever is percent-encoded already."""
    return quote(_LONE_PERCENT.sub("%25", text), safe=reserved + "%")


def verbatim(text: str) -> str:
    return text


def _joined(value: Any, delimiters: str, escape: Escape) -> str:
    """An array's items, or an object's names and values in turn, between delimiters."""
    if isinstance(value, dict):
        value = [part for name, item in value.items() if item is not None for part in (name, as_text(item))]
    if not isinstance(value, list):
        return escape(as_text(value))
    delimiter = "," if delimiters[0] == "," else escape(delimiters[0])
    nested = delimiters[1:]
    return delimiter.join(
        _joined(i, nested, escape) if nested and isinstance(i, list) else escape(as_text(i)) for i in value
    )


def pairs(name: str, value: Any, style: Style, escape: Escape = escaped) -> list[Pair]:
    """A value's pairs for a query, a form or a cookie. The values are escaped, and the names are not."""
    if style.allow_reserved and escape is escaped:
        escape = partial(escaped_except, _RESERVED)
    if value is None:
        return []
    if style.media_type:
        return [(name, escape(as_content(value, style.media_type)))]
    if not isinstance(value, dict | list):
        return [(name, escape(as_text(value)))]
    if style.name == "deepObject":
        return [(key, escape(text)) for key, text in _bracketed(name, value)]
    if not style.explode:
        return [(name, _joined(value, style.delimiters, escape))] if value else []
    named = value.items() if isinstance(value, dict) else [(name, value)]
    return [(key, _item(item, style, escape)) for key, given in named for item in _items(given)]


def _items(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _item(value: Any, style: Style, escape: Escape) -> str:
    nested = isinstance(value, list) and style.delimiters[1:]
    return _joined(value, nested, escape) if nested else escape(as_text(value))


def _bracketed(name: str, value: Any) -> Iterator[Pair]:
    """OpenAPI defines one level; deeper ones follow Rails, PHP and Stripe."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _bracketed(f"{name}[{key}]", item)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _bracketed(
                f"{name}[{position}]" if isinstance(item, dict | list) else f"{name.removesuffix('[]')}[]", item
            )
    elif value is not None:
        yield name, as_text(value)


def query_string(found: list[Pair]) -> str:
    return "&".join(f"{quote(name, safe='$')}={value}" for name, value in found)


def expanded(name: str, value: Any, style: Style, escape: Escape) -> str:
    """A value's text for a path or a header, in the simple, label or matrix style."""
    if style.media_type:
        return escape(as_content(value, style.media_type))
    if style.name == "matrix":
        found = pairs(name, value, Style(explode=style.explode), escape)
        return "".join(f";{escape(key)}={text}" if text else f";{escape(key)}" for key, text in found)
    lead = "." if style.name == "label" else ""
    if style.explode and isinstance(value, dict):
        parts = [f"{escape(key)}={escape(as_text(item))}" for key, item in value.items() if item is not None]
    elif style.explode and isinstance(value, list):
        parts = [escape(as_text(item)) for item in value]
    else:
        parts = [_joined(value, style.delimiters, escape)]
    return lead + (lead or ",").join(parts)


def unsafe(parameter: Parameter, value: Any) -> str | None:
    """Why the value can't be sent, if it would change where the request goes or break out of a header."""
    if parameter.location == "path":
        if value is None:
            return "is required"
        text = value if isinstance(value, str) else _joined(value, ",", verbatim)
        if not text.strip("/\\"):
            return "must not be empty"
        return 'must not have a "." or ".." segment' if has_dot_segment(text) else None
    if value is None:
        return None
    if parameter.location == "header":
        texts = [expanded(parameter.name, value, parameter.style, verbatim)]
    elif parameter.style.name == "cookie":
        texts = [text for _, text in pairs(parameter.name, value, parameter.style, verbatim)]
    else:
        return None
    if any(map(_CONTROL.search, texts)):
        return "must not hold a line break or another control character"
    return "must not hold a semicolon" if parameter.location == "cookie" and ";" in "".join(texts) else None


def has_dot_segment(path: str) -> bool:
    return "." in path and _DOT_SEGMENT.search(path) is not None
