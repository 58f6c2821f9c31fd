"""What differs between SQLite and PostgreSQL."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Protocol

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite

WAIT_SECONDS = 10
"""The longest wait for a lock, or for a free connection."""

Unlock = Callable[[], None]
Insert = postgresql.Insert | sqlite.Insert


class Backend(Protocol):
    def transaction(self, *, write: bool) -> AbstractContextManager[Connection]: ...

    def one_write(self) -> AbstractContextManager[Connection]:
        """For a single statement, which is atomic by itself."""

    def is_missing(self) -> bool:
        """Whether connecting would create the database."""

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Waits for these locks, which are held until the write transaction ends."""

    def try_to_hold(self, name: str) -> Unlock | None:
        """Takes a lock that outlasts transactions and is freed when its process dies. None if another has it."""

    @staticmethod
    def insert(table: Table) -> Insert:
        """An insert that can have an ON CONFLICT clause."""


@cache
def upsert(insert_into: Callable[[Table], Insert], table: Table, key: tuple[str, ...], *replaced: str) -> Insert:
    """Adds a row or, where its key is taken, replaces these columns. Building it costs as much as running it."""
    insert = insert_into(table)
    if not replaced:
        return insert.on_conflict_do_nothing(index_elements=key)
    return insert.on_conflict_do_update(index_elements=key, set_={name: insert.excluded[name] for name in replaced})
