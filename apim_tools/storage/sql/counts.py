"""The counts for limits, shared by every worker."""

import time
from collections.abc import Mapping, Sequence
from functools import partial

from sqlalchemy import BigInteger, Connection, bindparam, select

from apim_tools.storage.counts import Exceeded, Quota, by_quota, longest_wait
from apim_tools.storage.digests import digest
from apim_tools.storage.sql.backend import upsert
from apim_tools.storage.sql.client import Client
from apim_tools.storage.sql.tables import counts

_IDS_IN_A_QUERY = 1000
_MOST_ROWS = 2**62

_COUNTED = select(counts.c.call).where(
    counts.c.call.in_(bindparam("calls", expanding=True)),
    counts.c.key == bindparam("key"),
    counts.c.expires > bindparam("now"),
)
_TIME_OF = (
    select(counts.c.time)
    .where(counts.c.key == bindparam("key"))
    .order_by(counts.c.time.desc())
    .offset(bindparam("later_calls", type_=BigInteger))
    .limit(1)
)


class DatabaseCounts:
    """A count is kept until its own window ends, whatever `keep_days` is."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def spend(self, calls: Mapping[str, Sequence[Quota]], *, dry_run: bool = False) -> Exceeded | None:
        grouped = by_quota(calls)
        if not grouped:
            return None
        with self._client.writing(*(f"count {quota.key}" for quota in grouped)) as connection:
            now = time.time()
            new_calls = {quota: _uncounted(connection, quota.key, ids, now) for quota, ids in grouped.items()}
            exceeded = longest_wait(new_calls, now, partial(_time_of, connection))
            if exceeded is None and not dry_run:
                self._count(connection, new_calls, now)
        return exceeded

    def refund(self, call_id: str) -> None:
        with self._client.writing_once() as connection:
            connection.execute(counts.delete().where(counts.c.call == digest(call_id)))

    def _count(self, connection: Connection, new_calls: Mapping[Quota, set[str]], now: float) -> None:
        rows = [
            {"call": call, "key": digest(quota.key), "time": now, "expires": now + quota.seconds}
            for quota in sorted(new_calls, key=lambda quota: quota.seconds)  # Of one key's windows, the longest stays.
            for call in new_calls[quota]
        ]
        if rows:
            connection.execute(upsert(self._client.backend.insert, counts, ("call", "key"), "time", "expires"), rows)


def _uncounted(connection: Connection, key: str, call_ids: set[str], now: float) -> set[str]:
    """The digests of the calls that the key's window doesn't hold yet."""
    calls = list(map(digest, call_ids))
    uncounted = set(calls)
    for start in range(0, len(calls), _IDS_IN_A_QUERY):
        parameters = {"calls": calls[start : start + _IDS_IN_A_QUERY], "key": digest(key), "now": now}
        uncounted.difference_update(connection.scalars(_COUNTED, parameters))
    return uncounted


def _time_of(connection: Connection, key: str, later_calls: int) -> float | None:
    parameters = {"key": digest(key), "later_calls": min(later_calls, _MOST_ROWS)}
    counted_at: float | None = connection.scalar(_TIME_OF, parameters)
    return counted_at
