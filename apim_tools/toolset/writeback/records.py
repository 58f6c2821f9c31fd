"""Which record a call is about, and each record of a reply beside what was shown of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.model.operation import value_key
from apim_tools.model.outcome import Outcome
from apim_tools.openapi.paths import TEMPLATE
from apim_tools.reply.decoding import parse
from apim_tools.reply.paging.items import items_of
from apim_tools.reply.paging.shown import shown_items

_ID = re.compile(r"_?(uu|g)?id|key|number|sku|slug", re.IGNORECASE)
_ENVELOPES = ("data", "result", "item", "record", "value")
_MOST_RECORDS = 1000
_TEXT_NOTE = re.compile(r"… \[truncated: \d+ more characters\]$")
_LIST_NOTE = re.compile(r"… (truncated: \d+ more of|paging:|response:) ")


class Target(NamedTuple):
    """What a call's arguments say of the record."""

    path: str
    """The operation's path with its parameters filled in."""
    path_values: list[str]
    query: dict[str, Any]
    """By `value_key`."""
    ids: list[str]
    body: Any


class Pair(NamedTuple):
    path: str
    """Where the record itself would be read."""
    ids: list[str]
    true: Any
    shown: Any


def target_of(tool: Blueprint, arguments: dict[str, Any]) -> Target:
    values = tool.builder.checker.names.values(tool.to_plain(arguments), [], checked=True)

    def filled(parameter: re.Match[str]) -> str:
        return str(values.get(value_key("path", parameter[1]), ""))

    path = TEMPLATE.sub(filled, tool.operation.path).rstrip("/")
    path_values = list(map(filled, TEMPLATE.finditer(tool.operation.path)))
    query = {key: value for key, value in values.items() if key.startswith("query:")}
    in_query = ids_of({key.removeprefix("query:"): value for key, value in query.items()})
    ids = path_values[-1:] + in_query or [path]
    return Target("/".join([path, *in_query]), path_values, query, ids, values.get("body"))


def is_id(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def ids_of(record: Any) -> list[str]:
    members = record.items() if isinstance(record, dict) else ()
    return [str(value) for name, value in members if is_id(name) and isinstance(value, str | int)]


def unwrapped(value: Any) -> Any:
    """The record within `{"data": {...}}`, or within `{"ticket": {"id": ...}}`."""
    if not isinstance(value, dict) or ids_of(value):
        return value
    objects = {name: member for name, member in value.items() if isinstance(member, dict)}
    if len(value) == 1:
        inner = [member for name, member in objects.items() if name in _ENVELOPES or ids_of(member)]
    else:
        inner = [member for name, member in objects.items() if name in _ENVELOPES and ids_of(member)]
    return inner[0] if len(inner) == 1 else value


def shaped_pairs(target: Target, outcome: Outcome) -> Iterator[Pair]:
    """The true records, and what the route's shape made of them."""
    assert outcome.body
    yield from _as_one(target, outcome.data, outcome.body.content.data)
    yield from _as_items(target, outcome.items or [], shown_items(outcome) or [])


def cut_pairs(target: Target, outcome: Outcome) -> Iterator[Pair]:
    """The records that a script would get, and what is left of them in the model's text or preview."""
    assert outcome.body
    whole = outcome.body.content.data
    if outcome.body.content.kind != "json":
        yield from _as_one(target, whole, _without_notes(outcome.text))
        return
    rows = list(_rows_in(outcome.text))
    is_preview = outcome.handle is not None
    items = shown_items(outcome) or []
    if is_preview:
        yield from _as_one(target, whole, _nested(rows[0]) if rows and not items else {})
        yield from _as_items(target, items[: len(rows)], list(map(_nested, rows)))
    elif rows:
        yield from _as_one(target, whole, rows[0])
        shown = items_of(rows[0]) or []
        yield from _as_items(target, items[: len(shown)], shown)


def _as_one(target: Target, true: Any, shown: Any) -> Iterator[Pair]:
    record = unwrapped(true)
    if record is not true and isinstance(shown, dict):
        shown = next((shown[name] for name in shown if true.get(name) is record), shown)
    if isinstance(record, dict) and not isinstance(shown, dict):
        shown = {}
    yield Pair(target.path, target.ids + ids_of(record), record, shown)


def _as_items(target: Target, true: list[Any], shown: list[Any]) -> Iterator[Pair]:
    """A shape may sort or filter a list, so an item's id counts before its position."""
    by_id = {ids[0]: item for item in true if (ids := ids_of(item))}
    for index, item in enumerate(shown[:_MOST_RECORDS]):
        in_its_place = true[index] if len(true) == len(shown) else None
        record = next((by_id[each] for each in ids_of(item) if each in by_id), in_its_place)
        ids = ids_of(record)
        if ids and isinstance(item, dict):
            yield Pair(f"{target.path}/{ids[0]}", ids, record, item)


def _rows_in(text: str) -> Iterator[Any]:
    for line in text.split("\n"):
        with suppress(ValueError):
            if line.startswith(("{", "[")):
                yield _without_notes(parse(line))


def _without_notes(value: Any) -> Any:
    """A model may take our notes out of a value that it writes back."""
    if isinstance(value, dict):
        return {name: _without_notes(member) for name, member in value.items() if name != "…"}
    if isinstance(value, list):
        return [_without_notes(item) for item in value if not (isinstance(item, str) and _LIST_NOTE.match(item))]
    return _TEXT_NOTE.sub("", value) if isinstance(value, str) else value


def _nested(row: Any) -> dict[str, Any]:
    """A preview's row, whose names are dotted paths, as a record."""
    record: dict[str, Any] = {}
    for path, value in row.items() if isinstance(row, dict) else ():
        *parents, name = path.split(".")
        holder = record
        for parent in parents:
            if not isinstance(holder.get(parent), dict):
                holder[parent] = {}
            holder = holder[parent]
        holder[name] = value
    return record
