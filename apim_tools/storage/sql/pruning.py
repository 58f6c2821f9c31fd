"""Deletes old rows, a batch at a time, so that no call waits long for it."""

from typing import Any

from sqlalchemy import Column, Connection, Table, select, tuple_

from apim_tools.storage.sql import tables
from apim_tools.storage.sql.eviction import BATCH, delete_expired


def prune(connection: Connection, now: float, keep_seconds: float) -> bool:
    """Gives whether there may be more to delete."""
    oldest = now - keep_seconds
    deleted = [
        _delete_before(connection, tables.calls, tables.calls.c.time, oldest),
        _delete_before(connection, tables.approvals, tables.approvals.c.time, oldest),
        _delete_before(connection, tables.counts, tables.counts.c.expires, now),
        _delete_logs(connection, oldest),
        delete_expired(connection, now),
    ]
    return BATCH in deleted


def _delete_before(connection: Connection, table: Table, time: Column[Any], oldest: float) -> int:
    # A row that another transaction is renewing is left alone.
    batch = select(*table.primary_key).where(time < oldest).order_by(time).limit(BATCH)
    is_in_batch = tuple_(*table.primary_key).in_(batch.with_for_update(skip_locked=True))
    return connection.execute(table.delete().where(is_in_batch)).rowcount


def _delete_logs(connection: Connection, oldest: float) -> int:
    logs = tables.logs
    parts = tables.log_parts
    abandoned = select(logs.c.name).where(logs.c.time < oldest).limit(BATCH).with_for_update(skip_locked=True)
    names = connection.scalars(abandoned).all()
    if names:
        connection.execute(logs.delete().where(logs.c.name.in_(names)))
        connection.execute(parts.delete().where(parts.c.log.in_(names)))
    return len(names)
