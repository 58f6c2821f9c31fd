"""Files in a body's schema, and how each part of a multipart body is written."""

from typing import Any

from msgspec.structs import replace

from apim_tools.model.operation import ANYTHING, OTHER_PARTS, Node, SchemaTable, Style, add, types_of
from apim_tools.openapi import media
from apim_tools.openapi.document import Document, Warn
from apim_tools.openapi.parameters import HEADER_NAME, Fields, encodings
from apim_tools.openapi.schemas.reader import SchemaReader
from apim_tools.openapi.values import listed, mapping, text

FILE_MEMBERS = {"content": "The file as text.", "base64": "The file in base64, in place of content.", "filename": ""}
_NOTES = frozenset({"description", "title", "example", "sample", "deprecated", "nullable"})


def is_binary(node: Node) -> bool:
    if types_of(node) not in ([], ["string"], ["string", "null"]) or "contentEncoding" in node:
        return False
    content = node.get("contentMediaType")
    return node.get("format") in ("binary", "file") or bool(content and media.kind_of(content) == "binary")


class FileSchemas:
    def __init__(self, schemas: SchemaReader) -> None:
        self._schemas = schemas
        self._table = schemas.table

    def file(self, node: Node) -> int:
        members = {name: {"type": "string"} | ({"description": d} if d else {}) for name, d in FILE_MEMBERS.items()}
        return add(
            self._table,
            {
                "type": "object",
                "file": True,
                "description": node.get("description", "A file."),
                "properties": {name: add(self._table, member) for name, member in members.items()},
                "additionalProperties": self._schemas.read(False),
            },
        )

    def in_parts(self, index: int, styles: dict[str, Style], depth: int = 0) -> int:
        """A multipart body's schema, with a file wherever a part is binary."""
        node = dict(self._table[index])
        if is_binary(node):
            return add(self._table, {"type": "object", "properties": {"file": self.file({})}, "required": ["file"]})
        if "properties" in node:
            node["properties"] = {
                name: self._part(child, styles.get(name)) for name, child in node["properties"].items()
            }
        if "additionalProperties" in node:
            node["additionalProperties"] = self._part(node["additionalProperties"], None)
        if "prefixItems" in node or OTHER_PARTS in styles:
            node |= self._by_position(node, styles)
        if "anyOf" in node and depth < 2:
            node["anyOf"] = [self.in_parts(branch, styles, depth + 1) for branch in node["anyOf"]]
        return add(self._table, node)

    def _by_position(self, node: Node, styles: dict[str, Style]) -> Node:
        first = node.get("prefixItems", [])
        rest = node.get("items", ANYTHING)
        other = styles.get(OTHER_PARTS)
        first = first + [rest] * (sum(map(str.isdecimal, styles)) - len(first))
        parts = [self._part(child, styles.get(str(position), other)) for position, child in enumerate(first)]
        return {"type": "array", "items": self._part(rest, other)} | ({"prefixItems": parts} if parts else {})

    def _part(self, index: int, style: Style | None, depth: int = 0) -> int:
        node = self._table[index]
        kind = media.kind_of(style.media_type) if style and style.media_type else None
        is_string = types_of(node) in ([], ["string"]) and not {"anyOf", "format"} & node.keys()
        if is_binary(node) or (kind == "binary" and is_string):
            return self.file(node)
        if style and style.members and kind == "multipart":
            return self.in_parts(index, dict(style.members))
        may_be_file = kind != "json" and (style is None or style.name == "part")
        if may_be_file and node.keys() <= _NOTES:  # OpenAPI 3.1 describes bytes by giving no type.
            return add(self._table, {**node, "anyOf": [self.file({}), ANYTHING]})
        inner: Node = {}
        if ("items" in node or (may_be_file and "array" in types_of(node))) and depth < 3:
            inner["items"] = self._part(node.get("items", ANYTHING), style, depth + 1)
        if "anyOf" in node and depth < 2:
            inner["anyOf"] = [self._part(branch, style, depth + 1) for branch in node["anyOf"]]
        return add(self._table, node | inner) if inner else index

    def names_of_files(self, parts: Node, other: Node) -> list[str]:
        """The files of a multipart schema, less any that could be mistaken for an object of the `other` schema."""
        taken = other.get("properties", {})
        unnamed = [other.get("additionalProperties", ANYTHING)] if _is_free_form(other) else []
        return [
            name
            for name, index in parts.get("properties", {}).items()
            if any("file" in node for node in _within(self._table, index))
            and not any(
                _is_free_form(node) or {"content", "base64"} & node.get("properties", {}).keys()
                for rival in ([taken[name]] if name in taken else unnamed)
                for node in _within(self._table, rival)
            )
        ]

    def either(self, node: Node, parts: Node, files: list[str]) -> Node:
        """One schema for a body that is sent in parts if it holds a file, and as `node` describes if not."""
        if "properties" not in node:
            return {"anyOf": [add(self._table, parts), add(self._table, node)]}
        own = node["properties"]
        properties = own | {name: index for name, index in parts["properties"].items() if name not in own}
        for name in own.keys() & files:
            properties[name] = add(self._table, {"anyOf": [parts["properties"][name], own[name]]})
        needs = [node.get("required", []), parts.get("required", [])]
        merged = {**node, "properties": properties, "required": [name for name in needs[0] if name in needs[1]]}
        if "anyOf" not in node and all(set(names) - set(merged["required"]) for names in needs):
            merged["anyOf"] = [add(self._table, {"required": names}) for names in needs]
        return merged


