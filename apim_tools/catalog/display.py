"""How a catalog and a function look in a notebook."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from apim_tools.base.html import HEIGHT, Html, block, code, element, folded, panel, table
from apim_tools.catalog import overview
from apim_tools.catalog.blueprint import Blueprint

_MAX_ROWS = 300  # A notebook's file holds every row that it shows.
_MOST_UNBROKEN = 24
_BETWEEN_WORDS = re.compile(r"(?<=[\w}][/_.])|(?<=[a-z])(?=[A-Z])")


def catalog_html(blueprints: Iterable[Blueprint], warnings: Sequence[str], height: str = HEIGHT) -> str:
    rows = overview.rows(blueprints)
    shown = [_tool_cells(row) for row in rows[:_MAX_ROWS]]
    cut = f" (the first {_MAX_ROWS} are shown)" if len(rows) > _MAX_ROWS else ""
    parts = [element("b", overview.total(rows)), cut, table(overview.HEADINGS, shown, height)]
    if warnings:
        parts.append(folded(f"Warnings: {len(warnings):,}", block("\n".join(warnings[:_MAX_ROWS]))))
    return panel(*parts)


def function_html(function: Blueprint) -> str:
    row = overview.row(function)
    schema = function.json_schema
    arguments = _arguments(schema)
    return panel(
        element("div", element("b", row.name), " ", code(f"{row.method} {row.path}"), f" ({row.size:,} bytes)"),
        element("div", function.description, style="white-space:pre-wrap"),
        table(("Argument", "Type", "Required", "Description"), arguments) if arguments else "It takes no arguments.",
        folded("json_schema", _json(schema)),
        folded("sl_tool_metadata", _json(function.sl_tool_metadata)),
    )


def _tool_cells(row: overview.Row) -> list[str]:
    """Long names and paths wrap, so that no column is pushed out of view."""
    name, endpoint, method, path, tags, size = row.cells()
    return [
        code(_wrapped(name)),
        _wrapped(endpoint),
        _unbroken(method),
        _wrapped(path),
        _wrapped(tags),
        _unbroken(size),
    ]


def _arguments(schema: Mapping[str, Any]) -> list[list[str]]:
    required = schema.get("required", ())
    members = {name: inner if isinstance(inner, dict) else {} for name, inner in schema["properties"].items()}
    return [
        [code(name), _kind(inner), "yes" if name in required else "", str(inner.get("description", ""))]
        for name, inner in members.items()
    ]


def _kind(schema: Any) -> str:
    match schema:
        case {"enum": list(values)}:
            return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
        case {"type": "array", "items": items}:
            return f"array of {_kind(items)}"
        case {"type": str(kind)}:
            return kind
        case {"type": list(kinds)}:
            return " | ".join(map(str, kinds))
        case {"anyOf": list(branches)}:
            return " | ".join(dict.fromkeys(map(_kind, branches)))
    return "any"


def _wrapped(text: str) -> Html:
    """A long name or path may break between its words, and nowhere else."""
    if len(text) <= _MOST_UNBROKEN:
        return element("span", text)
    return element("span", *(piece for word in _BETWEEN_WORDS.split(text) for piece in (word, Html("<wbr>"))))


def _unbroken(text: str) -> Html:
    return element("span", text, style="white-space:nowrap")


def _json(value: Any) -> Html:
    return block(json.dumps(value, indent=2, ensure_ascii=False))
