"""Puts fixed arguments into a call's values, and keeps the model from setting them another way.

`RequestBuilder` drops their names from queries and cookies, as it does the names of credentials.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote_plus
from xml.etree.ElementTree import ParseError, fromstring

from msgspec.json import Decoder

from apim_tools.model.operation import ANYTHING, Body, Node, Operation, SchemaTable, value_key
from apim_tools.openapi import media
from apim_tools.request.arguments.checker import Values
from apim_tools.request.arguments.problems import Unsendable
from apim_tools.request.arguments.text_bodies import in_chosen_type
from apim_tools.request.bodies import body_for
from apim_tools.request.fixed_values import Placed
from apim_tools.request.styles import as_text, unsafe
from apim_tools.schema.argument_names import spells
from apim_tools.schema.fixed import record_properties, records, xml_names
from apim_tools.schema.layout import Layout

_TABLES = ("text/csv", "text/tab-separated-values")
_CELL = re.compile(r"[\w .-]+")  # A call may choose the delimiter, so any other character ends a column's name.


def with_fixed(table: SchemaTable, operation: Operation, layout: Layout, values: Values, given: Placed) -> Values:
    """Raises `Unsendable` for a value of the model's that can't be made safe."""
    values = values.copy()
    for parameter in layout.parameters:
        key = value_key(parameter.location, parameter.name)
        style = parameter.style
        if style.name == "matrix" and style.explode and isinstance(values.get(key), dict):
            values[key] = {name: value for name, value in values[key].items() if not spells(name, layout.withheld)}
            if problem := unsafe(parameter, values[key]):
                raise Unsendable((key,), problem)
    values |= {value_key(*place): value for place, value in given.items() if place[0] != "body"}
    members = {name: value for (location, name), value in given.items() if location == "body"}
    if operation.body and ("body" in values or layout.fills_body):
        value = values.get("body")
        body = body_for(in_chosen_type(operation.body, values), value | members if isinstance(value, dict) else value)
        values["body"] = _BodyGuard(table, body, layout.withheld, members).apply(value)
    return values


class _BodyGuard:
    def __init__(self, table: SchemaTable, body: Body, withheld: tuple[str, ...], members: dict[str, Any]) -> None:
        self._table = table
        self._body = body
        self._members = members
        self._declared = record_properties(table, body.schema)
        self._withheld = [*withheld, *(wire for name in members for wire in self._wire_names(name, self._declared))]

    def apply(self, value: Any) -> Any:
        if isinstance(value, list):
            self._refuse(name for step in value if isinstance(step, dict) for name in _names_patched(step))
        if isinstance(value, dict) or (isinstance(value, list) and self._body.kind != "form"):
            return self._filled(value)
        if self._members:
            raise Unsendable(("body",), "must be an object, or an array of objects where the schema says so")
        self._refuse(_names_in_text(self._body, value))
        return value

    def _refuse(self, names: Iterable[str]) -> None:
        if found := [name for name in names if spells(name, self._withheld)]:
            raise Unsendable(("body",), f'must not set "{found[0]}"')

    def _filled(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        if not isinstance(value, dict):
            return value
        return self._without_withheld(value, self._body.schema, nested=False) | self._members

    def _without_withheld(self, value: Any, index: int, *, nested: bool) -> Any:
        """A declared top-level property stays, even with a like name such as `_id` beside a fixed `id`."""
        if isinstance(value, list) and self._body.kind == "xml":
            return [self._without_withheld(item, index, nested=True) for item in value]
        if not isinstance(value, dict):
            return value
        declared = record_properties(self._table, index) if nested else self._declared
        others = [self._table[i].get("additionalProperties", ANYTHING) for i in records(self._table, index)]
        schemas = {key: declared.get(key, others) for key in value}
        return {
            key: self._without_withheld(item, schemas[key][0], nested=True)
            if self._spreads(key, schemas[key])
            else item
            for key, item in value.items()
            if (key in declared and not nested)
            or not any(spells(name, self._withheld) for name in self._wire_names(key, schemas))
        }

    def _wire_names(self, key: str, schemas: dict[str, list[int]]) -> set[str]:
        return xml_names(self._table, key, schemas[key]) if self._body.kind == "xml" else {key}

    def _spreads(self, key: str, schemas: list[int]) -> bool:
        """Whether the property's own members are written at its parent's level."""
        if self._body.kind == "xml":
            nodes: list[Node] = [self._table[i] for index in schemas for i in records(self._table, index)]
            return any(node.get("xml", {}).get("nodeType") == "none" for node in nodes)
        style = self._body.styles.get(key) if self._body.kind in ("form", "multipart") else None
        return style is not None and style.explode and style.name != "deepObject" and not style.media_type


def _names_patched(item: dict[str, Any]) -> Iterator[str]:
    """The top-level properties that an item changes, if it is a step of a JSON Patch."""
    step = {name.lower(): value for name, value in item.items()}
    if "op" not in step or step["op"] == "test":
        return
    pointers = [as_text(step.get(key)) for key in ("path", "from") if key == "path" or step["op"] != "copy"]
    yield from (pointer.lstrip("/").partition("/")[0].replace("~1", "/").replace("~0", "~") for pointer in pointers)
    if not pointers[0].strip("/") and isinstance(step.get("value"), dict):
        yield from step["value"]


def _names_in_text(body: Body, value: Any) -> list[str]:
    """The names that a body sets, where the model wrote it out as form text, XML, JSON Lines or CSV."""
    text = as_text(value).lstrip()
    try:
        if body.kind == "form":
            return [unquote_plus(pair.partition("=")[0]) for pair in re.split("[&;]", text)]
        if body.kind == "xml" and text.startswith("<"):
            elements = fromstring(text.encode()).iter()
            return [name.rpartition("}")[2] for element in elements for name in (element.tag, *element.attrib)]
        if media.essence(body.media_type) in _TABLES:
            return _CELL.findall(text.partition("\n")[0])
        if body.kind == "lines":
            lines = Decoder().decode_lines(text.replace("\x1e", "\n"))
            return [name for line in lines if isinstance(line, dict) for name in line]
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise Unsendable(("body",), f"is not valid {body.media_type} ({error})") from None
    return []
