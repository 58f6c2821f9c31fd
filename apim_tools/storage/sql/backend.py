"""What differs between SQLite and PostgreSQL."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite

WAIT_SECONDS = 10
"""The longest wait for a lock, or for a free connection."""

Unlock = Callable[[], None]


class Backend(Protocol):
    def transaction(self, *, write: bool) -> AbstractContextManager[Connection]: ...

    def is_missing(self) -> bool:
        """Whether connecting would create the database."""

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Waits for these locks, which are held until the write transaction ends."""

    def try_to_hold(self, name: str) -> Unlock | None:
        """Takes a lock that outlasts transactions and is freed when its process dies. None if another has it."""

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An insert that can have an ON CONFLICT clause."""
