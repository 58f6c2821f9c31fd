"""A description given as a dict."""

import json
from collections.abc import Mapping
from datetime import date, time
from itertools import chain
from operator import length_hint, methodcaller
from typing import Any, NoReturn

import msgspec

from apim_tools.base import limits
from apim_tools.base.errors import SourceError
from apim_tools.generate.sources.errors import too_large
from apim_tools.model.description import Description

_LOCATION = "the description given as a dict"
_BYTES_PER_VALUE = 16  # Less than a value takes in any real file, with its key and punctuation.


class Memory:
    """Takes a snapshot at each fetch: later changes to the dict reach the next catalog, and no earlier one."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._document = document

    def __repr__(self) -> str:
        return "{...}"

    def _whole_address(self) -> str:
        return ""  # A dict is never down.

    def fetch(self, previous: Description | None) -> Description:
        content = snapshot(self._document)
        if previous and previous.content == content:
            return previous
        return Description(content=content, location=_LOCATION, neighbour=_no_neighbour)


def snapshot(document: Mapping[str, Any]) -> bytes:
    """The document as JSON."""
    _check_extent(document)
    return _encode(document)


def _no_neighbour(reference: str) -> NoReturn:
    raise SourceError(f"{_LOCATION} cannot refer to other files. Give its path or URL in place of the dict.")


def _check_extent(document: Mapping[str, Any]) -> None:
    """A dict can hold itself, or one part a billion times over; an encoder would write it all out."""
    level: list[Any] = [document]
    size = 0
    for _ in range(limits.MAX_NESTING):
        mappings, sequences = _containers(level)
        if not mappings and not sequences:
            return
        size += _BYTES_PER_VALUE * sum(map(len, chain(mappings, sequences)))
        if size > limits.MAX_DESCRIPTION_BYTES:
            raise SourceError(f'{too_large(_LOCATION)} Where it holds itself, or repeats a part, use "$ref".')
        level = list(chain.from_iterable(chain(map(methodcaller("values"), mappings), sequences)))
        size += sum(map(length_hint, level))
    raise SourceError(
        f"{_LOCATION} holds itself, or is nested more than {limits.MAX_NESTING} levels deep. "
        'Write a recursive schema with "$ref".'
    )


def _containers(values: list[Any]) -> tuple[list[Any], list[Any]]:
    kinds = set(map(type, values))  # Asking once for each type is far quicker than once for each value.
    mappings = {kind for kind in kinds if issubclass(kind, Mapping)}
    sequences = {kind for kind in kinds if issubclass(kind, list | tuple)}
    return [v for v in values if type(v) in mappings], [v for v in values if type(v) in sequences]


def _encode(document: Mapping[str, Any]) -> bytes:
    try:
        try:
            return msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode(document)
        except (TypeError, ValueError):  # The slower encoder also takes True and None as keys, as YAML 1.1 gives them.
            return json.dumps(document, default=_plain).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise SourceError(f"{_LOCATION} is not JSON: {error}. Use dicts, lists, text, numbers and booleans.") from None


def _plain(value: object) -> object:
    """Round-trip YAML loaders give subclasses of the plain types."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, date | time):
        return value.isoformat()
    for kind in (str, int, float):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")
