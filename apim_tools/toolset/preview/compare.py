"""Pairs a write with its record, in the way that suits its method and its body."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from apim_tools.model.operation import Node
from apim_tools.schema.inlining import members_of
from apim_tools.toolset.preview.envelope import unwrapped
from apim_tools.toolset.preview.fields import ABSENT, Field, Path, is_name
from apim_tools.toolset.preview.identity import identifying
from apim_tools.toolset.preview.json_patch import first_names, is_json_patch, patched_fields
from apim_tools.toolset.preview.merging import Walk, way_of
from apim_tools.toolset.preview.record import Opaque
from apim_tools.toolset.preview.write import Write


class Comparison(NamedTuple):
    record: Any
    """The reply without its envelope. The fields' paths start here."""
    fields: list[Field]
    """All that the write touches, whether or not it changes them."""
    obstacle: str | None = None
    """Why the two can't be compared field by field."""
    reordered: Sequence[Path] = ()
    """The lists whose items the write gives in another order."""


def compare(write: Write, reply: Any) -> Comparison:
    """`reply` is `ABSENT` where the server has no such record."""
    if isinstance(reply, Opaque):
        return _as_wholes(write, reply, f"the reply {reply.why}")
    if write.method == "DELETE":
        own = reply if isinstance(reply, dict) else {}
        record = unwrapped(reply, {name for name in write.path_values if is_name(own.get(name))})
        return Comparison(record, identifying(record, write.path_values))
    if write.body is ABSENT:
        return Comparison(reply, [], "the write has no body")
    has_fields = isinstance(write.body, dict | list)
    if reply is not ABSENT and has_fields != isinstance(reply, dict | list):
        return _as_wholes(write, reply, "the reply is not a JSON record" if has_fields else "the body has no fields")
    if is_json_patch(write.body):
        record = unwrapped(reply, first_names(write.body))
        return Comparison(record, patched_fields(write.body, record))
    return _by_fields(write, reply)


def _as_wholes(write: Write, reply: Any, obstacle: str) -> Comparison:
    """A `PUT` replaces all of the record, so it relies on all of it."""
    premise = Field((), reply, reply, is_premise=True)
    return Comparison(reply, [premise] if write.method == "PUT" else [], obstacle)


def _by_fields(write: Write, reply: Any) -> Comparison:
    body = write.body
    schema: Node = {} if write.schema is None else write.table[write.schema]
    declared = members_of(write.table, schema)
    record = reply
    if isinstance(body, list) and isinstance(reply, dict):
        lists = [value for value in reply.values() if isinstance(value, list)]
        record = lists[0] if len(lists) == 1 else reply
    elif isinstance(body, dict):
        record = unwrapped(reply, body.keys() | declared.keys())
        wrapper = _wrapper(body, record) if len(declared) <= 1 else None
        if wrapper is not None and isinstance(record, list):
            record = {wrapper: record}
        elif wrapper is not None:
            record = {wrapper: unwrapped(reply, body[wrapper].keys())}
    walk = Walk(write, record)
    fields = list(walk.fields((), record, body, schema, way_of(write)))
    return Comparison(record, fields, reordered=walk.reordered)


def _wrapper(body: dict[str, Any], record: Any) -> str | None:
    """The body's only member, where that holds what the reply gives bare, as in `{"labels": [1, 2]}`."""
    if len(body) != 1:
        return None
    [(name, inner)] = body.items()
    if isinstance(record, list):
        return name if isinstance(inner, list) else None
    if not isinstance(record, dict) or not isinstance(inner, dict) or name in record:
        return None
    return name if inner.keys() & unwrapped(record, inner.keys()).keys() else None
