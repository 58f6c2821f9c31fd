"""Digests of pages and records, by which a page that repeats an earlier one is noticed."""

from hashlib import blake2b
from typing import Any

from msgspec import json

from apim_tools.model.page import Position
from apim_tools.reply.paging.cursors import id_of


def digest(value: Any) -> str:
    return blake2b(json.encode(value), digest_size=12).hexdigest()


def page_digest(items: list[Any] | None, data: Any) -> str:
    """Equal for a repeat. Ids are used where they can be, because other members may change between calls."""
    ids = _ids(items)
    return digest(ids if len(ids) > 1 else items or data)


def item_digests(items: list[Any] | None) -> list[str]:
    """A digest of each record. Records without ids have none, since two of them may well be equal."""
    return [digest(item) for item in items or ()] if _ids(items) else []


def overlaps(items: list[Any] | None, position: Position) -> bool:
    """Whether the page at this position begins with the record that ended the page before."""
    return bool(items and position.last_record == digest(items[0]))


def _ids(items: list[Any] | None) -> list[str | int | None]:
    """Empty unless each record has an id of its own."""
    ids = [id_of(item, nested=False) for item in items or ()]
    return ids if None not in ids and len(set(ids)) == len(ids) else []
