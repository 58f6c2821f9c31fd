"""Checks a tool's arguments while their types are known. The host would get a match or a function as its repr."""

import collections
import datetime
import decimal
from typing import Any

__all__ = ["checked", "guarded", "named"]

_SCALARS = (str, int, float, bytes, type(None), decimal.Decimal, datetime.date, datetime.time)
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_LIST = "If it holds items, wrap it in list(...)."
_ADVICE = {
    "Match": "Use its .group().",
    "HASH": "Use its .hexdigest().",
    "timedelta": "Use its .total_seconds().",
    "function": "Call it.",
    "StringIO": "Use its .getvalue().",
}
_guards: dict[Any, Any] = {}


def checked(value: Any) -> Any:
    if not isinstance(value, _SCALARS):
        for part in _parts(value):
            if not isinstance(part, _SCALARS):
                checked(part)
    return value


def _parts(value: Any) -> Any:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, _SEQUENCES):
        return value
    if hasattr(value, "__dataclass_fields__"):
        return [getattr(value, name) for name in value.__dataclass_fields__]
    kind = type(value).__name__
    raise TypeError(f"Not sent: a value of type {kind} is not JSON data. {_ADVICE.get(kind, _LIST)}")


def guarded(tool: Any) -> Any:
    """For a tool that is used as a value. The script may have given the tool's name to something else."""
    if type(tool).__name__ not in ("function", "builtin_function_or_method") or not repr(tool).endswith("external>"):
        return tool
    if tool not in _guards:
        _guards[tool] = lambda *args, **kwargs: tool(*map(named, args[:1]), *checked(args[1:]), **checked(kwargs))
    return _guards[tool]


def named(value: Any) -> Any:
    """A first argument, which may be a tool itself, as in `call_each(addItem, ...)`. The host gets a tool's name."""
    for tool, guard in _guards.items():
        if guard is value:
            return tool
    return checked(value)
