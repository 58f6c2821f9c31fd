"""An operation's path, query, header and cookie parameters, and the styles that they are written in."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from msgspec import Raw
from msgspec.structs import replace

from apim_tools.model.operation import (
    ANYTHING,
    IN_CONSTANT,
    LOCATIONS,
    OPEN_QUERY,
    Node,
    Parameter,
    Place,
    Style,
    add,
    place,
)
from apim_tools.openapi import media
from apim_tools.openapi.document import Document, Warn
from apim_tools.openapi.examples import example_in, show_example
from apim_tools.openapi.paths import TEMPLATE, Path
from apim_tools.openapi.schemas.reader import SchemaReader
from apim_tools.openapi.values import flag, identity, keyword, listed, mapping, text

Fields = dict[str, Any]
# Headers never offered: the three that OpenAPI ignores, and those that route or frame a request.
_OWN_HEADERS = ("accept", "content-type", "authorization", "host", "content-length", "transfer-encoding")
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_COLON_TEMPLATE = re.compile(r"(?<=/):(\w+)")
_DEFAULT_STYLE = {"path": "simple", "header": "simple", "query": "form", "cookie": "form"}
_ALLOWED_STYLES = {
    "path": ("simple", "label", "matrix"),
    "header": ("simple",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "cookie": ("form", "cookie"),
}
_DELIMITERS = {"ssv": " ", "tsv": "\t", "pipes": "|", "spaceDelimited": " ", "pipeDelimited": "|"}
_STYLE_KEYS = frozenset({"style", "explode", "allowReserved"})


class ParameterReader:
    def __init__(self, document: Document, schemas: SchemaReader, warn: Warn, *, enums_are_samples: bool) -> None:
        self._document = document
        self._schemas = schemas
        self._warn = warn
        self._enums_are_samples = enums_are_samples
        given = document.description
        constant = [*(place("header", name) for name in given.headers), *(("query", name) for name in given.query)]
        self._withheld = {*constant, *(("header", name) for name in _OWN_HEADERS)}
        self._read: dict[bytes | int, dict[Place, Parameter]] = {}
        self._alive: list[Fields] = []
        self._lists: dict[bytes | None, list[Fields]] = {}
        self._string = add(schemas.table, {"type": "string"})

    def declared(self, item: Fields, operation: Fields) -> list[Fields]:
        """The path item's parameters, then the operation's."""
        own = self._followed(operation.get("parameters"))
        return self._followed(item["parameters"]) + own if "parameters" in item else own

    def _followed(self, given: Any) -> list[Fields]:
        """Many operations list the same parameters, so a list that is still text is read once."""
        key = bytes(given) if type(given) is Raw else None
        if key in self._lists:
            return self._lists[key]
        warnings: list[str] = []
        found = [fields for one in listed(given) if (fields := self._document.follow(one, warnings.append))]
        for warning in warnings:
            self._warn(warning)
        if key and not warnings:
            self._lists[key] = found
        return found

    def read(self, declared: list[Fields], path: Path) -> tuple[Path, tuple[Parameter, ...]]:
        """The path, corrected by what its parameters declare, and the parameters that a model may set."""
        found: dict[Place, Parameter] = {}
        for fields in declared:
            found |= self._read.get(id(fields)) or self._once(fields)
        if path.query or path.placeholders:
            self._move_to_query(found, path)
        if ":" in path.template:
            template = _COLON_TEMPLATE.sub(lambda m: f"{{{m[1]}}}" if ("path", m[1]) in found else m[0], path.template)
            path = replace(path, template=template)
        keys = [("path", name) for name in dict.fromkeys(TEMPLATE.findall(path.template))]
        in_path = [found.pop(key) if key in found else self._misspelt(key[1], found) for key in keys]
        others = []
        for parameter in found.values():
            if parameter.location == "path":
                self._warn(f'skipped the path parameter "{parameter.name}", which the path lacks')
            else:
                others.append(parameter)
        for parameter in in_path:
            if parameter.style.spans:
                path = replace(path, wildcards=path.wildcards | {parameter.name})
        return path, (*in_path, *others)

    def open_query(self) -> Parameter:
        """Any names and values, for an operation whose description can't list them."""
        schema = self._schemas.read({"type": "object", "description": "Query parameters, by name, if any."})
        return Parameter(OPEN_QUERY, "query", False, Style(), schema, named_last=True)

    def _once(self, fields: Fields) -> dict[Place, Parameter]:
        """Remembered by its text, and by its id too, which is the quicker key for one that many operations refer to."""
        key = identity(fields, self._alive)
        if key not in self._read:
            self._read[key] = self._read[id(fields)] = self._new(fields)
            self._alive.append(fields)
        return self._read[key]

    def _misspelt(self, name: str, found: dict[Place, Parameter]) -> Parameter:
        """A path parameter that is declared in another spelling, or not at all."""
        for key in found:
            if key[0] == "path" and key[1].strip("+*").lower() == name.lower():
                return replace(found.pop(key), name=name)
        return Parameter(name, "path", True, Style("simple", False), self._string)

    def _move_to_query(self, found: dict[Place, Parameter], path: Path) -> None:
        inside = [*self._in_constants(found, path)]
        for pair in path.query.split("&"):
            found.pop(("query", pair.partition("=")[0]), None)
        for wire_name, name in path.placeholders:
            shared = f"{{{name}}}" in path.template
            given = found.get(("path", name)) if shared else found.pop(("path", name), None)
            given = found.pop(("query", name), None) or found.get(("query", wire_name)) or given
            style = given.style if given and given.location == "query" else Style()
            if ("query", wire_name) not in self._withheld:
                schema = given.schema if given else self._string
                found["query", wire_name] = Parameter(wire_name, "query", True, style, schema)
        for given in inside:
            if given.location == "path":
                found.pop(("path", given.name), None)
            if given.name not in dict(path.placeholders):
                found["query", given.name] = Parameter(given.name, "query", True, Style(IN_CONSTANT), given.schema)

    def _in_constants(self, found: dict[Place, Parameter], path: Path) -> Iterator[Parameter]:
        """The parameters that are a part of a query value. One that the path has too is filled in from there."""
        values = unquote(" ".join(pair.partition("=")[2] for pair in path.query.split("&")))
        for name in dict.fromkeys(TEMPLATE.findall(unquote(path.query))):
            given = found.get(("query", name)) or found.get(("path", name))
            if f"{{{name}}}" not in values or not (given or f"{{{name}}}" in path.template):
                self._warn(f'"{{{name}}}" is sent as it is: only a declared parameter in a query value is filled in')
            elif given and (given.location == "query" or f"{{{name}}}" not in path.template):
                yield given

    def _new(self, fields: Fields) -> dict[Place, Parameter]:
        """The parameter keyed on its place, or an empty dict if a model is not offered it."""
        name = text(fields.get("name"))
        given = keyword(fields.get("in"))
        location = "query" if given == "querystring" else given
        if given in ("body", "formdata") or place(location, name) in self._withheld:
            return {}
        if location not in LOCATIONS or not name or (location == "header" and not HEADER_NAME.fullmatch(name)):
            self._warn(f'skipped the parameter "{name}" in "{given}", which cannot be sent')
            return {}
        style, schema = self._style_and_schema(fields, location)
        if given == "querystring":
            style = replace(style, name="querystring")
        index = self._described(self._schemas.read(schema), fields)
        if location == "path":
            style = self._path_style(style, fields, index)
        required = location == "path" or flag(fields.get("required"))
        return {place(location, name): Parameter(name, location, required, style, index)}

    def _style_and_schema(self, fields: Fields, location: str) -> tuple[Style, Any]:
        content = mapping(fields.get("content"))
        if content and (media_type := media.choose(map(text, content), None)):
            chosen = self._document.follow(content[media_type], self._warn)
            style = replace(_openapi_style({}, location), media_type=media_type, members=(*encodings(chosen).items(),))
            root = text(mapping(chosen.get("schema")).get("$ref")).rpartition("/")[2]
            return replace(style, root=root), chosen.get("schema")
        swagger = self._document.dialect.swagger or "collectionFormat" in fields
        style = swagger_style(fields, location) if swagger else _openapi_style(fields, location)
        return style, fields.get("schema", fields)

    def _described(self, index: int, fields: Fields) -> int:
        """The schema with the parameter's own notes."""
        table = self._schemas.table
        node = {**table[index]} if index != ANYTHING else {}
        if description := text(fields.get("description")):
            inner = node.get("description", "")
            node["description"] = description if inner in description else f"{description}\n{inner}"
        if "deprecated" in fields and flag(fields["deprecated"]):
            node["deprecated"] = True
        if self._enums_are_samples and len(node.get("enum", ())) == 1:
            node["example"] = node.pop("enum")[0]
            node.pop("words", None)
        elif (example := self._example(fields, node)) is not None:
            show_example(node, example)
        return add(table, node)

    def _example(self, fields: Fields, node: Node) -> Any:
        example = example_in(self._document, fields)
        if example is None and "content" in fields:
            example = example_in(self._document, mapping(next(iter(mapping(fields["content"]).values()), None)))
        return node.get("sample") if example is None else example

    def _path_style(self, style: Style, fields: Fields, index: int) -> Style:
        """Before OpenAPI 3.2 `allowReserved` has no meaning in a path, and its authors want only slashes to pass."""
        return replace(
            style,
            spans=style.allow_reserved or self._spans_segments(fields, index),
            allow_reserved=style.allow_reserved and self._document.dialect.reserved_in_path,
            twice=keyword(fields.get("x-ms-url-encoding")) == "double",
        )

    def _spans_segments(self, fields: Fields, index: int) -> bool:
        """Whether a value may hold slashes. Azure marks that, and gRPC gateways give a pattern like `shelves/[^/]+`."""
        pattern = self._schemas.table[index].get("pattern", "")
        return flag(fields.get("x-ms-skip-url-encoding")) or "/[^/]+" in pattern


