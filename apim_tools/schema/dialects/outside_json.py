"""Marks the values that are not sent as JSON. Reading one as JSON text would rewrite it: "1.10" would become 1.1."""

from dataclasses import replace

from apim_tools.model.operation import LOCATIONS, Operation, Style, value_key
from apim_tools.openapi import media
from apim_tools.schema.dialects.shapes import Form, Shape
from apim_tools.schema.layout import Layout

_JSON = Style(media_type=media.JSON)
_PART = Style("part")


def marked(arguments: Form, operation: Operation, layout: Layout) -> Form:
    body = operation.body
    whole = _JSON
    if body and body.kind not in ("json", "lines"):
        whole = Style(media_type=body.media_type, members=(*body.styles.items(),))
    if layout.places is None:
        groups = {where: {p.name: p.style for p in layout.parameters if p.location == where} for where in LOCATIONS}
        styles = {where: _fields(group) for where, group in groups.items()} | {"body": whole}
    else:
        known = {value_key(p.location, p.name): p.style for p in layout.parameters} | {"body:": whole}
        styles = {
            name: known.get(key) or _within(whole, key.removeprefix("body:")) for name, key in layout.places.items()
        }
    return _form(arguments, _fields(styles))


def _fields(styles: dict[str, Style]) -> Style:
    return Style(media_type=media.FORM, members=(*styles.items(),))


def _within(style: Style, name: str) -> Style:
    """The style of an object's member. In a field or part that has no encoding, an object is JSON."""
    if media.kind_of(style.media_type or "") in ("form", "multipart"):
        return dict(style.members).get(name, _PART)
    return _JSON if style.name == "part" and not style.media_type else style


def _shape(shape: Shape, style: Style) -> Shape:
    is_json = media.kind_of(style.media_type or "") == "json"
    return shape if is_json else replace(shape, forms=[_form(form, style) for form in shape.forms])


def _form(form: Form, style: Style) -> Form:
    members = {name: _shape(member, _within(style, name)) for name, member in form.members.items()}
    return replace(form, in_json=False, members=members, items=form.items and _shape(form.items, style))
