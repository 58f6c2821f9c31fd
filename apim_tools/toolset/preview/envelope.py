"""Finds the record inside a reply such as `{"data": {...}, "status": "ok"}`."""

from collections.abc import Set
from typing import Any

from apim_tools.toolset.preview.identity import has_identity

_USUAL_NAMES = ("data", "result", "results", "item", "record", "value", "payload", "response", "attributes", "fields")
_MOST_LAYERS = 3


def unwrapped(reply: Any, names: Set[str]) -> Any:
    """`names` are the members that the write sends or could send. One of those is never an envelope."""
    for _ in range(_MOST_LAYERS):
        inner = _inner(reply, names)
        if inner is None:
            break
        reply = inner
    return reply


def _inner(reply: Any, names: Set[str]) -> dict[str, Any] | None:
    if not isinstance(reply, dict):
        return _as_object(reply, names)
    objects = {name: _as_object(value, names) for name, value in reply.items() if name not in names}
    candidates = {name: inner for name, inner in objects.items() if inner is not None}
    if has_identity(reply):  # It is a record itself, so its `owner` is not the record, whatever members that has.
        usual = [inner for name, inner in candidates.items() if name in _USUAL_NAMES]
        return next((inner for inner in usual if len(names & inner.keys()) > len(names & reply.keys())), None)

    def likeness(name: str) -> tuple[int, bool, bool]:
        return len(names & candidates[name].keys()), name in _USUAL_NAMES, has_identity(candidates[name])

    best = max(candidates, key=likeness, default=None)
    if best is None:
        return None
    shared, is_usual, is_identified = likeness(best)
    shared_outside = len(names & reply.keys())
    if shared_outside:
        is_envelope = shared > shared_outside or (shared == shared_outside and is_usual)
    else:
        is_envelope = shared > 0 or is_usual or is_identified
    return candidates[best] if is_envelope else None


def _as_object(value: Any, names: Set[str]) -> dict[str, Any] | None:
    """Some servers give a record as a list of one."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) and names & value[0].keys():
        return value[0]
    return value if isinstance(value, dict) else None
