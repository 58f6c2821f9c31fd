"""A JSON Patch (RFC 6902), step by step. Each step is compared with the record as the earlier steps leave it."""

from collections.abc import Iterator
from typing import Any

from apim_tools.model import numbers
from apim_tools.toolset.preview.fields import ABSENT, Field, Missing, Path, label
from apim_tools.toolset.preview.identity import item_key

_DEEPEST = 100


def is_json_patch(body: Any) -> bool:
    steps = body if isinstance(body, list) else []
    return bool(steps) and all(isinstance(step, dict) and {"op", "path"} <= _lowered(step).keys() for step in steps)


def first_names(steps: list[dict[str, Any]]) -> set[str]:
    """The record's own members that the steps name."""
    return {name for step in steps for name in _tokens(_lowered(step)["path"])[:1]}


def patched_fields(steps: list[dict[str, Any]], record: Any) -> list[Field]:
    patch = _Patch(record)
    return [field for step in steps for field in patch.apply(_lowered(step))]


class _Patch:
    def __init__(self, record: Any) -> None:
        self._record = record

    def apply(self, step: dict[str, Any]) -> Iterator[Field]:
        op = str(step["op"]).lower()
        if op in ("add", "replace"):
            yield from self._set(step["path"], step.get("value"), inserts=op == "add")
        elif op == "remove":
            yield from self._set(step["path"], Missing.REMOVED)
        elif op in ("move", "copy"):
            yield from self._transfer(step, removes=op == "move")
        elif op != "test":  # A server may have steps of its own, such as "increment".
            yield from self._set(step["path"], f"({op} {numbers.encode(step.get('value')).decode()})")

    def _transfer(self, step: dict[str, Any], *, removes: bool) -> Iterator[Field]:
        source, values = self._follow(step.get("from", ""))
        in_words = f"(the value of {label(source)})"
        value = in_words if values[-1] is ABSENT else values[-1]
        yield Field(source, values[-1], values[-1], is_premise=True)
        if removes:
            yield from self._set(step.get("from", ""), Missing.REMOVED)
        *premises, target = self._set(step["path"], in_words, inserts=True)
        yield from premises
        # The value stays in the record only as words, since a few copies of copies would outgrow any memory.
        yield Field(target.path, target.before, value)

    def _set(self, pointer: Any, value: Any, *, inserts: bool = False) -> Iterator[Field]:
        path, values = self._follow(pointer)
        is_new_item = inserts and bool(path) and isinstance(values[-2], list)
        for depth, part in enumerate(path[:-1], start=1):
            item = values[depth]
            key = item_key([item]) if isinstance(part, int) and isinstance(item, dict) else None
            if key:
                yield Field((*path[:depth], key), item[key], item[key], is_premise=True)
        if is_new_item:
            yield Field(path[:-1] if path[-1] == "-" else path, Missing.NEW_ITEM, value)
        else:
            yield Field(path, values[-1], value)
        if len(path) <= _DEEPEST:
            self._record = _rebuilt(path, values, value, is_new_item=is_new_item)

    def _follow(self, pointer: Any) -> tuple[Path, list[Any]]:
        """The pointer's path, and the values along it, from the record to the last."""
        path: list[str | int] = []
        values = [self._record]
        for token in _tokens(pointer):
            holder = values[-1]
            if isinstance(holder, list) and token.isdecimal() and len(token) < 10:
                path.append(int(token))
                values.append(holder[int(token)] if int(token) < len(holder) else ABSENT)
            else:
                path.append(token)
                values.append(holder.get(token, ABSENT) if isinstance(holder, dict) else ABSENT)
        return tuple(path), values


def _rebuilt(path: Path, values: list[Any], value: Any, *, is_new_item: bool) -> Any:
    """The record with the value at the path. Only the containers on the way are copied."""
    for part, holder in zip(reversed(path), reversed(values[:-1]), strict=True):
        if isinstance(holder, list):
            start = part if isinstance(part, int) else len(holder)
            rest = holder[start if is_new_item else start + 1 :]
            value = [*holder[:start], *([] if value is Missing.REMOVED else [value]), *rest]
        else:
            members = {**holder, part: value} if isinstance(holder, dict) else {part: value}
            value = {name: item for name, item in members.items() if item is not Missing.REMOVED}
        is_new_item = False
    return value


def _tokens(pointer: Any) -> list[str]:
    tokens = str(pointer).removeprefix("/").split("/") if pointer else []
    return [token.replace("~1", "/").replace("~0", "~") for token in tokens]


def _lowered(step: dict[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in step.items()}