def _openapi_style(fields: dict[str, Any], location: str) -> Style:
    name = text(fields.get("style"))
    if name not in _ALLOWED_STYLES[location]:
        name = _DEFAULT_STYLE[location]
    explode = flag(fields["explode"]) if "explode" in fields else name in ("form", "cookie")
    return Style(name, explode, _DELIMITERS.get(name, ","), flag(fields.get("allowReserved")))


def swagger_style(fields: dict[str, Any], location: str) -> Style:
    formats = [text(level.get("collectionFormat")) for level in (fields, mapping(fields.get("items")))]
    delimiters = "".join(_DELIMITERS.get(name, ",") for name in formats)
    if formats[0] == "brackets":
        return Style("deepObject")
    return Style(_DEFAULT_STYLE[location], formats[0] == "multi" or fields.get("type") == "object", delimiters)


def encodings(content: dict[str, Any]) -> dict[str, Style]:
    """The style of each property that a media type's `encoding` gives one."""
    styles = {}
    for name, given in mapping(content.get("encoding")).items():
        fields = mapping(given)
        if _STYLE_KEYS & fields.keys():
            styles[text(name)] = _openapi_style(fields, "query")
        elif media.is_sendable(media_type := text(fields.get("contentType"))):
            styles[text(name)] = Style(media_type=media_type)
    return styles