def _is_free_form(node: Node) -> bool:
    """Whether the schema takes objects, or an array of them, without naming their members."""
    is_described = (
        any(map(node.get, ("properties", "anyOf", "enum"))) or {"items", "never"} & node.keys() or is_binary(node)
    )
    return not is_described and not {"object", "array"}.isdisjoint(types_of(node) or ["object"])


def _within(table: SchemaTable, index: int, depth: int = 0) -> list[Node]:
    """The schema, its alternatives and its items."""
    node = table[index]
    inner = [*node.get("anyOf", ()), *([node["items"]] if "items" in node else ())] if depth < 3 else []
    return [node, *(found for child in inner for found in _within(table, child, depth + 1))]


class PartStyles:
    """Reads the `encoding`, `prefixEncoding` and `itemEncoding` of a multipart media type."""

    def __init__(self, document: Document, warn: Warn) -> None:
        self._document = document
        self._warn = warn

    def read(self, content: Fields, *, nested: bool = False) -> dict[str, Style]:
        given = {text(name): fields for name, fields in mapping(content.get("encoding")).items()}
        if "prefixEncoding" in content or "itemEncoding" in content:
            given = {str(position): fields for position, fields in enumerate(listed(content.get("prefixEncoding")))}
            given[OTHER_PARTS] = content.get("itemEncoding")
        styles = encodings({"encoding": given})
        return {name: self._style(name, mapping(given[name]), styles.get(name), nested) for name in given}

    def _style(self, name: str, fields: Fields, style: Style | None, nested: bool) -> Style:
        if style is None or style.media_type:
            style = Style("part", False, media_type=style.media_type if style else None)
        members = {}
        if media.kind_of(style.media_type or "") == "multipart":
            if nested:
                self._warn(f'the part "{name}" is nested too deep to be written in parts')
            else:
                members = self.read(fields, nested=True) or {OTHER_PARTS: Style("part", False)}
        return replace(style, headers=(*self._headers(name, fields).items(),), members=(*members.items(),))

    def _headers(self, part: str, fields: Fields) -> dict[str, str]:
        """A model has no argument for a part's header, so only one whose value the description gives can be sent."""
        headers = {}
        for name, given in mapping(fields.get("headers")).items():
            header = self._document.follow(given, self._warn)
            holder = next(iter(mapping(header.get("content")).values()), header)
            schema = mapping(holder).get("schema")
            if text(name).lower() == "content-type" or schema is False:
                continue
            value = _constant(self._document.follow(schema, self._warn))
            if value and value.isprintable() and HEADER_NAME.fullmatch(text(name)):
                headers[text(name)] = value
            else:
                self._warn(f'the header "{name}" of the part "{part}" is not sent, as it has no constant or default')
        return headers


def _constant(schema: dict[str, Any]) -> str:
    allowed = listed(schema.get("const", schema.get("enum")))
    return text(allowed[0] if len(allowed) == 1 else schema.get("default"))
