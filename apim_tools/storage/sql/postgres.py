"""A PostgreSQL server, which many machines can share."""

import os
import threading
import weakref
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, Table, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from apim_tools.storage.digests import digest
from apim_tools.storage.sql.backend import WAIT_SECONDS, Unlock

# With these, a server that has vanished is noticed in seconds. The URL's own options win.
_CLIENT_OPTIONS = {
    "application_name": "apim-tools",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
# With these, a worker that has vanished or hangs soon loses its locks. The first is for autocommit.
_SESSION_SETTINGS = f"""
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '{WAIT_SECONDS}s';
    SET statement_timeout = '20s';
    SET idle_in_transaction_session_timeout = '30s';
    SET tcp_keepalives_idle = 20;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 4;
"""
_LOCK = text("SELECT pg_advisory_xact_lock(:number)")


class Postgres:
    """It serves one process. A forked child makes its own."""

    def __init__(self, url: str) -> None:
        # Each statement must see what the last holder of a lock wrote, whatever the server's default isolation is.
        self._engine = _engine(url, isolation_level="READ COMMITTED", pool_pre_ping=True, pool_timeout=WAIT_SECONDS)
        self._autocommitting = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._held = _HeldLocks(_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool))
        weakref.finalize(self, _disconnect, self._engine, self._held, os.getpid())

    def transaction(self, *, write: bool) -> AbstractContextManager[Connection]:
        """At this isolation, a read gains nothing from BEGIN and COMMIT, and each is a round trip."""
        return self._engine.begin() if write else self._autocommitting.connect()

    def one_write(self) -> AbstractContextManager[Connection]:
        return self._autocommitting.connect()

    def is_missing(self) -> bool:
        return False

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        for number in sorted(set(map(_lock_number, names))):  # One order for everyone, so nobody deadlocks.
            connection.execute(_LOCK, {"number": number})

    def try_to_hold(self, name: str) -> Unlock | None:
        number = _lock_number(name)
        return partial(self._held.release, number) if self._held.try_to_take(number) else None

    @staticmethod
    def insert(table: Table) -> postgresql.Insert:
        return postgresql.insert(table)


class _HeldLocks:
    """All of a process's lasting locks share one connection outside the pool, however many scripts are running."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._numbers: set[int] = set()
        """The server would grant a session's own lock to it again, so this set keeps its threads apart."""
        self._turn = threading.Lock()

    def try_to_take(self, number: int) -> bool:
        if not self._turn.acquire(timeout=WAIT_SECONDS):
            raise TimeoutError("the server does not answer")
        try:
            taken = number not in self._numbers and self._ask_for(number)
            if taken:
                self._numbers.add(number)
            return taken
        finally:
            self._turn.release()

    def release(self, number: int) -> None:
        with self._turn, suppress(SQLAlchemyError):  # A connection that has failed holds no lock.
            self._numbers.discard(number)
            if self._connection is not None:
                self._run("pg_advisory_unlock", number)

    def disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        if connection is not None:
            connection.invalidate()
            connection.close()

    def _ask_for(self, number: int) -> bool:
        if self._connection is not None:
            with suppress(DBAPIError):  # The connection may be stale.
                return self._run("pg_try_advisory_lock", number)
        self._connection = self._engine.connect()
        self._connection.detach()  # Or the pool would close it when a forked child frees its copy.
        for lost in self._numbers:
            self._run("pg_try_advisory_lock", lost)
        return self._run("pg_try_advisory_lock", number)

    def _run(self, function: str, number: int) -> bool:
        assert self._connection is not None
        try:
            return bool(self._connection.scalar(text(f"SELECT {function}(:number)"), {"number": number}))
        except BaseException:
            self.disconnect()
            raise


def _engine(url: str, **settings: Any) -> Engine:
    parsed = make_url(url)
    try:
        engine = create_engine(parsed.set(query={**_CLIENT_OPTIONS, **parsed.query}), hide_parameters=True, **settings)
    except ImportError:
        raise ConnectionError('PostgreSQL needs psycopg. Run: pip install "apim-tools[postgres]"') from None
    event.listen(engine, "do_connect", _connect)
    return engine


def _connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> Any:
    from apim_tools.storage.sql.deadline import ImpatientConnection  # It needs psycopg, which is an extra.

    connection = ImpatientConnection.connect(*arguments, **options)
    try:
        connection.execute(_SESSION_SETTINGS)
        connection.commit()
    except BaseException:
        connection.close()
        raise
    return connection


def _lock_number(name: str) -> int:
    return int(digest(f"apim-tools {name}")[:15], 16)


def _disconnect(engine: Engine, held: _HeldLocks, owner: int) -> None:
    if os.getpid() == owner:  # A forked child's exit must leave its parent's connections alone.
        held.disconnect()
        engine.dispose()
