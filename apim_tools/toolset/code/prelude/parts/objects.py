"""Attributes and exceptions. The sandbox lacks much that CPython has, and a script must not take that for its data."""

import re
from typing import Any

__all__ = ["callable", "delete", "get_attribute", "has_attribute", "is_gap", "method"]

CPYTHON: dict[str, str] = {}  # The host fills it in: the attributes of each built-in type, with spaces around each.

_CLASS_METHODS = ("fromkeys", "maketrans", "fromisoformat", "fromtimestamp", "strptime", "now", "today")
_HIDDEN = ("__dict__", "__class__", "__doc__", "__cause__", "__context__", "__traceback__")
_MISSING = re.compile(r"(?:type object )?'(?:[^']*\.)?([^'.]+)'(?: object)? has no attribute '([^']+)'")
_UNSUPPORTED = r"(?i)monty|sandbox|cannot suspend|not (yet )?(supported|implemented)(?! between)|not (yet )?support\b"
_GAPS = {  # By the type of an error, the words with which the sandbox may raise it where CPython would not.
    "ImportError": "",
    "ModuleNotFoundError": "",
    "PermissionError": "Permission denied",
    "NotImplementedError": _UNSUPPORTED,
    "RuntimeError": "^Internal error in monty",
    "LookupError": "^unknown (encoding|error handler)",
    "ValueError": r"^(invalid literal for int|could not convert string).*[^\D0-9]",
    "PatternError": "limit",
    "TypeError": _UNSUPPORTED
    + r"|takes (no|exactly|at most)|keyword argument|expected at most|^(search|match|fullmatch|find[a-z]+)\(\) takes"
    r"|to bytes$|timedelta' and 'float|float' and 'datetime.timedelta|numerator|^print\(\)|is not JSON data",
}


def _in_cpython(kind: str, name: str) -> bool:
    return kind == "module" or f" {name} " in CPYTHON.get(kind, "") or name in _HIDDEN


def _kind(value: Any) -> str:
    return value.__name__ if isinstance(value, type) else type(value).__name__


def has_attribute(value: Any, name: str) -> bool:
    if hasattr(value, name):
        return True
    if _kind(value) == "module" or name in _HIDDEN:
        raise NotImplementedError(f"The sandbox can't tell whether this has {name}. Use isinstance().")
    return _in_cpython("tuple" if isinstance(value, tuple) else _kind(value), name)


def get_attribute(value: Any, name: str, *default: Any) -> Any:
    if not hasattr(value, name) and has_attribute(value, name):
        raise NotImplementedError(f"The sandbox can't get {name} with getattr(). Write value.{name}(...).")
    return getattr(value, name, *default)


def method(owner: Any, name: str, call: Any) -> Any:
    """A built-in method as a value, as in `key=str.lower`. `call` calls it on its first argument."""
    if hasattr(owner, name) or not _in_cpython(_kind(owner), name):
        return getattr(owner, name)
    if isinstance(owner, type) and name not in _CLASS_METHODS:
        return lambda value, *args, **kwargs: call(_instance(value, owner, name), *args, **kwargs)
    return lambda *args, **kwargs: call(owner, *args, **kwargs)


def _instance(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"descriptor '{name}' for '{kind.__name__}' objects doesn't apply to a '{_kind(value)}' object")
    return value


def callable(value: Any) -> bool:
    return isinstance(value, type) or has_attribute(value, "__call__")


def delete(container: Any, key: Any) -> None:
    if isinstance(container, list) and isinstance(key, slice):
        for index in sorted(range(len(container))[key], reverse=True):
            container.pop(index)
    elif isinstance(container, list):
        container[key] = None  # This raises CPython's error for a bad index.
        container.pop(key)
    elif not isinstance(container, dict):
        raise NotImplementedError("The sandbox has del only for an item of a dict or a list.")
    elif key in container or _kind(container) != "Counter":
        container.pop(key)


def is_gap(error: BaseException, is_read: bool) -> bool:
    """Whether CPython might not have raised this. `is_read` says whether the handler looks at the exception."""
    text = str(error)
    if isinstance(error, AttributeError):
        missing = _MISSING.match(text)
        return text.startswith("module ") or bool(missing and _in_cpython(missing[1], missing[2]))
    if isinstance(error, NameError):
        return "'" in text and _in_cpython("builtins", text.split("'")[1])
    if isinstance(error, KeyError):  # The sandbox turns the key into text, so 1 can't be told from "1".
        return is_read and bool(re.fullmatch(r"'(-?[0-9.]+|None|True|False)'|['\"]\(.*\)['\"]", text))
    if isinstance(error, TypeError) and text.endswith("is not JSON serializable"):
        return text.split()[3] not in CPYTHON  # CPython takes a named tuple.
    kind = "PatternError" if isinstance(error, re.error) else type(error).__name__
    return kind in _GAPS and "object does not support" not in text and bool(re.search(_GAPS[kind], text))
