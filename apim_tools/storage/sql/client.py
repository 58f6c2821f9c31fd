"""Transactions on one database: it connects, creates the tables, prunes them, and explains a failure."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from apim_tools.base.errors import DatabaseError
from apim_tools.base.locks import ProcessLock
from apim_tools.storage.address import Address, PostgresURL
from apim_tools.storage.sql import tables
from apim_tools.storage.sql.backend import Backend, Unlock
from apim_tools.storage.sql.postgres import Postgres
from apim_tools.storage.sql.pruning import prune
from apim_tools.storage.sql.sqlite import SQLite

_log = logging.getLogger("apim_tools.database")

_PRUNE_SECONDS = 600

# A forked child never frees a backend that it inherited, since that would end its parent's sessions.
_inherited: list[Backend] = []


class Client:
    def __init__(self, address: Address, keep_seconds: float, advice: str) -> None:
        self.address = address
        self.keep_seconds = keep_seconds
        self._advice = advice
        self._lock = ProcessLock()
        self._backend: Backend | None = None
        self._pid = os.getpid()
        self._has_tables = False
        self._next_prune = -inf

    @property
    def backend(self) -> Backend:
        with self._lock:
            if self._backend is not None and self._pid != os.getpid():
                _inherited.append(self._backend)
                self._backend = None
            if self._backend is None:
                address = self.address
                self._backend = SQLite(address) if isinstance(address, Path) else Postgres(address.url)
                self._pid = os.getpid()
            return self._backend

    @contextmanager
    def writing(self, *locks: str) -> Iterator[Connection]:
        """A transaction that holds these locks, and is on disk when it ends. Raises `DatabaseError`."""
        with self._explained():
            self._create_tables()
            with self.backend.transaction(write=True) as connection:
                self.backend.lock(connection, locks)
                yield connection
        self._prune()

    @contextmanager
    def writing_once(self) -> Iterator[Connection]:
        """For a single statement that needs no lock. It saves a server's round trips to begin and to commit."""
        with self._explained():
            self._create_tables()
            with self.backend.one_write() as connection:
                yield connection
        self._prune()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained():
            self._create_tables()
            with self.backend.transaction(write=False) as connection:
                yield connection

    def has_tables(self) -> bool:
        """Finds out without creating anything."""
        with self._explained():
            if self.backend.is_missing():
                self._has_tables = False
            elif not self._has_tables:
                with self.backend.transaction(write=False) as connection:
                    self._has_tables = tables.exist(connection)
            return self._has_tables

    def try_to_hold(self, name: str) -> Unlock | None:
        with self._explained():
            self._create_tables()
            return self.backend.try_to_hold(name)

    def _create_tables(self) -> None:
        if not self.has_tables():
            with self.backend.transaction(write=True) as connection:
                self.backend.lock(connection, ["schema"])
                tables.create_or_check(connection)
            self._has_tables = True

    def _prune(self) -> None:
        """The caller's own work is done, and a failure here must not say otherwise."""
        now = time.time()
        if now < self._next_prune:
            return
        self._next_prune = now + min(_PRUNE_SECONDS, self.keep_seconds / 16)
        try:
            with self._explained(), self.backend.transaction(write=True) as connection:
                self.backend.lock(connection, ["pruning"])
                if prune(connection, now, self.keep_seconds):
                    self._next_prune = now
        except DatabaseError as error:
            _log.warning("Old records could not be deleted. %s", error)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, sqlite3.Error, OSError, UnicodeError, tables.OtherVersion) as error:
            self._has_tables = False  # What comes back may be an empty database, or a newer one.
            message = f"The database {self.address} can't be used: {self._cause(error)}. {self._advice}"
            raise DatabaseError(message.strip()) from None

    def _cause(self, error: BaseException) -> str:
        """Only the first line, since the others may quote what was being written."""
        cause = error.orig if isinstance(error, DBAPIError) else error
        text = str(getattr(cause, "strerror", None) or cause).strip().partition("\n")[0]
        for password in self.address.passwords if isinstance(self.address, PostgresURL) else ():
            if password not in str(self.address):  # Masking a user's name would tell that it is the password.
                text = text.replace(password, "***")
        return text.rstrip(".") or type(cause).__name__
