"""Multipart bodies. Written here because httpx makes them only with a file, and only as `form-data`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from apim_tools.http.upload import Upload, joined
from apim_tools.model.operation import ANYTHING, OTHER_PARTS, Body, Node, SchemaTable, Style, types_of
from apim_tools.openapi import media
from apim_tools.openapi.uploads import FILE_MEMBERS
from apim_tools.request.files import looks_like_file, read_file
from apim_tools.request.styles import as_content, as_text, pairs, verbatim
from apim_tools.request.xml import xml_if_declared
from apim_tools.schema.inlining import branches, members_of

Path = tuple[Any, ...]
_ESCAPES = {ord('"'): "%22", ord("\\"): "\\\\", **{code: f"%{code:02X}" for code in range(32)}}
_PLAIN = Style("part", False)


class _Part(NamedTuple):
    name: str | None
    content: bytes | Upload
    media_type: str | None = None
    filename: str | None = None
    headers: tuple[tuple[str, str], ...] = ()


def multipart(table: SchemaTable, body: Body, value: Any) -> tuple[str, bytes | Upload]:
    """The content type, with its boundary, and the content."""
    node = table[body.schema]
    by_position = isinstance(value, list) and (OTHER_PARTS in body.styles or "prefixItems" in node)
    value = value if by_position or isinstance(value, dict) else {body.name: value}
    return _Writer(table, os.urandom(16).hex(), body.name).write(body.media_type, node, body.styles, value, ("body",))


def has_file_members(value: Any) -> bool:
    if not isinstance(value, dict) or not value.keys() <= FILE_MEMBERS.keys():
        return False
    return any(isinstance(value.get(key), str) for key in ("content", "base64"))


class _Writer:
    def __init__(self, table: SchemaTable, boundary: str, name: str) -> None:
        self._table = table
        self._boundary = boundary
        self._name = name

    def write(
        self, media_type: str, node: Node, styles: Mapping[str, Style], value: Any, path: Path
    ) -> tuple[str, bytes | Upload]:
        if isinstance(value, dict):
            parts = self._by_name(node, styles, value, path)
            media_type = media.essence(media_type)
        else:
            parts = self._by_position(node, styles, value, path, named=media.essence(media_type) == media.MULTIPART)
        line = f"--{self._boundary}"
        pieces = [p for part in parts for p in (f"{line}\r\n{_head(part)}\r\n".encode(), part.content, b"\r\n")]
        return f"{media_type}; boundary={self._boundary}", joined([*pieces, f"{line}--\r\n".encode()])

    def _by_name(self, node: Node, styles: Mapping[str, Style], value: dict[str, Any], path: Path) -> Iterator[_Part]:
        declared = members_of(self._table, node)
        for name, given in value.items():
            style = styles.get(name, _PLAIN)
            schemas = self._with_alternatives(declared.get(name, [node.get("additionalProperties", ANYTHING)]))
            schemas += self._with_alternatives(one["items"] for one in schemas if "items" in one)
            files = any("file" in one for one in schemas)
            if style.name != "part" and not files:
                found = pairs(name, given, style, verbatim)
                yield from (_Part(key, text.encode(), headers=style.headers) for key, text in found)
                continue
            is_json = style.media_type and media.kind_of(style.media_type) == "json" and not files
            items = (
                given if isinstance(given, list) and not (is_json or OTHER_PARTS in dict(style.members)) else [given]
            )
            yield from (self._part(name, item, style, schemas, (*path, name)) for item in items if item is not None)

    def _by_position(
        self, node: Node, styles: Mapping[str, Style], items: list[Any], path: Path, *, named: bool
    ) -> Iterator[_Part]:
        """Only `form-data` needs a name for each part."""
        first = node.get("prefixItems", [])
        other = styles.get(OTHER_PARTS, _PLAIN)
        for position, item in enumerate(items):
            schemas = self._with_alternatives(
                [first[position] if position < len(first) else node.get("items", ANYTHING)]
            )
            part = self._part(self._name, item, styles.get(str(position), other), schemas, (*path, position))
            yield part if named else part._replace(name=None)

    def _with_alternatives(self, indices: Iterable[int]) -> list[Node]:
        nodes = [self._table[index] for index in indices]
        return nodes + [self._table[index] for node in nodes for index in branches(self._table, node)]

    def _part(self, name: str, value: Any, style: Style, schemas: list[Node], path: Path) -> _Part:
        if _is_file(value, schemas):
            file = read_file(value, path)
            # A file's bytes are sent as they are, so no header may say that they are encoded.
            headers = tuple(
                pair
                for pair in style.headers
                if pair[0].lower() != "content-transfer-encoding" or pair[1].lower() == "binary"
            )
            return _Part(name, file.body, file.media_type(style.media_type), file.name or name, headers)
        kind = "array" if isinstance(value, list) else "object"
        node = next((one for one in schemas if kind in types_of(one) and "file" not in one), {})
        if style.media_type and style.members and isinstance(value, dict | list):
            inner = _Writer(self._table, f"in-{self._boundary}", name)
            inner_type, content = inner.write(style.media_type, node, dict(style.members), value, path)
            return _Part(name, content, inner_type, headers=style.headers)
        return _field(name, xml_if_declared(self._table, node, name, value, style, path), style)


def _is_file(value: Any, schemas: list[Node]) -> bool:
    if not any("file" in node for node in schemas):
        return looks_like_file(value) and not any("properties" in node for node in schemas)
    others = [types_of(node) for node in schemas if "file" not in node and "anyOf" not in node]
    takes_objects = any(not types or "object" in types for types in others)
    return has_file_members(value) if takes_objects else isinstance(value, dict)


def _field(name: str, value: Any, style: Style) -> _Part:
    first = (style.media_type or "").partition(",")[0].strip()
    media_type = first if first and "*" not in first else media.JSON if isinstance(value, dict | list) else None
    text = as_content(value, media_type) if media_type else as_text(value)
    return _Part(name, text.encode(), media_type, headers=style.headers)


def _head(part: _Part) -> str:
    headers = {}
    if part.name is not None and not any(name.lower() == "content-disposition" for name, _ in part.headers):
        filename = f'; filename="{part.filename.translate(_ESCAPES)}"' if part.filename else ""
        headers["Content-Disposition"] = f'form-data; name="{part.name.translate(_ESCAPES)}"{filename}'
    if part.media_type:
        headers["Content-Type"] = part.media_type
    return "".join(f"{name}: {value}\r\n" for name, value in (*headers.items(), *part.headers))
