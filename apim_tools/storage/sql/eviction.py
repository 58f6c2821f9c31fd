"""Keeps the workspace in a database within its size and its age.

Whoever changes the sums in `usage` locks that row first, so one worker evicts at a time.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, select

from apim_tools.storage.eviction import REMEMBERED_SECONDS, fits, most_remembered
from apim_tools.storage.sql.tables import GONE, WHOLE, chunks, entries, usage

BATCH = 500

_Row: TypeAlias = "Row[*tuple[Any, ...]]"

_SIZES = select(entries.c.id, entries.c.state, entries.c.size, entries.c.footprint)


def make_room(connection: Connection, size: int, footprint: int, max_bytes: int, now: float) -> None:
    """Counts a new entry, and evicts others until it fits: the oldest first, and the program's own files last."""
    delete_expired(connection, now)
    used = _add_to_usage(connection, size, footprint, 0)
    oldest = _SIZES.where(entries.c.state == WHOLE).order_by(entries.c.added, entries.c.time).limit(BATCH)
    while not fits(used.size, used.footprint, max_bytes):
        victims = _enough_of(connection.execute(oldest).all(), used.size, used.footprint, max_bytes)
        if not victims:
            break
        used = _evict(connection, victims, now)
    too_many = min(used.gone - most_remembered(max_bytes), BATCH)
    if too_many > 0:
        remembered = _SIZES.where(entries.c.state == GONE).order_by(entries.c.added, entries.c.time)
        _forget(connection, connection.execute(remembered.limit(too_many)).all())


def delete_expired(connection: Connection, now: float) -> int:
    """Also deletes what a killed worker left half written. Gives the number of entries."""
    connection.execute(select(usage.c.id).with_for_update())
    batch = _SIZES.where(entries.c.expires < now).limit(BATCH).with_for_update(skip_locked=True)
    expired = connection.execute(batch).all()
    whole = [row for row in expired if row.state == WHOLE]
    if whole:
        _evict(connection, whole, now)
    if len(whole) < len(expired):
        _forget(connection, [row for row in expired if row.state != WHOLE])
    return len(expired)


def _enough_of(oldest: Sequence[_Row], size: int, footprint: int, max_bytes: int) -> list[_Row]:
    victims = []
    for row in oldest:
        if fits(size, footprint, max_bytes):
            break
        victims.append(row)
        size -= row.size
        footprint -= row.footprint
    return victims


def _evict(connection: Connection, rows: Sequence[_Row], now: float) -> _Row:
    """A row stays for a day, so that the handle can say what became of it."""
    ids = [row.id for row in rows]
    emptied = {"state": GONE, "about": None, "link": None, "size": 0, "footprint": 0}
    connection.execute(chunks.delete().where(chunks.c.entry.in_(ids)))
    connection.execute(entries.update().where(entries.c.id.in_(ids)), {**emptied, "expires": now + REMEMBERED_SECONDS})
    return _add_to_usage(connection, -sum(row.size for row in rows), -sum(row.footprint for row in rows), len(rows))


def _forget(connection: Connection, rows: Sequence[_Row]) -> None:
    ids = [row.id for row in rows]
    connection.execute(chunks.delete().where(chunks.c.entry.in_(ids)))
    connection.execute(entries.delete().where(entries.c.id.in_(ids)))
    _add_to_usage(connection, 0, 0, -sum(row.state == GONE for row in rows))


def _add_to_usage(connection: Connection, size: int, footprint: int, gone: int) -> _Row:
    sums = usage.update().values(
        size=usage.c.size + size, footprint=usage.c.footprint + footprint, gone=usage.c.gone + gone
    )
    return connection.execute(sums.returning(usage)).one()
