"""JSON, decoded only where it is looked at: most of a description is replies and examples that no tool needs.

A value may thus still be `Raw` bytes. `members` and `skim` open one level of it, and `whole` all of it.
"""

import json
import re
import sys
from contextlib import suppress
from itertools import accumulate
from typing import Any

from msgspec import MsgspecError, Raw, ValidationError
from msgspec.json import Decoder

from apim_tools.base.limits import MAX_NESTING
from apim_tools.openapi.syntax.failure import Unreadable, too_deep

_WHOLE = Decoder()
_MEMBERS = Decoder(dict[str, Raw])
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|#[^\n]*|/\*.*?(?:\*/|\Z)|^(?:\.\.\.|---|%YAML).*?$", re.S | re.M)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.S)
_NO_BRACKET = re.compile(rf'(?:{_STRING}|[^"\[\]{{}}]++)++'.encode(), re.S)
_LONE_SURROGATE = re.compile(r"(\\ud[89ab]..\\ud[c-f]..|\\\\)|\\ud[89a-f]..", re.I)
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_SMALL = 2**20


def read_json(data: bytes, shape: Decoder[Any] | None) -> Any:
    # A large file skips this depth scan and relies on the recursion limit, unless the program raised that limit.
    if len(data) < _SMALL or sys.getrecursionlimit() > 5_000:
        _check_nesting(data)
    try:
        with suppress(ValidationError):
            return (shape or _MEMBERS).decode(data)
        return _MEMBERS.decode(data)
    except RecursionError:
        raise too_deep() from None
    except MsgspecError:
        return _leniently(data)


def whole(value: Any) -> Any:
    if type(value) is not Raw:
        return value
    try:
        return _WHOLE.decode(value)
    except MsgspecError:
        return _leniently(bytes(value))


def skim(value: Any, decoder: Decoder[Any]) -> dict[Any, Any]:
    """An object's members, as far as the decoder's type opens them; nothing where the value is no object."""
    if type(value) is Raw:
        try:
            value = decoder.decode(value)
        except MsgspecError:
            value = whole(value)
    return value if isinstance(value, dict) else {}


def members(value: Any) -> dict[Any, Any]:
    return skim(value, _MEMBERS)


def _check_nesting(data: bytes) -> None:
    depths = accumulate(map(_STEP.__getitem__, _NO_BRACKET.sub(b"", data)))
    if MAX_NESTING + 1 in depths:
        raise too_deep()


def _leniently(data: bytes) -> Any:
    """Reads what editors allow and JSON doesn't: comments, a last comma, NaN, raw tabs in strings."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), data.decode())
    text = _LAST_COMMA.sub(lambda found: found[1] or "", text)
    text = _LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", text)
    _check_nesting(text.encode())
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the JSON ends too early; the file may be cut short" if cut else f"it is not valid JSON ({error.msg})"
        raise Unreadable(cause, error.lineno) from None
    except ValueError:
        raise Unreadable("it holds a number with too many digits") from None
