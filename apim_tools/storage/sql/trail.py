"""The audit trail: one record for each call."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Double, literal, select, tuple_

from apim_tools.storage.digests import digest, user_digest
from apim_tools.storage.sql.backend import upsert
from apim_tools.storage.sql.client import Client
from apim_tools.storage.sql.tables import calls

_PAGE = 200
_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_LONGEST_INTEGER_BITS = 14_000  # Python reads no integer of more than 4,300 digits.


class Trail:
    """A record's key "writes" says whether the call is one, and is not shown. Without it, the method decides."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def begin(self, call_id: str, record: Mapping[str, Any]) -> None:
        """Does nothing if the call has a record already."""
        self._write(_row(call_id, record))

    def finish(self, call_id: str, record: Mapping[str, Any]) -> None:
        """Replaces all but the time of the call's record, or adds one."""
        self._write(_row(call_id, record), "user_digest", "is_write", "record")

    def read(self, user: str | None, since: datetime | None, writes: bool | None) -> Iterator[dict[str, Any]]:
        """A page at a time, so that a slow reader holds no connection."""
        if not self._client.has_tables():
            return
        query = select(calls.c.time, calls.c.number, calls.c.record).order_by(calls.c.time, calls.c.number)
        if user is not None:
            query = query.where(calls.c.user_digest == user_digest(user))
        if writes is not None:
            query = query.where(calls.c.is_write == writes)
        page = query if since is None else query.where(calls.c.time >= since.timestamp())
        while True:
            with self._client.reading() as connection:
                rows = connection.execute(page.limit(_PAGE)).all()
            for row in rows:
                shown_time = datetime.fromtimestamp(row.time, UTC).isoformat(timespec="microseconds")
                yield {"time": shown_time, **json.loads(row.record)}
            if len(rows) < _PAGE:
                return
            last = tuple_(literal(rows[-1].time, Double), literal(rows[-1].number, calls.c.number.type))
            page = query.where(tuple_(calls.c.time, calls.c.number) > last)

    def _write(self, row: dict[str, Any], *replaced: str) -> None:
        with self._client.writing_once() as connection:
            connection.execute(upsert(self._client.backend.insert, calls, ("call",), *replaced), row)


def _row(call_id: str, record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "call": digest(call_id),
        # Whole microseconds, so that a record's own time, given as `since`, finds it.
        "time": datetime.fromtimestamp(time.time(), UTC).timestamp(),
        "user_digest": user_digest(record.get("user")),
        "is_write": bool(record.get("writes", record.get("method") not in _READING_METHODS)),
        "record": _encode({name: value for name, value in record.items() if name not in ("time", "writes")}),
    }


def _encode(record: dict[str, Any]) -> str:
    try:
        return json.dumps(record, allow_nan=False)
    except ValueError:
        return json.dumps(_odd_numbers_as_text(record))


def _odd_numbers_as_text(value: Any) -> Any:
    """JSON has no NaN, and a record that Python can't read back would end every listing."""
    if isinstance(value, dict):
        return {name: _odd_numbers_as_text(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_odd_numbers_as_text, value))
    is_huge = isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS
    is_not_finite = isinstance(value, float) and not math.isfinite(value)
    return str(Decimal(value)) if is_huge or is_not_finite else value
