"""Keeps a workspace's folder within its size and its age."""

import heapq
import os
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from apim_tools.base.locks import ProcessLock
from apim_tools.storage.entry import read_description
from apim_tools.storage.logs import delete_abandoned

REPLY = ".reply"
ADDED = ".added"
PARTIAL = ".partial"
GONE = ".gone"
RECORDS = "records"
REMEMBERED_SECONDS = 86_400

_OURS = re.compile(r"[a-z0-9]{16}(\.reply|\.added|\.partial|(\.[0-9a-f]{32})?\.gone|\.json|\.link)")
_ABANDONED_SECONDS = 300
_RECOUNT_SHARE = 16
_BLOCK_BYTES = 4096
_LEAST_DISK_BYTES = 2**17


def fits(size: int, footprint: int, max_bytes: int) -> bool:
    """`max_bytes` bounds both the content and the disk that it takes. A tiny limit still holds a few tiny entries."""
    return size <= max_bytes and footprint <= max(max_bytes, _LEAST_DISK_BYTES)


def most_remembered(max_bytes: int) -> int:
    """How many evicted entries can still say what became of them."""
    return max(max_bytes, _LEAST_DISK_BYTES) // 2048


def marker_name(entry_id: str, owner: str | None) -> str:
    return f"{entry_id}{GONE}" if owner is None else f"{entry_id}.{owner}{GONE}"


def on_disk(size: int) -> int:
    """A file takes whole blocks."""
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


class _Held(Struct, order=True, gc=False):
    """Sorts in the order of eviction."""

    added: bool
    written: float
    name: str
    size: int
    footprint: int


class Evictor:
    """Other processes write here too, so the folder is counted again after a sixteenth of its size or its age.

    Counting at every write would make each reply cost more as the folder fills.
    """

    def __init__(self, folder: Path, max_bytes: int, keep_seconds: float) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._keep_seconds = keep_seconds
        self._lock = ProcessLock()
        self._held: list[_Held] = []
        self._size = 0
        self._footprint = 0
        self._bytes_until_count = 0
        self._next_count = 0.0

    def sweep(self) -> None:
        """Deletes what has expired, and what a killed process left."""
        with self._lock:
            self._count()

    def make_room_for(self, name: str, size: int, footprint: int) -> None:
        """Evicts others until the entry that was just written fits."""
        with self._lock:
            now = time.time()
            self._bytes_until_count -= footprint
            if self._bytes_until_count < 0 or now > self._next_count:
                self._count(but=name)
            self._size += size
            self._footprint += footprint
            while self._held and not fits(self._size, self._footprint, self._max_bytes):
                oldest = heapq.heappop(self._held)
                self._size -= oldest.size
                self._footprint -= oldest.footprint
                self._evict(oldest.name)
            heapq.heappush(self._held, _Held(name.endswith(ADDED), now, name, size, footprint))

    def _count(self, but: str = "") -> None:
        now = time.time()
        files = self._files()
        footprints = Counter[str]()
        for name, (_, size) in files.items():
            footprints[_id_in(name)] += on_disk(size)
        self._held = []
        for name, (written, size) in files.items():
            if name.endswith(PARTIAL) and now - written > _ABANDONED_SECONDS:
                self._delete(name)
            elif name.endswith((REPLY, ADDED)) and now - written > self._keep_seconds:
                self._evict(name)
            elif name.endswith((REPLY, ADDED)) and name != but:
                heapq.heappush(self._held, _Held(name.endswith(ADDED), written, name, size, footprints[_id_in(name)]))
        self._forget([(written, name) for name, (written, _) in files.items() if name.endswith(GONE)], now)
        delete_abandoned(self._folder / RECORDS)
        self._size = sum(held.size for held in self._held)
        self._footprint = sum(held.footprint for held in self._held)
        self._bytes_until_count = self._max_bytes // _RECOUNT_SHARE
        self._next_count = now + min(self._keep_seconds / _RECOUNT_SHARE, REMEMBERED_SECONDS)

    def _files(self) -> dict[str, tuple[float, int]]:
        """The time and the size of each."""
        files = {}
        with suppress(OSError), os.scandir(self._folder) as listing:
            for file in listing:
                if _OURS.fullmatch(file.name):
                    with suppress(OSError):  # Another process may have just deleted it.
                        status = file.stat(follow_symlinks=False)
                        files[file.name] = status.st_mtime, status.st_size
        return files

    def _evict(self, name: str) -> None:
        """An empty file stays for a day, so that the handle can tell its owner what became of it."""
        path = self._folder / name
        with suppress(OSError, ValueError):
            owner, _ = read_description(path.with_suffix(".json").read_bytes())
            (self._folder / marker_name(_id_in(name), owner)).touch(0o600)
        self._delete(name)

    def _forget(self, markers: list[tuple[float, str]], now: float) -> None:
        for place, (written, name) in enumerate(sorted(markers, reverse=True)):
            if place >= most_remembered(self._max_bytes) or now - written > REMEMBERED_SECONDS:
                self._delete(name)

    def _delete(self, name: str) -> None:
        path = self._folder / name
        for each in (path.with_suffix(".link"), path.with_suffix(".json"), path):
            with suppress(OSError):
                each.unlink()


def _id_in(file_name: str) -> str:
    return file_name.partition(".")[0]
