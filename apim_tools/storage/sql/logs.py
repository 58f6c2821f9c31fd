"""Scripts' records in a database.

The lock can be lost without its holder knowing, as when the server restarts. So whoever takes it also writes a token
of their own in the log's row, and only that token's holder can append or delete.
"""

import errno
import secrets
import time
from contextlib import suppress

from sqlalchemy import ColumnElement, Connection, select

from apim_tools.base.errors import DatabaseError
from apim_tools.storage.digests import digest
from apim_tools.storage.logs import Log, whole_lines
from apim_tools.storage.sql.backend import Unlock
from apim_tools.storage.sql.client import Client
from apim_tools.storage.sql.tables import log_parts, logs

_TAKEN_OVER = "Another worker has taken over this script's record in the database, so this one can't go on."


class DatabaseLogs:
    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, name: str) -> Log:
        log = _DatabaseLog(self._client, digest(name))
        try:
            if not log.create():
                raise FileExistsError(errno.EEXIST, "the record exists already")
        except BaseException:
            log.close()
            raise
        return log

    def open(self, name: str) -> Log:
        with self._client.reading() as connection:
            exists = _exists(connection, digest(name))
        if not exists:
            raise _missing()
        return _DatabaseLog(self._client, digest(name))


class _DatabaseLog:
    def __init__(self, client: Client, name: str) -> None:
        self.size = 0
        self._client = client
        self._name = name
        self._token = secrets.token_hex(16)
        self._unlock: Unlock | None = None

    def create(self) -> bool:
        self._unlock = self._client.try_to_hold(self._name)
        if self._unlock is None:
            return False
        row = {"name": self._name, "holder": self._token, "time": time.time(), "size": 0}
        with self._client.writing() as connection:
            insert = self._client.backend.insert(logs).on_conflict_do_nothing().returning(logs.c.name)
            return connection.scalar(insert, row) is not None

    def try_to_lock(self) -> bool:
        if self._unlock is not None:
            return True
        self._unlock = self._client.try_to_hold(self._name)
        if self._unlock is None:
            return False
        try:
            with self._client.writing() as connection:
                connection.execute(logs.update().filter_by(name=self._name), {"holder": self._token})
        except BaseException:
            self.close()
            raise
        return True

    def read(self) -> bytes:
        with self._client.writing() as connection:
            lines = self._read(connection) if _exists(connection, self._name) else None
        if lines is None:
            raise _missing()
        self.size = len(lines)
        return lines

    def append(self, data: bytes) -> None:
        if not data:
            return
        with self._client.writing() as connection:
            size = self._grow(connection, len(data))
            connection.execute(log_parts.insert(), {"log": self._name, "start": size - len(data), "data": data})
        self.size = size

    def delete(self) -> None:
        with suppress(DatabaseError), self._client.writing() as connection:
            if connection.execute(logs.delete().where(self._is_ours())).rowcount:
                connection.execute(log_parts.delete().filter_by(log=self._name))

    def close(self) -> None:
        unlock = self._unlock
        self._unlock = None
        if unlock is not None:
            unlock()

    def _read(self, connection: Connection) -> bytes:
        size = self._grow(connection, 0)
        parts = select(log_parts.c.data).filter_by(log=self._name).order_by(log_parts.c.start)
        lines = whole_lines(b"".join(connection.scalars(parts)))
        if len(lines) < size:
            self._grow(connection, len(lines) - size)
            connection.execute(log_parts.delete().filter_by(log=self._name))
            if lines:
                connection.execute(log_parts.insert(), {"log": self._name, "start": 0, "data": lines})
        return lines

    def _grow(self, connection: Connection, more: int) -> int:
        """Gives the new size. The row stays locked, so nobody takes the log over until the transaction ends."""
        grown = logs.update().where(self._is_ours()).values(size=logs.c.size + more, time=time.time())
        size: int | None = connection.scalar(grown.returning(logs.c.size))
        if size is None:
            raise DatabaseError(_TAKEN_OVER)
        return size

    def _is_ours(self) -> ColumnElement[bool]:
        return (logs.c.name == self._name) & (logs.c.holder == self._token)


def _exists(connection: Connection, name: str) -> bool:
    return connection.scalar(select(logs.c.name).filter_by(name=name)) is not None


def _missing() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "the database has no such record")
