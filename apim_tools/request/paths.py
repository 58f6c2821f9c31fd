"""Fills in a path's template, and the query that is written with it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from apim_tools.model.operation import Operation, Parameter, Style, value_key
from apim_tools.openapi.paths import TEMPLATE
from apim_tools.request.arguments.problems import Unsendable
from apim_tools.request.styles import escaped, escaped_except, expanded, has_dot_segment, verbatim

_RESERVED = "/:@!$&'()*+,;="
_IN_QUERY = re.compile(r"%7B((?:(?!%7[BD])[^&])+)%7D")
_ENCODED = re.compile(r"(?=.*%)(?:[\w.~:@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})++", re.A)


class PathWriter:
    def __init__(self, operation: Operation) -> None:
        self._parameters = {p.name: p for p in operation.parameters if p.location == "path"}
        self._wildcards = operation.wildcards
        # Even items are literal text, and odd items are the names of parameters.
        pieces = TEMPLATE.split(operation.path)
        self._pieces = [piece if i % 2 else quote(piece, safe=_RESERVED + "%") for i, piece in enumerate(pieces)]
        self._slots = [(i, self._parameters[pieces[i]], _is_quoted(pieces, i)) for i in range(1, len(pieces), 2)]
        # Beside a matrix parameter, a semicolon would let one value set another.
        has_matrix = any(parameter.style.name == "matrix" for parameter in self._parameters.values())
        self._reserved = _RESERVED.replace(";", "") if has_matrix else _RESERVED

    def write(self, values: Mapping[str, Any]) -> str:
        """Raises `Unsendable`."""
        pieces = self._pieces.copy()
        key = ""
        twice = False
        for position, parameter, quoted in self._slots:
            key = value_key("path", parameter.name)
            twice = twice or parameter.style.twice
            pieces[position] = self._text(parameter, values[key], quoted)
        path = "".join(pieces)
        read = unquote(unquote(path)) if twice else unquote(path)
        if key and has_dot_segment(read):  # Two harmless values may join into "..".
            raise Unsendable((key,), 'must not make a "." or ".." segment')
        return path

    def _text(self, parameter: Parameter, value: Any, quoted: bool) -> str:
        style = parameter.style
        spans = parameter.name in self._wildcards

        def escape(text: str) -> str:
            if style.twice:
                return _escaped_twice(text, quoted)
            text = _doubled(text) if quoted else text
            if style.allow_reserved and not quoted:
                return escaped_except(self._reserved, text)
            return quote(text, safe="/" if spans else "")

        text = expanded(parameter.name, value, style, escape)
        return text.lstrip("/") if spans else text


def filled_query(query: str, values: Mapping[str, Any]) -> str:
    """A constant query, which is encoded already, with the parameters in its values filled in."""

    def fill(found: re.Match[str]) -> str:
        name, (_, is_value, before) = unquote(found[1]), query[: found.start()].rpartition("&")[2].partition("=")
        keys = [key for key in (value_key("query", name), value_key("path", name)) if key in values]
        if not (keys and is_value):
            return found[0]
        text = expanded(name, values[keys[0]], Style("simple", False), verbatim)
        return escaped(_doubled(text) if before.count("%27") % 2 else text)

    return _IN_QUERY.sub(fill, query)


def _is_quoted(pieces: list[str], position: int) -> bool:
    """Whether the parameter stands inside one of OData's string literals, as in `/Shops('{name}')`."""
    before = "".join(pieces[:position:2])
    after = "".join(pieces[position + 1 :: 2])
    return before.rpartition("(")[2].count("'") % 2 == 1 and "'" in after


def _doubled(text: str) -> str:
    """A literal holds an apostrophe as two. A text that has them only in pairs is written that way already."""
    return text.replace("'", "''") if "'" in text.replace("''", "") else text


def _escaped_twice(text: str, quoted: bool) -> str:
    """A value that comes encoded once is encoded only once more."""
    if not _ENCODED.fullmatch(text):
        return escaped(escaped(_doubled(text) if quoted else text))
    plain = unquote(text)
    return escaped(escaped(_doubled(plain)) if quoted and _doubled(plain) != plain else text)
