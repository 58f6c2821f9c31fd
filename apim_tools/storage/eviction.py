"""Keeps a workspace within its size and its age."""

import heapq
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from apim_tools.base.locks import ProcessLock

REPLY, ADDED, PARTIAL, GONE = ".reply", ".added", ".partial", ".gone"

_OURS = re.compile(r"[a-z0-9]{16}(\.reply|\.added|\.partial|\.gone)")
_ABANDONED_SECONDS = 300
_REMEMBERED_SECONDS = 86_400
_RECOUNT_SHARE = 16


class _Held(Struct, order=True, gc=False):
    """Sorts in the order of eviction."""

    added: bool
    written: float
    name: str
    size: int


class Evictor:
    """Other processes write here too, so the folder is counted again after a sixteenth of its size or its age.

    Counting at every write would make each reply cost more as the folder fills.
    """

    def __init__(self, folder: Path, max_bytes: int, keep_seconds: float) -> None:
        self._folder, self._max_bytes, self._keep_seconds = folder, max_bytes, keep_seconds
        self._lock = ProcessLock()
        self._held: list[_Held] = []
        self._size = self._bytes_left = 0
        self._next_count = 0.0

    def sweep(self) -> None:
        """Deletes what has expired, and what a killed process left."""
        with self._lock:
            self._count()

    def make_room_for(self, name: str, size: int) -> None:
        """Evicts others until the entry that was just written fits."""
        with self._lock:
            now, self._bytes_left = time.time(), self._bytes_left - size
            if self._bytes_left < 0 or now > self._next_count:
                self._count(but=name)
            while self._held and self._size + size > self._max_bytes:
                oldest = heapq.heappop(self._held)
                self._size -= oldest.size
                self._evict(oldest.name)
            heapq.heappush(self._held, _Held(name.endswith(ADDED), now, name, size))
            self._size += size

    def _count(self, but: str = "") -> None:
        self._held, now = [], time.time()
        for name, (written, size) in self._files().items():
            age = now - written
            if name.endswith((PARTIAL, GONE)):
                if age > (_ABANDONED_SECONDS if name.endswith(PARTIAL) else _REMEMBERED_SECONDS):
                    self._delete(name)
            elif age > self._keep_seconds:
                self._evict(name)
            elif name != but:
                heapq.heappush(self._held, _Held(name.endswith(ADDED), written, name, size))
        self._size = sum(held.size for held in self._held)
        self._bytes_left = self._max_bytes // _RECOUNT_SHARE
        self._next_count = now + self._keep_seconds / _RECOUNT_SHARE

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
        """An empty file stays for a day, so that the handle can say what became of it."""
        self._delete(name)
        with suppress(OSError):
            (self._folder / name).with_suffix(GONE).touch(0o600)

    def _delete(self, name: str) -> None:
        path = self._folder / name
        for each in (path.with_suffix(".link"), path.with_suffix(".json"), path):
            with suppress(OSError):
                each.unlink()
