"""Nulls that were left out of a merge patch.

There null removes a field, but models also give it for "no value". So it is dropped, and the reply says so.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from apim_tools.request.arguments.problems import dotted
from apim_tools.request.arguments.repair import from_json
from apim_tools.request.dialects.values import Path

_LONGEST_LIST = 150


class Checked(dict[str, Any]):
    """Checked arguments that know what the check left out."""

    dropped_nulls: str = ""
    """A sentence for the reply."""
    dropped_paths: tuple[Path, ...] = ()


def dropped_nulls_of(arguments: Mapping[str, Any]) -> str:
    return arguments.dropped_nulls if isinstance(arguments, Checked) else ""


def noting_dropped_nulls(given_body: Mapping[str, Any], checked: dict[str, Any], set_null: str) -> Checked:
    """`given_body` are the unchecked arguments that make up the body. `set_null` is that argument's name."""
    result = Checked(checked)
    result.dropped_paths = tuple(_dropped(given_body, checked, ()))
    paths = ", ".join(map(dotted, result.dropped_paths))
    if paths:
        listed = paths if len(paths) <= _LONGEST_LIST else paths[:_LONGEST_LIST] + "..."
        result.dropped_nulls = f"null left these unchanged: {listed}. To remove a field, list it in {set_null}."
    return result


def with_dropped_nulls(checked: Checked) -> dict[str, Any]:
    """A copy with the nulls back in their places, so that a later check tells of them again."""
    restored = copy.deepcopy(dict(checked))
    for *parents, name in checked.dropped_paths:
        holder: Any = restored
        for parent in parents:
            holder = holder[parent]
        holder[name] = None
    return restored


def _dropped(given: Any, checked: Any, path: Path) -> Iterator[Path]:
    """An array is replaced whole, so a null inside one removes nothing."""
    given = from_json(given, dict)
    if not isinstance(given, Mapping) or not isinstance(checked, Mapping):
        return
    for name, value in given.items():
        if name in checked:
            yield from _dropped(value, checked[name], (*path, name))
        elif value is None:
            yield (*path, name)
