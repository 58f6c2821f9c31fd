"""A place in a record, with the value that it has and the value that a write gives it."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

_PLAIN_NAME = re.compile(r"[\w$@/-]+")


class Missing(Enum):
    """Why a field has no value. Each is worded as a reviewer reads it."""

    ABSENT = "(not in the reply)"
    NEW_ITEM = "(new item)"
    REMOVED = "removed"
    LEFT_OUT = "left out, so the server may clear it"


ABSENT = Missing.ABSENT


class Item(NamedTuple):
    """The item of a list whose member `key` has this value."""

    key: str
    value: str


Path = tuple[str | int | Item, ...]


@dataclass(frozen=True)
class Field:
    path: Path
    before: Any
    after: Any
    is_premise: bool = False
    """Whether the write only relies on the value, as a JSON Patch does on which item is first. It is not shown."""

    @property
    def is_change(self) -> bool:
        return not self.is_premise and not same(self.before, self.after)


def label(path: Path) -> str:
    """Such as `spec.containers[name=web].args[0]`. A name is quoted where it could pass for a path."""
    text = ""
    for part in path:
        if isinstance(part, Item):
            text += f"[{part.key}={_quoted_if_odd(part.value)}]"
        elif isinstance(part, str) and _PLAIN_NAME.fullmatch(part):
            text += f".{part}"
        else:
            text += f"[{json.dumps(part, ensure_ascii=False)}]"
    return text.removeprefix(".") or "(the whole record)"


def _quoted_if_odd(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def same(one: Any, other: Any) -> bool:
    """Equality as JSON means it: 1.10 is 1.1, and true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(value, other[name]) for name, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if is_number(one) and is_number(other):
        return Decimal(str(one)) == Decimal(str(other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_name(value: Any) -> bool:
    """Whether the value could be a name or an id."""
    return isinstance(value, str | int) and not isinstance(value, bool)


def is_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
