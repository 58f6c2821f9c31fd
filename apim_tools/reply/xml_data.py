"""An XML reply as plain data, so that the rules for refusals and for paging read it as they read JSON."""

from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from apim_tools.model.content import Content

_LEVELS = 6


def xml_data(content: Content) -> dict[str, Any] | None:
    """The root element under its name, or None for anything but XML. Attributes and children are both members."""
    is_xml = content.kind == "text" and ("xml" in content.media_type or content.text.startswith("<?xml"))
    if not is_xml or "html" in content.media_type or "<!ENTITY" in content.text:
        return None
    try:
        root = fromstring(content.text.lstrip())
    except (ParseError, ValueError):
        return None
    return {_local(root.tag): _value(root, _LEVELS)}


def _value(element: Element, levels: int) -> Any:
    text = (element.text or "").strip()
    if not levels or not (len(element) or element.attrib):
        return {"true": True, "false": False}.get(text.lower(), text)
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(_local(child.tag), []).append(_value(child, levels - 1))
    members: dict[str, Any] = {name: value for name, value in element.attrib.items() if not name.startswith("{")}
    for name, values in children.items():
        members[name] = values if len(values) > 1 or name == "link" else values[0]
    if text and members:
        members["text"] = text
    return members or text


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]
