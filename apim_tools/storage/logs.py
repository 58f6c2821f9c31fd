"""Scripts' records: lines that one holder at a time appends. These are files; `sql/logs.py` has them in a database."""

import errno
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from apim_tools.storage.file_locks import private, try_to_lock, unlock_and_close

KEEP_SECONDS = 90 * 86_400

_NAME = re.compile(r"[\w-]+", re.ASCII)


class Log(Protocol):
    """A failure is an `OSError` in a folder, and a `DatabaseError` in a database."""

    size: int
    """The bytes that were read and appended."""

    def try_to_lock(self) -> bool:
        """False while another holder, anywhere, has the log. The lock is freed by `close`, or when its process dies."""

    def read(self) -> bytes:
        """The whole lines, once locked. A torn end is dropped. Raises `FileNotFoundError` if the log was deleted."""

    def append(self, data: bytes) -> None:
        """The data is on disk when this returns."""

    def delete(self) -> None:
        """Never raises: a log that can't be deleted now goes with the abandoned ones."""

    def close(self) -> None:
        """Never raises, and may be called again."""


class Logs(Protocol):
    def create(self, name: str) -> Log:
        """A new log, locked. Raises `FileExistsError`."""

    def open(self, name: str) -> Log:
        """Raises `FileNotFoundError`."""


class FileLogs:
    def __init__(self, make_folder: Callable[[], Path]) -> None:
        self._make_folder = make_folder

    def create(self, name: str) -> Log:
        path = self._path(name)
        log = _FileLog(path, open(path, "x+b", buffering=0, opener=private))  # noqa: SIM115
        try:
            if not log.try_to_lock():
                raise FileExistsError(errno.EEXIST, "another holder has the record")
            _sync_folder(path.parent)
        except BaseException:
            log.close()
            raise
        return log

    def open(self, name: str) -> Log:
        path = self._path(name)
        return _FileLog(path, path.open("r+b", buffering=0))

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise ValueError(f"A log's name is letters and digits, not {name!r:.80}.")
        return self._make_folder() / f"{name}.jsonl"


class _FileLog:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.size = 0
        self._path = path
        self._file = file

    def try_to_lock(self) -> bool:
        return try_to_lock(self._file)

    def read(self) -> bytes:
        os.utime(self._path)  # It is not abandoned. This raises if the last holder finished, and deleted it.
        self._file.seek(0)
        lines = whole_lines(self._file.read())
        self.size = self._file.truncate(len(lines))
        return lines

    def append(self, data: bytes) -> None:
        end = self._file.seek(0, os.SEEK_END)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(end)  # A later line must not be joined to half of this one.
            raise
        self.size = end + len(data)

    def delete(self) -> None:
        if sys.platform == "win32":  # It deletes no open file.
            self.close()
        with suppress(OSError):
            self._path.unlink()

    def close(self) -> None:
        with suppress(OSError):
            unlock_and_close(self._file)


def whole_lines(data: bytes) -> bytes:
    """Nothing was done on the strength of a half-written line."""
    return data[: data.rfind(b"\n") + 1]


def delete_abandoned(folder: Path) -> None:
    for path in folder.glob("*.jsonl"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                path.unlink()


def _sync_folder(folder: Path) -> None:
    """Puts a new file's name on disk, where the system can: Windows and some network file systems can't."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
