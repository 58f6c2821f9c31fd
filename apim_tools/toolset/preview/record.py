"""A read's reply as a value to compare: whole, to notice a conflict, and shaped, to be shown."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from msgspec import DecodeError
from msgspec.json import Decoder

from apim_tools.model import numbers
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome

_DEEPEST = 100
_decode_exactly = Decoder(float_hook=numbers.exact).decode


@dataclass(frozen=True)
class Opaque:
    """A reply that has no fields to compare."""

    why: str
    digest: str = ""


def whole_record(outcome: Outcome) -> Any:
    """Masked, but not shaped. Nothing of it may be shown."""
    body = outcome.body
    if body is not None and body.download is not None:
        facts = [len(body.download), body.headers.get("etag"), body.headers.get("last-modified"), outcome.data]
        return Opaque("is a large file", _digest(repr(facts)))
    if body is None or body.shaped:
        return _comparable(outcome.data, outcome.data)
    return _of_content(body.content)


def shown_record(outcome: Outcome) -> Any:
    body = outcome.body
    if body is None or not body.shaped:
        return whole_record(outcome)
    if body.content.kind != "json":
        return Opaque("has no fields once the route's shape is applied")
    return _of_content(body.content)


def _of_content(content: Content) -> Any:
    data = content.data
    if content.kind == "json" and content.rounded:
        with suppress(DecodeError, RecursionError):
            data = _decode_exactly(content.text)
    return _comparable(data, content.text)


def _comparable(data: Any, text: Any) -> Any:
    if data is None:
        return Opaque("is empty")
    if isinstance(data, bytes):
        return Opaque("is a file", _digest(data))
    if _is_too_deep(data):
        return Opaque("is nested too deeply", _digest(text) if isinstance(text, str) else "")
    return data


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(_DEEPEST):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in members for value in values if isinstance(value, dict | list)]
    return bool(level)


def _digest(content: str | bytes) -> str:
    return sha256(content if isinstance(content, bytes) else content.encode(errors="replace")).hexdigest()
