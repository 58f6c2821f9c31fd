"""Decimals with more digits than a float holds. A script gets floats, as from `json.loads`, and writes back the digits.

On its way through the script's record, a value that holds such a number is `{_TEXT: its JSON text}`.
"""

import json
import re
from collections import defaultdict
from decimal import Decimal
from typing import Any

from apim_tools.model.numbers import as_written

_TEXT = "\0json"
_LONG = re.compile(r"[0-9][0-9.]{16}")
_SHORT_DIGITS = 12  # A script may come by a number this short itself, but hardly by a longer one that it also read.


def has_long_numbers(json_text: str) -> bool:
    return _LONG.search(json_text) is not None


def packed(value: Any, json_text: str) -> Any:
    return {_TEXT: json_text} if has_long_numbers(json_text) else value


class Digits:
    """The long numbers that one script has read, by the float that stands for them."""

    def __init__(self) -> None:
        self._read: defaultdict[float, set[Decimal]] = defaultdict(set)

    def unpacked(self, value: Any) -> Any:
        if isinstance(value, dict) and value.keys() == {_TEXT}:
            return json.loads(value[_TEXT], parse_float=self._note)
        return value

    def restored(self, value: Any) -> Any:
        """Raises `ValueError` where it is not sure which digits a float stands for."""
        if not self._read:
            return value
        if isinstance(value, dict):
            return {key: self.restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.restored, value))
        return self._digits_of(value) if isinstance(value, float) and value in self._read else value

    def _note(self, text: str) -> float:
        rounded = float(text)
        number = as_written(text)
        # Some servers print every float with 17 digits, so that 0.1 is 0.10000000000000001.
        is_a_float = _is_short(rounded) and text == f"{rounded:.17g}"
        if isinstance(number, Decimal) and has_long_numbers(text) and not is_a_float:
            self._read[rounded].add(number)
        return rounded

    def _digits_of(self, rounded: float) -> Decimal:
        number, *others = sorted(self._read[rounded])
        may_be_the_scripts_own = _is_short(rounded) and number != Decimal(repr(rounded))
        if others or may_be_the_scripts_own:
            raise ValueError(
                f"Not sent: {rounded!r} may be {number} from a reply, which a float can't hold. "
                'Pass the number that you mean as decimal.Decimal("...").'
            )
        return number


def _is_short(number: float) -> bool:
    return float(f"{number:.{_SHORT_DIGITS}g}") == number
