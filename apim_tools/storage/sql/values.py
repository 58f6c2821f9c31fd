"""Keys and their bytes, for approvals. A change is on disk when its method returns."""

import time

from sqlalchemy import ColumnElement, Connection, select

from apim_tools.storage.digests import digest
from apim_tools.storage.sql.client import Client
from apim_tools.storage.sql.tables import approvals


class Values:
    """A value is absent from the moment that it is `keep_days` old, so no question outlives the claim on it."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def add(self, key: str, value: bytes) -> bytes:
        """Stores the value unless the key has one. Gives the one that is stored, so only one caller gets its own."""
        with self._client.writing() as connection:
            self._write(connection, key, value, replace_if=self._has_expired())
            stored: bytes = connection.execute(select(approvals.c.value).where(_has_key(key))).scalar_one()
        return stored

    def put(self, key: str, value: bytes) -> None:
        with self._client.writing_once() as connection:
            self._write(connection, key, value, replace_if=None)

    def get(self, key: str) -> bytes | None:
        with self._client.reading() as connection:
            stored: bytes | None = connection.scalar(
                select(approvals.c.value).where(_has_key(key), ~self._has_expired())
            )
        return stored

    def delete(self, key: str) -> None:
        with self._client.writing_once() as connection:
            connection.execute(approvals.delete().where(_has_key(key)))

    def _write(self, connection: Connection, key: str, value: bytes, replace_if: ColumnElement[bool] | None) -> None:
        """The row is locked even where it is not replaced."""
        insert = self._client.backend.insert(approvals)
        renewed = {"time": insert.excluded.time, "value": insert.excluded.value}
        upsert = insert.on_conflict_do_update(index_elements=["key"], set_=renewed, where=replace_if)
        connection.execute(upsert, {"key": digest(key), "time": time.time(), "value": value})

    def _has_expired(self) -> ColumnElement[bool]:
        return approvals.c.time < time.time() - self._client.keep_seconds


def _has_key(key: str) -> ColumnElement[bool]:
    return approvals.c.key == digest(key)
