"""Converts values between a dialect's form and the plain one. Plain values are accepted too."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from apim_tools.model.numbers import encode
from apim_tools.model.operation import Node, types_of
from apim_tools.openapi.patches import is_needed_value
from apim_tools.request.arguments.problems import dotted, refusal
from apim_tools.request.arguments.repair import from_json
from apim_tools.schema.dialects.shapes import Form, Shape

Path = tuple[str | int, ...]
_CONTAINERS: dict[type, str] = {dict: "object", list: "array"}
_KINDS = _CONTAINERS | {str: "string"}


@dataclass(frozen=True)
class Converter:
    null_is_absent: bool
    """Whether null for an optional member means that it is left out."""

    def plain(self, shape: Shape, value: Any, path: Path = ()) -> Any:
        """The value with its JSON text parsed. What the text holds is plain already. Raises `ArgumentError`."""
        if isinstance(value, str):
            if parsed := _from_text(shape, value):
                return parsed[0]
            _refuse_broken_text(shape, value, path)
        value = _repaired(shape, value)
        if isinstance(value, Mapping) and (form := _likeliest(shape, value)):
            return {
                name: self.plain(form.members[name], item, (*path, name)) if name in form.members else item
                for name, item in value.items()
                if item is not None or not self._leaves_out(form, name, value)
            }
        if isinstance(value, list | tuple) and (items := _items(shape)):
            return [self.plain(items, item, (*path, position)) for position, item in enumerate(value)]
        return value

    def stable(self, shape: Shape, value: Any) -> Any:
        """The plain value, except that a part which `plain` would change again goes back into JSON text.

        For example, the string "42" stays quoted where any value is taken, or a second check would make it a number.
        """
        if any(form.is_text for form in shape.forms) and not self._is_settled(shape, value):
            text = encode(value).decode()
            return text if _from_text(shape, text) else value
        if isinstance(value, dict) and (form := _likeliest(shape, value)):
            return {name: self._stable_member(form, name, value) for name in value}
        if isinstance(value, list) and (items := _items(shape)):
            return [self.stable(items, item) for item in value]
        return value

    def _is_settled(self, shape: Shape, value: Any) -> bool:
        return not _from_text(shape, value) if isinstance(value, str) else self.plain(shape, value) == value

    def _stable_member(self, form: Form, name: str, holder: dict[str, Any]) -> Any:
        if name not in form.members:
            return holder[name]
        if holder[name] is None and self._leaves_out(form, name, holder) and _from_text(form.members[name], "null"):
            return "null"
        return self.stable(form.members[name], holder[name])

    def _leaves_out(self, form: Form, name: str, holder: Mapping[str, Any]) -> bool:
        is_optional = self.null_is_absent and name in form.members and not form.requires(name)
        return is_optional and not is_needed_value(form.schema, holder, name)


def _from_text(shape: Shape, text: str) -> list[Any]:
    """A list of the one value that this JSON text holds. It is empty if the string stands for itself."""
    kinds = {form.type for form in shape.forms if form.is_text}
    parsed = from_json(f"[{text}]", list) if kinds else None
    if not isinstance(parsed, list) or len(parsed) != 1:
        return []
    if kind := _CONTAINERS.get(type(parsed[0])):
        return parsed if kind in kinds or None in kinds else []
    if not all(form.in_json for form in shape.forms) and not (
        isinstance(parsed[0], str) and _from_text(shape, parsed[0])
    ):
        return []  # Outside JSON, quotes count only around a text that would be parsed without them.
    return parsed if None in kinds and not any(_admits(form, text) for form in shape.shown("string")) else []


def _refuse_broken_text(shape: Shape, text: str, path: Path) -> None:
    """The checker would ask for an object, which the dialect's schema forbids the model to give."""
    only_text = shape.forms and all(form.is_text and form.type == "object" for form in shape.forms)
    if only_text and text.lstrip().startswith("{"):
        raise refusal([(dotted(path), "is not valid JSON text")])


def _repaired(shape: Shape, value: Any) -> Any:
    """Makes the checker's repairs of structure early, so that what they uncover is converted too."""
    if isinstance(value, str) and not shape.shown("string"):
        value = from_json(from_json(value, dict), list) if shape.shown("object") or shape.shown("array") else value
    is_lone = isinstance(value, Mapping) and _items(shape) and all(form.type == "array" for form in shape.forms)
    return [value] if is_lone else value


def _items(shape: Shape) -> Shape | None:
    shapes = [form.items for form in shape.forms if form.items]
    return Shape([form for each in shapes for form in each.forms]) if shapes else None


def _likeliest(shape: Shape, value: Mapping[str, Any]) -> Form | None:
    """The alternative that an object was written for."""

    def distance(form: Form) -> tuple[int, int]:
        wrong = sum(not _fits(form, name, value.get(name)) for name in form.members)
        return wrong + len(value.keys() - form.members.keys()), len(form.members.keys() - value.keys())

    forms = shape.shown("object")
    form = min(forms, key=distance) if len(forms) > 1 else next(iter(forms), None)
    return _narrowed(form, value) if form and form.branches else form


def _narrowed(form: Form, value: Mapping[str, Any]) -> Form:
    """Keeps the types that the discriminator's value allows, which decides whether a string is JSON text."""

    def allows(nodes: list[Node], given: Any) -> bool:
        return given is None or any(given in node.get("enum", [given]) for node in nodes)

    chosen = [each for each in form.branches if all(allows(nodes, value.get(name)) for name, nodes in each.items())]
    if len(chosen) != 1:
        return form
    members = {}
    for name, member in form.members.items():
        kinds = {kind for node in chosen[0].get(name, ()) for kind in types_of(node) or [""]}
        members[name] = replace(member, forms=[f for f in member.forms if (f.type or "") in kinds] or member.forms)
    return replace(form, members=members)


def _fits(form: Form, name: str, value: Any) -> bool:
    member = form.members[name]
    if value is None:
        return member.nullable or not form.requires(name) or any(each.type is None for each in member.forms)
    return any(_admits(each, value) for each in member.forms)


def _admits(form: Form, value: Any) -> bool:
    """A quick look at the constants and the kind of value, which are what tell alternatives apart."""
    if form.is_text:
        return True
    kind = form.type if form.type in _KINDS.values() else None
    allowed = form.schema.get("enum", [form.schema.get("const", value)])
    return kind == _KINDS.get(type(value)) and value in allowed
