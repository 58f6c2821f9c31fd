"""The shape of an operation's reply, in a few words for a model: `{total, items: [{id, owner: {...}}]}`."""

from collections import defaultdict

from msgspec.structs import replace

from apim_tools.call.routes.table import FunctionDocument, RouteTable
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.model.definition import Definition
from apim_tools.openapi.responses import LIST

_LONGEST_DESCRIPTION = 1024
_LONGEST_OUTLINE = 500


def with_outline(function: Function, table: RouteTable) -> Definition:
    """The definition with an outline at the end of its description, for a model that writes scripts.

    A shaped reply gets no outline, because the description says what the server sends.
    """
    blueprint = blueprint_of(function)
    entry = None if table.empty else table.find(FunctionDocument(function))
    room = min(_LONGEST_OUTLINE, max(_LONGEST_DESCRIPTION - len(blueprint.description), _LONGEST_OUTLINE // 2))
    if (entry and entry.route.shape) or not (outline := reply_outline(blueprint, room - len("\nReturns: "))):
        return blueprint.definition
    description, ending = blueprint.description, f"\nReturns: {outline}"
    if len(description + ending) > _LONGEST_DESCRIPTION:
        description = description[: _LONGEST_DESCRIPTION - len(ending) - 1] + "…"
    return replace(blueprint.definition, description=description + ending)


def reply_outline(blueprint: Blueprint, max_chars: int) -> str:
    """At most `max_chars` characters, with the outer fields first. Empty where the description names no field."""
    outline = _Outline(blueprint.operation.responses.outline())
    if not outline.fields[""]:
        return ""
    if len(shown := outline.text()) > max_chars:
        cut = shown[: max(0, max_chars - len(", ...}]"))].rpartition(", ")[0]
        return cut and f"{cut}, ...}}{']' * shown.startswith('[')}"
    pending = [""]
    for holder in pending:
        for path in filter(outline.fields.__contains__, outline.fields[holder]):
            outline.opened.add(path)
            if len(longer := outline.text()) > max_chars:
                outline.opened.remove(path)
            else:
                shown = longer
                pending.append(path)
    return shown


class _Outline:
    def __init__(self, paths: tuple[str, ...]) -> None:
        self.opened = {""}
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

    def text(self, path: str = "") -> str:
        shape = "{...}" if path in self.fields else ""
        if path in self.opened:
            shape = "{" + ", ".join(self._field(path, field) for field in self.fields[path]) + "}"
        return f"[{shape or '...'}]" if path in self._lists else shape

    def _field(self, holder: str, path: str) -> str:
        name, shape = path.removeprefix(holder and f"{holder}."), self.text(path)
        return f"{name}: {shape}" if shape else name
