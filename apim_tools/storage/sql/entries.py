"""A workspace's entries in a database. Content goes in and out a chunk at a time, each in a transaction of its own."""

import io
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec
from sqlalchemy import Connection, select

from apim_tools.base.errors import DatabaseError
from apim_tools.storage.entry import About, Absence, Entry, Reader, gone, new_id, within
from apim_tools.storage.sql.client import Client
from apim_tools.storage.sql.eviction import make_room
from apim_tools.storage.sql.tables import PARTIAL, WHOLE, chunks, entries

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK_BYTES = 2**18
_ROW_BYTES = 1024  # About what an entry's two rows and their indexes take, beside its content.
_ABANDONED_SECONDS = 300


class NotKept(DatabaseError, OSError):
    """Also an `OSError`, so that a reply which can't be kept is handled as on a full disk, and is not lost."""


class DatabaseEntries:
    def __init__(self, client: Client, max_bytes: int, keep_seconds: float) -> None:
        self._client = client
        self._max_bytes = max_bytes
        self._keep_seconds = keep_seconds

    def put(self, content: Iterable[bytes], about: Callable[[], About], *, added: bool, owner: str | None) -> Entry:
        name = new_id()
        row = {"id": name, "added": added, "owner": owner}
        try:
            facts = self._store(row, within(self._max_bytes, content), about)
        except DatabaseError as error:
            raise NotKept(str(error)) from None  # What was written goes with the abandoned entries.
        except BaseException:
            self._discard(name)
            raise
        return self._entry(name, facts)

    def find(self, name: str, reader: Reader) -> Entry | Absence:
        with self._client.reading() as connection:
            row = connection.execute(select(entries).filter_by(id=name)).first()
        if row is None or row.state == PARTIAL or not reader.may_read(row.owner):
            return "unknown"
        if row.state != WHOLE or row.expires < time.time():
            return "gone"
        return self._entry(name, msgspec.json.decode(row.about, type=About))

    def link(self, name: str, other: str) -> None:
        try:
            with self._client.writing() as connection:
                connection.execute(entries.update().filter_by(id=name, state=WHOLE), {"link": other})
        except DatabaseError as error:
            raise NotKept(str(error)) from None

    def linked(self, name: str) -> str | None:
        with self._client.reading() as connection:
            other: str | None = connection.scalar(select(entries.c.link).filter_by(id=name))
        return other

    def _store(self, row: dict[str, Any], content: Iterable[bytes], about: Callable[[], About]) -> About:
        """The last chunk is written as the entry becomes whole, so a short entry takes one transaction."""
        size = 0
        last = b""
        for chunk in _in_chunks(content):
            if last:
                with self._client.writing() as connection:
                    self._write(connection, row, size - len(last), last)
            size += len(chunk)
            last = chunk
        facts = msgspec.structs.replace(about(), size=size)
        with self._client.writing() as connection:
            self._write(connection, row, size - len(last), last)
            self._finish(connection, row["id"], facts)
        return facts

    def _write(self, connection: Connection, row: dict[str, Any], start: int, data: bytes) -> None:
        now = time.time()
        unfinished = {"state": PARTIAL, "time": now, "expires": now + _ABANDONED_SECONDS}
        if start == 0:
            connection.execute(entries.insert(), {**row, **unfinished})
        elif not connection.execute(entries.update().filter_by(id=row["id"]), unfinished).rowcount:
            raise DatabaseError("The content stopped arriving for minutes, so the database gave it up.")
        connection.execute(chunks.insert(), {"entry": row["id"], "start": start, "data": data})

    def _finish(self, connection: Connection, name: str, facts: About) -> None:
        now = time.time()
        described = msgspec.json.encode(facts)
        footprint = facts.size + len(described) + _ROW_BYTES
        make_room(connection, facts.size, footprint, self._max_bytes, now)
        whole = {"state": WHOLE, "about": described, "size": facts.size, "footprint": footprint}
        connection.execute(entries.update().filter_by(id=name), {**whole, "expires": now + self._keep_seconds})

    def _discard(self, name: str) -> None:
        with suppress(DatabaseError), self._client.writing() as connection:
            if connection.execute(entries.delete().filter_by(id=name, state=PARTIAL)).rowcount:
                connection.execute(chunks.delete().filter_by(entry=name))

    def _entry(self, name: str, about: About) -> Entry:
        return Entry(f"ref:{name}", about, partial(_open, self._client, name, about.size))


class _ChunkFile(io.RawIOBase):
    """Holds one chunk, and no connection."""

    def __init__(self, client: Client, name: str, size: int) -> None:
        self._client = client
        self._name = name
        self._size = size
        self._position = 0
        self._load_chunk()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise ValueError(f"negative seek position {position}")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self._size:
            return 0
        if not self._start <= self._position < self._start + len(self._chunk):
            self._load_chunk()
        target = memoryview(buffer)
        piece = self._chunk[self._position - self._start :][: len(target)]
        target[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def _load_chunk(self) -> None:
        earlier = select(chunks).where(chunks.c.entry == self._name, chunks.c.start <= self._position)
        with self._client.reading() as connection:
            row = connection.execute(earlier.order_by(chunks.c.start.desc()).limit(1)).first()
        if row is None:
            raise gone(f"ref:{self._name}")
        self._start: int = row.start
        self._chunk = memoryview(row.data)


def _open(client: Client, name: str, size: int) -> BinaryIO:
    return io.BufferedReader(_ChunkFile(client, name, size))


def _in_chunks(content: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for piece in content:
        rest = memoryview(piece)
        while rest:
            room = _CHUNK_BYTES - len(chunk)
            chunk += rest[:room]
            rest = rest[room:]
            if len(chunk) == _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    if chunk:
        yield bytes(chunk)
