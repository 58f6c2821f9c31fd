"""Dotted paths into JSON, such as "labels.name". A path goes through a list into each of its items."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from apim_tools.base.errors import nearest

_SAMPLED = 50
_MOST_PATHS = 1000
_DEEPEST = 5


def pick(value: Any, path: str) -> Any:
    """What the path leads to, or None."""
    if isinstance(value, list):
        return [pick(item, path) for item in value]
    for member, rest in _steps(value, path):
        return pick(member, rest) if rest else member
    return None


def has(value: Any, path: str, *, or_may_have: bool = False) -> bool:
    """`or_may_have` also counts a path that runs into a null or an empty list, which another record may fill."""
    pending = [(value, path)]
    while pending:
        value, path = pending.pop()
        if not path or (or_may_have and value in (None, [], {})):
            return True
        if isinstance(value, list):
            pending += ((item, path) for item in value)
        else:
            pending += _steps(value, path)
    return False


def projected(value: Any, paths: Iterable[str]) -> dict[str, Any]:
    return {path: pick(value, path) for path in paths}


def paths_in(records: Sequence[Any]) -> list[str]:
    """The paths of the first records' plain values."""
    found = dict.fromkeys(path for record in records[:_SAMPLED] for path in islice(_paths(record, ()), _MOST_PATHS))
    parents = {path[:length] for path in found for length in range(len(path))}
    return [".".join(path) for path in found if path and path not in parents][:_MOST_PATHS]


def why_missing(records: Sequence[Any], path: str) -> str:
    known = paths_in(records)
    if not known:
        return f'"{path}" is not there: this has no fields'
    if "." in path and has(records, path, or_may_have=True):
        parent = path.rpartition(".")[0]
        if all(pick(record, parent) in (None, [], {}) for record in records):
            return f'"{path}" is not there, because "{parent}" is always null or empty'
    tops = list(dict.fromkeys(each.partition(".")[0] for each in known))
    same_end = [each for each in known if each.endswith(f".{path}")]
    close = list(dict.fromkeys(same_end[:3] + nearest(path, [*known, *tops], 4)))
    advice = f"The nearest are {', '.join(close)}" if close else f"The fields are {', '.join(tops[:40])}"
    return f'there is no field "{path}". {advice}'


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value, with its place."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            pending += ((f"{path}.{key}" if path else key, item) for key, item in reversed(value.items()))
        elif isinstance(value, list):
            pending += ((f"{path}[{index}]", value[index]) for index in reversed(range(len(value))))
        else:
            yield path, value


def _steps(value: Any, path: str) -> Iterator[tuple[Any, str]]:
    """The members that the path may start with, each with the rest of it. A key may itself hold dots."""
    key = path if isinstance(value, dict) else ""
    while key:
        if key in value:
            yield value[key], path[len(key) + 1 :]
        key = key.rpartition(".")[0]


def _paths(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, ...]]:
    if not (isinstance(value, dict | list) and value and depth < _DEEPEST):
        yield path
    elif isinstance(value, list):
        for item in value[:3]:
            yield from _paths(item, path, depth + 1)
    else:
        for key, item in value.items():
            yield from _paths(item, (*path, key), depth + 1)
