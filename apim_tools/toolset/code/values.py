"""A script's values as JSON data."""

import datetime
import json
from decimal import Decimal
from typing import Any

from pydantic_monty import MontyClassProxy

from apim_tools.model.numbers import as_plain, as_written, exact
from apim_tools.toolset.code.digits import has_long_numbers
from apim_tools.toolset.script_limits import Stopped

_BYTES_A_VALUE = 64
_DEEPEST = 100
_LONGEST_INTEGER_BITS = 14_000  # Python refuses to print more than 4,300 digits.


class Converter:
    """Counts what it makes, because a value that refers to one list many times is far larger as JSON.

    With `strict`, a value that has no JSON form raises `TypeError`. Without it, the value's repr stands in.
    """

    def __init__(self, max_bytes: int, *, strict: bool) -> None:
        self._room = max_bytes
        self._strict = strict

    def plain(self, value: Any, depth: int = 0) -> Any:
        self._room -= _BYTES_A_VALUE + (len(value) if isinstance(value, str | bytes) else 0)
        if (
            self._room < 0
            or depth > _DEEPEST
            or (isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS)
        ):
            raise Stopped("MemoryError: a value is too large, or too deeply nested, to leave the script.")
        match value:
            case dict():
                return {self._key(key, depth + 1): self.plain(item, depth + 1) for key, item in value.items()}
            case list() | tuple():
                return [self.plain(item, depth + 1) for item in value]
            case set() | frozenset():  # Their order would differ in the process that resumes the script.
                return sorted(self.plain(list(value), depth), key=_rank)
            case MontyClassProxy() if not value.is_dataclass and any(name[0] == "_" for name in value.attributes):
                return f"<{value.name} object>"  # Such as a generator. No tool is ever given one.
            case MontyClassProxy():
                return self.plain(value.attributes, depth)
        return self._scalar(value)

    def _key(self, key: Any, depth: int) -> str:
        key = self.plain(key, depth)
        return key if isinstance(key, str) else json.dumps(key, ensure_ascii=False)

    def _scalar(self, value: Any) -> Any:
        match value:
            case None | str() | int() | float():
                return value
            case datetime.date() | datetime.time():
                return value.isoformat()
            case Decimal() if value.is_finite():
                number = as_written(value) if has_long_numbers(str(value)) else exact(value)
                return number if self._strict else as_plain(number)
        if not self._strict:
            return repr(value)
        advice = " Pass the handle that save(value, filename) returns." if isinstance(value, bytes) else ""
        raise TypeError(f"a value of type {type(value).__name__} is not JSON data.{advice}")


def _rank(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))
