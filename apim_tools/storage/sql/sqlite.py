"""A SQLite file, which the processes of one machine can share."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, StaticPool, Table, create_engine
from sqlalchemy.dialects import sqlite

from apim_tools.storage.file_locks import private, try_to_lock, unlock_and_close
from apim_tools.storage.sql.backend import WAIT_SECONDS, Unlock

_LONGEST_IDLE_JOURNAL = 2**23

# SQLite has one writer at a time anyway, so threads take turns. That also gives a fork a moment with no transaction.
_turn = threading.RLock()
_open_files: "weakref.WeakSet[SQLite]" = weakref.WeakSet()


class SQLite:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode: int | None = None
        self._engine = create_engine(
            "sqlite://", creator=partial(_connect, path), poolclass=StaticPool, hide_parameters=True
        )
        weakref.finalize(self, self._engine.dispose)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        if not _turn.acquire(timeout=WAIT_SECONDS):
            raise TimeoutError("database is locked")
        try:
            self._follow_file()
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        finally:
            _turn.release()

    def one_write(self) -> AbstractContextManager[Connection]:
        return self.transaction(write=True)

    def is_missing(self) -> bool:
        try:
            self._path.stat()
        except FileNotFoundError:
            return True
        return False

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """A write transaction has locked the whole file already."""

    def try_to_hold(self, name: str) -> Unlock | None:
        """The lock is a file beside the database, for as long as it is held."""
        database = self._path.resolve()
        path = database.with_name(f"{database.name}-locks") / name
        path.parent.mkdir(0o700, exist_ok=True)
        file = open(path, "ab", opener=private)  # noqa: SIM115
        with suppress(FileNotFoundError):
            # The last holder may have deleted the file after we opened it.
            if try_to_lock(file) and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return partial(_release, path, file)
        file.close()
        return None

    @staticmethod
    def insert(table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def disconnect(self) -> None:
        self._engine.dispose()

    def _follow_file(self) -> None:
        """A connection to a file that was deleted or replaced would go on writing where nobody can read."""
        _open_files.add(self)
        if self.is_missing():
            self.disconnect()
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)  # SQLite gives its journal the same permissions.
        if self._path.is_dir():
            raise IsADirectoryError("it is a folder, not a file")
        inode = self._path.stat().st_ino
        if inode != self._inode:
            self.disconnect()
            self._inode = inode


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA journal_size_limit = {_LONGEST_IDLE_JOURNAL}")
        if connection.execute("PRAGMA page_count").fetchone() == (0,):  # Another program's file keeps its mode.
            _use_write_ahead_log(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """A commit then takes one flush to disk. SQLite doesn't wait for other processes here, as it does elsewhere."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _release(path: Path, file: BinaryIO) -> None:
    with suppress(OSError):
        path.unlink()
    with suppress(OSError):
        unlock_and_close(file)


def _disconnect_for_fork() -> None:
    """A child that inherits a connection believes that it holds its parent's locks, and can corrupt the file."""
    _turn.acquire()
    for file in _open_files:
        file.disconnect()


def _renew_turn() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_disconnect_for_fork, after_in_parent=lambda: _turn.release(), after_in_child=_renew_turn
    )
