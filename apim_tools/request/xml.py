"""XML bodies, as the `xml` objects of their schemas describe them."""

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from apim_tools.model.operation import ANYTHING, Node, SchemaTable, Style
from apim_tools.openapi import media
from apim_tools.openapi.values import flag, text
from apim_tools.request.arguments.problems import Unsendable
from apim_tools.request.styles import as_text
from apim_tools.schema.inlining import members_of

_NAME = re.compile(r"[^\W\d][\w.-]*(?::[^\W\d][\w.-]*)?")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def xml_if_declared(table: SchemaTable, node: Node, name: str, value: Any, style: Style, path: tuple[Any, ...]) -> Any:
    """The text of an object or array in a parameter, a field or a part whose media type is XML; else the value."""
    if (
        style.media_type
        and media.kind_of(style.media_type.partition(",")[0]) == "xml"
        and isinstance(value, dict | list)
    ):
        return xml_document(table, node, style.root or name, value, path).decode()
    return value


def xml_document(table: SchemaTable, node: Node, name: str, value: Any, path: tuple[Any, ...]) -> bytes:
    holder = Element("holder")
    if isinstance(value, list):
        node = {**node, "xml": {**node.get("xml", {}), "wrapped": True}}  # A document has one root.
    _Writer(table, len(path)).add(holder, re.sub(r"[^\w.-]", "_", name), value, node, path)
    # A parser would turn a literal carriage return into a line feed.
    document = tostring(holder[0], encoding="unicode").replace("\r", "&#13;") if len(holder) else ""
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}'.encode()


class _Writer:
    def __init__(self, table: SchemaTable, root_depth: int) -> None:
        self._table = table
        self._root_depth = root_depth

    def add(self, parent: Element, name: str, value: Any, node: Node, path: tuple[Any, ...]) -> None:
        rules = node.get("xml", {})
        role = "attribute" if flag(rules.get("attribute")) else rules.get("nodeType")
        if isinstance(value, list):
            self._add_items(parent, name, value, node, path)
        elif isinstance(value, dict):
            element = parent if role == "none" and len(path) > self._root_depth else _element(parent, name, rules, path)
            self._add_members(element, value, node, path)
        elif value is not None:
            _add_scalar(parent, name, _checked(as_text(value), path), rules, role, path)

    def _add_items(self, parent: Element, name: str, items: list[Any], node: Node, path: tuple[Any, ...]) -> None:
        rules = node.get("xml", {})
        if flag(rules.get("wrapped")) or rules.get("nodeType") == "element":
            parent = _element(parent, name, rules, path)
            name = text(rules.get("name")) or name
        for position, item in enumerate(items):
            self.add(parent, name, item, self._table[node.get("items", ANYTHING)], (*path, position))

    def _add_members(self, element: Element, value: dict[str, Any], node: Node, path: tuple[Any, ...]) -> None:
        """Adds the members in the schema's order, which a server may insist on."""
        declared = members_of(self._table, node)
        for name in dict.fromkeys([*filter(value.__contains__, declared), *value]):
            index = declared[name][0] if name in declared else node.get("additionalProperties", ANYTHING)
            self.add(element, name, value[name], self._table[index], (*path, name))


def _add_scalar(parent: Element, name: str, value: str, rules: Node, role: Any, path: tuple[Any, ...]) -> None:
    if role == "attribute":
        _declare(parent, rules if rules.get("prefix") else {})
        parent.set(_qualified(name, rules, path), value)
    elif role in ("text", "cdata"):
        parent.text = (parent.text or "") + value
    else:
        _element(parent, name, rules, path).text = value


def _element(parent: Element, name: str, rules: Node, path: tuple[Any, ...]) -> Element:
    element = SubElement(parent, _qualified(name, rules, path))
    _declare(element, rules)
    return element


def _declare(element: Element, rules: Node) -> None:
    if namespace := text(rules.get("namespace")):
        element.set(f"xmlns:{text(rules.get('prefix'))}".rstrip(":"), namespace)


def _qualified(name: str, rules: Node, path: tuple[Any, ...]) -> str:
    qualified = f"{text(rules.get('prefix'))}:{text(rules.get('name')) or name}".removeprefix(":")
    if not _NAME.fullmatch(qualified):
        raise Unsendable(path, "is not a name that XML allows")
    return qualified


def _checked(value: str, path: tuple[Any, ...]) -> str:
    if _FORBIDDEN.search(value):
        raise Unsendable(path, "holds a control character, which XML cannot carry")
    return value
