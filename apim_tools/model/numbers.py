"""Numbers that keep their digits. One that a float can't hold is a `Decimal`, from its text to the wire."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from msgspec import MsgspecError, to_builtins
from msgspec.json import Decoder, Encoder

_LARGEST_EXPONENT = 300
_ENDS_IN_ZERO = re.compile(r"-?[0-9]{1,100}\.[0-9]{0,98}0(E-[0-9]{1,2})?|-?0E-[0-9]{1,2}")


def exact(given: str | Decimal) -> float | Decimal:
    """A float wherever that loses nothing."""
    rounded = float(given)
    try:
        number = Decimal(given)
    except InvalidOperation:  # Its exponent is too large even for a Decimal.
        return rounded
    is_long = abs(rounded) > 2**53 and "E" not in str(number)  # As a float, it could no longer pass for an integer.
    is_lossy = is_long or Decimal(repr(rounded)) != number
    return number if is_lossy and abs(number.adjusted()) < _LARGEST_EXPONENT else rounded


def as_written(given: str | Decimal) -> float | Decimal:
    """Like `exact`, but zeros at the end count too: "1500000000.000100" may be an id."""
    number = exact(given)
    if isinstance(number, Decimal) or not _ENDS_IN_ZERO.fullmatch(str(given)):
        return number
    return Decimal(given)


def is_whole(number: float | Decimal) -> bool:
    """Past 2**53 a float is whole only because it has lost digits."""
    return number == int(number) and (isinstance(number, Decimal) or abs(number) <= 2**53)


def number_text(number: float | Decimal) -> str:
    """Few servers read 1e-07, and an id of 4711.0 finds nothing. A `Decimal` keeps its zeros."""
    if isinstance(number, float) and is_whole(number):
        return str(int(number))
    return format(Decimal(str(number)), "f")


def as_plain(value: Any) -> Any:
    """The value with each `Decimal` as text, for a store that takes only JSON's own types."""
    return to_builtins(value)


def from_plain(value: Any, originals: list[Any]) -> Any:
    """Undoes `as_plain` after an edit. `originals` are what stood in this place; a list's items share one place."""
    if isinstance(value, Mapping):
        objects = [each for each in originals if isinstance(each, dict)]
        return {key: from_plain(item, [each.get(key) for each in objects]) for key, item in value.items()}
    if isinstance(value, list):
        items = [item for each in originals if isinstance(each, list) for item in each]
        return [from_plain(item, items) for item in value]
    if isinstance(value, str) and Decimal in map(type, originals) and value not in originals:
        with suppress(MsgspecError, UnicodeError):
            return number if type(number := decode(value)) in (int, float, Decimal) else value
    return value


decode = Decoder(float_hook=as_written).decode
encode = Encoder(decimal_format="number").encode
