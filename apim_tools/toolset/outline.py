"""The shape of an operation's reply, in a few words for a model: `{total, items: [{id, owner: {...}}]}`."""

from collections import defaultdict

from msgspec.structs import replace

from apim_tools.call.routes.table import FunctionDocument, RouteTable
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.model.definition import Definition
from apim_tools.openapi.outline import LIST

_LONGEST_DESCRIPTION = 1024
_LONGEST_OUTLINE = 500
_IDENTIFYING = frozenset({"id", "uuid", "sid", "key", "number", "name", "displayname", "display_name", "title"})


def with_outline(function: Function, table: RouteTable) -> Definition:
    """The definition with an outline at the end of its description, for a model that writes scripts.

    A shaped reply gets no outline, because the description says what the server sends.
    """
    blueprint = blueprint_of(function)
    entry = None if table.empty else table.find(FunctionDocument(function))
    room = min(_LONGEST_OUTLINE, max(_LONGEST_DESCRIPTION - len(blueprint.description), _LONGEST_OUTLINE // 2))
    if (entry and entry.route.shape) or not (outline := reply_outline(blueprint, room - len("\nReturns: "))):
        return blueprint.definition
    description = blueprint.description
    ending = f"\nReturns: {outline}"
    if len(description + ending) > _LONGEST_DESCRIPTION:
        description = description[: _LONGEST_DESCRIPTION - len(ending) - 1] + "…"
    return replace(blueprint.definition, description=description + ending)


def reply_outline(blueprint: Blueprint, max_chars: int) -> str:
    """At most `max_chars` characters, with the outer fields first. Empty where the description names no field.

    Of a record that has no room for all its fields, those that identify it are kept.
    """
    outline = _Outline(blueprint.operation.responses.outline())
    if not outline.fields[""]:
        return ""
    if len(outline.text()) > max_chars:
        return _cut(outline, max_chars)
    for path in filter(outline.is_list, outline.fields[""]):
        outline.widen(outline.identified, path, max_chars)
    pending = [""]
    for holder in pending:
        for path in filter(outline.fields.__contains__, outline.fields[holder]):
            if outline.widen(outline.opened, path, max_chars):
                pending.append(path)
            else:
                outline.widen(outline.identified, path, max_chars)
    return outline.text()


def _cut(outline: "_Outline", max_chars: int) -> str:
    outline.fields[""].sort(key=lambda path: not _identifies(path))
    shown = outline.text()
    cut = shown[: max(0, max_chars - len(", ...}]"))].rpartition(", ")[0]
    ending = ", ...}]" if shown.startswith("[") else ", ...}"
    return cut and cut + ending


def _identifies(path: str) -> bool:
    return path.rpartition(".")[2].casefold().strip("_$@") in _IDENTIFYING


class _Outline:
    def __init__(self, paths: tuple[str, ...]) -> None:
        self.opened = {""}
        self.identified: set[str] = set()
        """The records that show their identifying fields, unless they are opened."""
        self._lists = {path.removeprefix(LIST) for path in paths if path.startswith(LIST)}
        self.fields: defaultdict[str, list[str]] = defaultdict(list)
        known = {""}
        for path in paths:
            if path and not path.startswith("#"):
                holder = path.rpartition(".")[0]
                while holder not in known:  # A name may hold a dot, as `@odata.count` does.
                    holder = holder.rpartition(".")[0]
                self.fields[holder].append(path)
                known.add(path)

    def is_list(self, path: str) -> bool:
        return path in self._lists

    def widen(self, shown: set[str], path: str, max_chars: int) -> bool:
        """Adds the path to `opened` or `identified`, if the text then still fits."""
        shown.add(path)
        if len(self.text()) > max_chars:
            shown.remove(path)
        return path in shown

    def text(self, path: str = "") -> str:
        shape = "{...}" if path in self.fields else ""
        if path in self.opened:
            shape = "{" + ", ".join(self._field(path, field) for field in self.fields[path]) + "}"
        elif shape and path in self.identified:
            kept = [self._field(path, field) for field in self.fields[path] if _identifies(field)]
            shape = "{" + ", ".join([*kept, "..."]) + "}"
        return f"[{shape or '...'}]" if path in self._lists else shape

    def _field(self, holder: str, path: str) -> str:
        name = path.removeprefix(holder and f"{holder}.")
        shape = self.text(path)
        return f"{name}: {shape}" if shape else name
