"""The database that workers share, as a program holds it. The queries are in `sql/`, which is loaded at first use."""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apim_tools.base.errors import SettingsError, UnpicklableError
from apim_tools.base.locks import ProcessLock
from apim_tools.base.shared import Shared
from apim_tools.storage.address import PostgresURL, parse_address
from apim_tools.storage.counts import Counts

if TYPE_CHECKING:
    from apim_tools.storage.sql.client import Client
    from apim_tools.storage.sql.trail import Trail
    from apim_tools.storage.sql.values import Values

_DEFAULT_ADVICE = "Approvals are kept there by default; choose another place with database=."


class Database(Shared):
    """Holds what workers share: approvals, the counts for limits, the workspace, and the audit trail.

    It connects, and creates its tables, when it is first used.

    Args:
        url_or_path: The path of a SQLite file, or a PostgreSQL URL, which needs the extra "postgres".
        keep_days: Older records of calls, approvals and abandoned scripts are deleted.

    Example:
        database = Database("agents.db")
        for call in database.calls(user="ann", writes=True):
            print(call["time"], call["tool"], call["outcome"])
    """

    def __init__(self, url_or_path: str | os.PathLike[str], *, keep_days: float = 90) -> None:
        if isinstance(keep_days, bool) or not isinstance(keep_days, int | float) or not keep_days > 0:
            raise SettingsError("Database: keep_days must be a number of days above 0.")
        self._address = parse_address(url_or_path)
        self._keep_days = keep_days
        self._client: Client | None = None
        self._lock = ProcessLock()

    def calls(
        self, *, user: str | None = None, since: datetime | None = None, writes: bool | None = None
    ) -> Iterator[dict[str, Any]]:
        """The audit trail, oldest first. Reading it creates and deletes nothing. Raises `DatabaseError`.

        Args:
            user: Only this user's calls.
            since: Only calls at or after this time, which must have a time zone.
            writes: True for only writes, and False for only reads.
        """
        if since is not None and (not isinstance(since, datetime) or since.utcoffset() is None):
            raise SettingsError("calls: since must be a datetime with a time zone, such as datetime.now(UTC).")
        if not isinstance(writes, bool | None):
            raise SettingsError("calls: writes must be True, False or None.")
        return trail_of(self).read(user, since, writes)

    def _connected(self) -> "Client":
        from apim_tools.storage.sql.client import Client

        with self._lock:
            if self._client is None:
                advice = _DEFAULT_ADVICE if self._address == _default_path() else ""
                self._client = Client(self._address, self._keep_days * 86_400, advice)
            return self._client

    def __repr__(self) -> str:
        return f"Database({str(self._address)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        address = self._address
        if isinstance(address, PostgresURL) and address.passwords:
            raise UnpicklableError(
                f"{self!r} can't be pickled, because its URL holds a password. Put that in PGPASSWORD or ~/.pgpass."
            )
        url_or_path = address.url if isinstance(address, PostgresURL) else address
        return partial(Database, keep_days=self._keep_days), (url_or_path,)


def chosen_database(setting: Database | str | os.PathLike[str] | None) -> Database | None:
    """A toolset's `database=` as an object."""
    if setting is None or isinstance(setting, Database):
        return setting
    if not isinstance(setting, str | os.PathLike):
        raise SettingsError(f"database= takes a Database, a URL or a path, not {type(setting).__name__}.")
    return Database(setting)


def default_database() -> Database:
    """The private file that holds approvals where there is no `database=`."""
    return _database_at(_default_path())


def client_of(database: Database) -> "Client":
    return database._connected()  # noqa: SLF001


def values_of(database: Database) -> "Values":
    from apim_tools.storage.sql.values import Values

    return Values(client_of(database))


def counts_of(database: Database) -> Counts:
    from apim_tools.storage.sql.counts import DatabaseCounts

    return DatabaseCounts(client_of(database))


def trail_of(database: Database) -> "Trail":
    from apim_tools.storage.sql.trail import Trail

    return Trail(client_of(database))


@lru_cache(maxsize=1)
def _database_at(path: Path) -> Database:
    return Database(path)


def _default_path() -> Path:
    from platformdirs import user_state_path

    return user_state_path("apim-tools", appauthor=False).absolute() / "approvals.db"
