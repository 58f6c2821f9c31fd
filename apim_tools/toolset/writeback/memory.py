"""What one user was shown of one service in altered form: in the toolset's database, or else in this process."""

from collections.abc import Iterable
from typing import Protocol

import msgspec
from msgspec import Struct

from apim_tools.base.locks import ProcessLock
from apim_tools.storage.database import Database, values_of
from apim_tools.toolset.writeback.losses import Loss

_VERSION = 1
_MOST_MASKS = 4000
_MOST_BYTES_OF_READS = 2**18
_MOST_BYTES_IN_PROCESS = 2**25


class Read(Struct, frozen=True, array_like=True):
    """One tool's latest reply about one record. The record's path and ids are digests."""

    source: str
    path: str
    ids: list[str]
    is_own: bool
    """Whether the reply was about this record alone, and not a list."""
    by_route: list[Loss]
    """What the mask and the shape took, which a script is not given either."""
    by_cut: list[Loss]


class Seen(Struct, frozen=True):
    """Both lists have the newest first."""

    masks: list[str] = []
    reads: list[Read] = []


class _Values(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


class _ProcessValues:
    """Forgets the key that was written longest ago."""

    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}
        self._size = 0
        self._lock = ProcessLock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._size += len(value) - len(self._values.pop(key, b""))
            self._values[key] = value
            while self._size > _MOST_BYTES_IN_PROCESS:
                self._size -= len(self._values.pop(next(iter(self._values))))


_in_process = _ProcessValues()


class Memory:
    """Its methods may wait for the database, and raise `DatabaseError`."""

    def __init__(self, database: Database | None, user: str | None, service: str, address: str | None) -> None:
        self._database = database
        self.key = msgspec.json.encode(["shown", _VERSION, user, service, address]).decode()

    def seen(self) -> Seen:
        stored = self._values().get(self.key)
        return Seen() if stored is None else msgspec.json.decode(stored, type=Seen)

    def add(self, masks: Iterable[str], reads: list[Read]) -> None:
        """A read replaces the same source's earlier one of the same record. Let one caller at a time add to a `key`."""
        replaced = {(read.source, read.path) for read in reads}
        before = self.seen()
        others = [read for read in before.reads if (read.source, read.path) not in replaced]
        after = Seen(list(dict.fromkeys([*masks, *before.masks]))[:_MOST_MASKS], _newest(reads + others))
        if after != before:
            self._values().put(self.key, msgspec.json.encode(after))

    def _values(self) -> _Values:
        return _in_process if self._database is None else values_of(self._database)


def _newest(reads: list[Read]) -> list[Read]:
    room = _MOST_BYTES_OF_READS
    for count, read in enumerate(reads):
        room -= len(msgspec.json.encode(read))
        if room < 0:
            return reads[:count]
    return reads
