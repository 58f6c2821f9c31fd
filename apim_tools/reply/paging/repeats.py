"""Notices the pages and records that have come before, so that each record comes once."""

import re
from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import json

from apim_tools.model.page import Position
from apim_tools.reply.paging.cursors import id_of
from apim_tools.reply.spelling import plain

_NAMING = re.compile(
    r"(?i:_?(key|name|sku|slug|sha|number|url|uri|href|email|login|username|ts|arn|path|cursor|uid))|.*(_id|Id|ID|Arn)"
)
_SORTS = ("type", "kind", "object")


class Repeats(NamedTuple):
    """How a page compares with those before it."""

    indices: frozenset[int]
    """The records that have come before."""
    is_whole_page: bool
    """Whether the very same page has."""
    is_overlap: bool
    """Whether the repeats are just the page's first records, as where the list grew or a bound is inclusive."""
    have_changed: bool
    """Whether one of them has an earlier record's id, but other values."""
    may_overlap: bool
    """Whether records without ids begin the page as they ended the one before. They may be twins, so they are kept."""
    digests: tuple[str, ...]


class Seen:
    """The digests of a list's pages and records so far."""

    def __init__(self, digests: Iterable[str] = ()) -> None:
        self._digests = set(digests)
        self._last_page: list[str] = []

    def add(self, items: list[Any] | None, data: Any) -> Repeats:
        records = items or []
        whole = page_digest(items, data)
        values = [digest(record) for record in records]
        ids = [digest([found, *map(record.get, _SORTS)]) for found, record in zip(_ids(records), records, strict=False)]
        keys = ids or (values if _are_named(records) else [])
        indices = frozenset(
            index for index, key in enumerate(keys) if key in self._digests or values[index] in self._digests
        )
        repeats = Repeats(
            indices=indices,
            is_whole_page=items != [] and whole in self._digests,
            is_overlap=indices == frozenset(range(len(indices))),
            have_changed=any(values[index] not in self._digests for index in indices),
            may_overlap=not keys and _continues(self._last_page, values),
            digests=(*ids, *(values if keys else ()), whole),
        )
        self._digests.update(repeats.digests)
        self._last_page = values
        return repeats


def digest(value: Any) -> str:
    return blake2b(json.encode(value), digest_size=12).hexdigest()


def page_digest(items: list[Any] | None, data: Any) -> str:
    """Equal for a repeat. Ids are used where they can be, because other members may change between calls."""
    ids = _ids(items or [])
    return digest(ids if len(ids) > 1 else items or data)


def overlaps(items: list[Any] | None, position: Position) -> bool:
    """Whether the page at this position begins with the record that ended the page before."""
    return bool(items and position.last_record == digest(items[0]))


def without(items: list[Any], indices: Collection[int]) -> list[Any]:
    return [item for index, item in enumerate(items) if index not in indices]


def has_twins(items: list[Any]) -> bool:
    """Whether two records are equal, so that a page which equals another need not be a repeat of it."""
    return len({digest(item) for item in items}) < len(items)


def _ids(items: list[Any]) -> list[str | int | None]:
    """Empty unless each record has an id of its own."""
    ids = [id_of(item, nested=False) for item in items]
    return ids if None not in ids and len(set(ids)) == len(ids) else []


def _are_named(items: list[Any]) -> bool:
    """Whether a member such as `name` or `order_id` tells the records apart. Other records may well be equal."""
    if not items or not all(isinstance(item, dict) for item in items):
        return False
    for key in items[0]:
        if _NAMING.fullmatch(key) or plain(key) == "node":
            values = [item.get(key) for item in items]
            if None not in values and not has_twins(values):
                return True
    return False


def _continues(before: list[str], after: list[str]) -> bool:
    """Whether one page begins as the other ends, although neither has two equal records."""
    if not after or after[0] not in before or len(set(before)) < len(before) or len(set(after)) < len(after):
        return False
    ending = before[before.index(after[0]) :]
    return len(ending) < len(before) and after[: len(ending)] == ending
