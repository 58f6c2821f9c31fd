"""How a record as it was shown differs from the true one, and whether a write would pass that difference on.

A loss may be stored, so it holds the digests of values and never the values.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from numbers import Number
from typing import Any

from msgspec import Struct

from apim_tools.storage.digests import digest
from apim_tools.toolset.workspace.fields import leaves

Path = tuple[str, ...]
EACH = "[]"
"""In a path, stands for every item of a list."""

_DEEPEST = 24
_SAMPLE_CHARS = 32
_LEAST_EMBEDDED_CHARS = 3
_LEAST_MOVED_CHARS = 12
_SAMPLED_ITEMS = 5


class Sample(Struct, frozen=True, array_like=True):
    """A few characters, which can be found again in a longer text."""

    length: int
    digest: str

    @classmethod
    def of(cls, text: str) -> "Sample":
        return cls(len(text), _digest(text))

    def is_in(self, text: str) -> bool:
        starts = range(len(text) - self.length + 1)
        return any(_digest(text[start : start + self.length]) == self.digest for start in starts)


class Hidden(Struct, frozen=True, array_like=True, tag="hidden"):
    """A member that was not shown, or not in full."""

    path: Path


class Shortened(Struct, frozen=True, array_like=True, tag="shortened"):
    """A list that was shown without some of its items."""

    path: Path
    first_shown: list[str]
    one_missing: str

    def is_repeated_by(self, value: Any) -> bool:
        if not isinstance(value, list):
            return False
        items = set(map(_fingerprint, value))
        is_from_the_reply = not self.first_shown or not items.isdisjoint(self.first_shown)
        return is_from_the_reply and self.one_missing not in items


class Rewritten(Struct, frozen=True, array_like=True, tag="rewritten"):
    """A value that was shown in place of the true one. The samples of a text are from where the two differ."""

    path: Path | None
    """None for a text that a shape gave a new name, and that may therefore come back in any field."""
    shown: str
    shown_sample: Sample | None = None
    true_sample: Sample | None = None
    least_chars: int = 0
    """A shorter text is nearer to the one shown than to the true one."""

    def is_repeated_by(self, value: Any) -> bool:
        if _fingerprint(value) == self.shown:
            return True
        if not (isinstance(value, str) and self.shown_sample):
            return False
        is_true_text = self.true_sample and len(value) >= self.least_chars and self.true_sample.is_in(value)
        return not is_true_text and self.shown_sample.is_in(value)


Loss = Hidden | Shortened | Rewritten


def losses_between(true: Any, shown: Any, path: Path = ()) -> Iterator[Loss]:
    if len(path) > _DEEPEST or true == shown:
        return
    if isinstance(true, dict) and isinstance(shown, dict):
        yield from _in_members(true, shown, path)
    elif isinstance(true, list) and isinstance(shown, list):
        yield from _in_items(true, shown, path)
    elif isinstance(true, str) and isinstance(shown, str):
        yield _rewritten_text(true, shown, path)
    elif _is_part_of(true, shown):  # An API may well take a label's name in place of the label.
        yield Hidden(path)
    else:
        yield Rewritten(path, _fingerprint(shown))


def values_at(value: Any, path: Path | None) -> list[Any]:
    """What a write has at this path, or with None, all its plain values."""
    if path is None:
        return [leaf for _, leaf in leaves(value)]
    found = [value]
    for step in path:
        if step == EACH:
            found = [item for each in found if isinstance(each, list) for item in each]
        else:
            found = [each[step] for each in found if isinstance(each, dict) and step in each]
    return found


def _in_members(true: dict[str, Any], shown: dict[str, Any], path: Path) -> Iterator[Loss]:
    for name, value in true.items():
        if name in shown:
            yield from losses_between(value, shown[name], (*path, name))
        elif value not in (None, "", [], {}):
            yield Hidden((*path, name))
    for name, value in shown.items():
        is_new_text = name not in true and isinstance(value, str) and len(value) >= _LEAST_MOVED_CHARS
        if is_new_text and not _is_part_of(true, value):
            yield _renamed_text(true, value)


def _in_items(true: list[Any], shown: list[Any], path: Path) -> Iterator[Loss]:
    in_reply = list(map(_fingerprint, shown))
    known = set(in_reply)
    missing = [fingerprint for fingerprint in map(_fingerprint, true) if fingerprint not in known]
    if missing and len(shown) < len(true):
        yield Shortened(path, in_reply[:_SAMPLED_ITEMS], missing[-1])
    elif missing:  # Otherwise the items were only sorted.
        for true_item, shown_item in zip(true, shown, strict=False):
            yield from losses_between(true_item, shown_item, (*path, EACH))


def _renamed_text(true: dict[str, Any], shown: str) -> Rewritten:
    texts = [leaf for _, leaf in leaves(true) if isinstance(leaf, str)]
    source = max(texts, key=lambda text: _shared_chars(text, shown), default="")
    return _rewritten_text(source, shown, None)


def _rewritten_text(true: str, shown: str, path: Path | None) -> Rewritten:
    kept = shown.rstrip(".… ")
    if true.startswith(kept):
        shown_part = kept[:_SAMPLE_CHARS]
        true_part = true[-_SAMPLE_CHARS:]
    else:
        start = max(_shared_chars(true, shown) - _SAMPLE_CHARS // 2, 0)
        shown_part = shown[start : start + _SAMPLE_CHARS]
        true_part = true[start : start + _SAMPLE_CHARS]
    if len(shown_part) < _LEAST_EMBEDDED_CHARS:
        return Rewritten(path, _fingerprint(shown))
    least_chars = min((len(true) + len(kept)) // 2, len(true))
    true_sample = Sample.of(true_part) if true_part else None
    return Rewritten(path, _fingerprint(shown), Sample.of(shown_part), true_sample, least_chars)


def _shared_chars(one: str, other: str) -> int:
    """How many characters the two texts begin alike with."""
    differences = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(one), len(other)))


def _is_part_of(whole: Any, value: Any) -> bool:
    parts = [leaf for _, leaf in leaves(whole)]
    return isinstance(whole, dict | list) and all(leaf in parts for _, leaf in leaves(value)) and bool(value)


def _fingerprint(value: Any) -> str:
    """The same for 47 and 47.0, and for an object's members in any order."""
    if isinstance(value, Number) and not isinstance(value, bool):
        with suppress(OverflowError):
            value = float(str(value))
    return _digest(json.dumps(value, sort_keys=True, default=str))


def _digest(text: str) -> str:
    return digest(text)[:12]
