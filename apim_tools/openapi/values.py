"""Takes the value that a field should hold from whatever a description put there."""

import math
from typing import Any

from msgspec.json import encode

from apim_tools.openapi.syntax.json_text import whole

_MOST_DATA = 10_000
_SMALL = 4_096


def text(value: Any) -> str:
    if type(value) is str:
        return value
    value = whole(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int | float) else ""


def keyword(value: Any) -> str:
    return text(value).strip().lower()


def flag(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.strip().lower() in ("true", "yes"))


def mapping(value: Any) -> dict[Any, Any]:
    if type(value) is dict:
        return value
    value = whole(value)
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """A lone value counts as a list of one."""
    value = whole(value)
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def words(value: Any) -> list[str]:
    """Tags or media types, given as strings or as objects with a name."""
    if type(value) is list and len(value) == 1 and type(value[0]) is str and value[0]:
        return value.copy()
    found = [text(item.get("name") if isinstance(item, dict) else item) for item in listed(value)]
    return [word for word in found if word]


def number(value: Any) -> int | float | None:
    if isinstance(value, str):
        try:
            value = int(value) if value.lstrip("-").isdigit() else float(value)
        except ValueError:
            return None
    if type(value) is int and value.bit_length() < 1000:
        return value
    return value if type(value) is float and math.isfinite(value) else None


def is_data(value: Any) -> bool:
    """Whether a default or an allowed value is plain JSON, of a sane size."""
    pending = [(value, 0)]
    for _ in range(_MOST_DATA):
        if not pending:
            return True
        item, depth = pending.pop()
        if isinstance(item, dict | list):
            if depth > 16 or (isinstance(item, dict) and not all(type(key) is str for key in item)):
                return False
            pending += ((child, depth + 1) for child in (item.values() if isinstance(item, dict) else item))
        elif not (item is None or type(item) in (str, bool) or number(item) is not None):
            return False
    return False


def identity(value: Any, alive: list[Any]) -> bytes | int:
    """A key for what is made from a value: its text, since descriptions spell the same things out over and over.

    A large one goes by its id, and is added to `alive` so that the id is not reused.
    """
    try:
        if len(written := encode(value)) <= _SMALL:
            return written
    except (TypeError, ValueError, RecursionError):  # YAML can hold what JSON can't.
        pass
    alive.append(value)
    return id(value)
