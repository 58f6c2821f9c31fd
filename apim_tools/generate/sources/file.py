"""A description in a local file."""

import os
import stat
import time
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from urllib.parse import unquote, urlsplit

from apim_tools.base import limits
from apim_tools.base.errors import SourceError, nearest
from apim_tools.generate.sources.errors import too_large
from apim_tools.model.description import Description

_SECOND = 10**9
_FINE_TICK = _SECOND // 10  # Sub-second timestamps advance every few milliseconds.
_COARSE_TICK = 2 * _SECOND + _FINE_TICK  # FAT counts in steps of two seconds.
_CHUNK = 2**18


@dataclass
class _Seen:
    """A file's identity, size and timestamps, and whether any later write is sure to change them."""

    stamp: tuple[int, ...]
    settled: bool

    @classmethod
    def now(cls, status: os.stat_result) -> "_Seen":
        written = max(status.st_mtime_ns, status.st_ctime_ns)
        tick = _FINE_TICK if written % _SECOND else _COARSE_TICK
        stamp = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return cls(stamp, settled=time.time_ns() > written + tick)


class File:
    """Reads the file again only where it may have changed."""

    def __init__(self, path: str | os.PathLike[str], *, referenced: bool = False) -> None:
        self._location = os.fspath(path)
        # Absolute, to outlast a change of directory. Not resolved, as deployments swap symbolic links.
        self._path = Path(os.path.expanduser(path)).absolute()
        self._referenced = referenced

    def __repr__(self) -> str:
        return repr(self._location)

    def _whole_address(self) -> str:
        return str(self._path)

    def fetch(self, previous: Description | None) -> Description:
        try:
            return self._fetch(previous)
        except (FileNotFoundError, NotADirectoryError):
            raise SourceError(f"{self._location}: there is no such file. {missing_advice(self._path)}") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise SourceError(
                f"{self._location} cannot be read: {cause}. Check the path and its permissions."
            ) from None

    def _fetch(self, previous: Description | None) -> Description:
        mode = self._path.stat().st_mode
        if stat.S_ISFIFO(mode) and not self._referenced:  # A shell's pipe, which can be read only once.
            return previous or self._description(self._drain(), None)
        self._require_regular(mode)
        with self._open() as file:
            status = os.fstat(file.fileno())
            seen = _Seen.now(status)
            if previous and _is_unchanged(previous, seen, file):
                return previous
            return self._description(self._read(file, status.st_size), seen)

    def _require_regular(self, mode: int) -> None:
        if stat.S_ISDIR(mode):
            raise SourceError(
                f"{self._location} is a directory. Name the description's file in it, "
                "or use Folder(...) for a tree of <project>/<service>/<version>.yaml."
            )
        if not stat.S_ISREG(mode):
            raise SourceError(f"{self._location} is not a regular file. Name a JSON or YAML file.")

    def _open(self) -> FileIO:
        # Some special files would otherwise keep us waiting for ever.
        return FileIO(self._path, opener=lambda path, flags: os.open(path, flags | getattr(os, "O_NONBLOCK", 0)))

    def _drain(self) -> bytes:
        with self._open() as pipe:
            os.set_blocking(pipe.fileno(), True)
            return self._read(pipe, 0)

    def _read(self, file: FileIO, expected: int) -> bytes:
        chunks: list[bytes] = []
        size = 0
        while max(size, expected) <= limits.MAX_DESCRIPTION_BYTES:
            chunk = file.read(max(expected - size, _CHUNK))
            if not chunk:
                return b"".join(chunks)
            chunks.append(chunk)
            size += len(chunk)
        raise too_large(self._location)

    def _description(self, content: bytes, seen: _Seen | None) -> Description:
        return Description(content=content, location=self._location, revision=seen, neighbour=self._neighbour)

    def _neighbour(self, reference: str) -> "File":
        path = local_path(reference)
        if path is None:
            raise SourceError(
                f"{self._location} is a local description, so it may refer only to local files. "
                "Save the file that it refers to beside it, and refer to that."
            )
        return File(self._path.parent / path, referenced=True)


def local_path(reference: str) -> str | None:
    """The path that a relative reference or a file: URL stands for; None where it points to another machine."""
    try:
        parts = urlsplit(reference)
    except ValueError:
        return None
    path = unquote(parts.path)
    if parts.scheme not in ("", "file") or parts.netloc not in ("", "localhost"):
        return None
    if path.replace("\\", "/").startswith("//"):  # On Windows, a share on another machine.
        return None
    return path.lstrip("/") if os.name == "nt" and parts.scheme else path


def _is_unchanged(previous: Description, seen: _Seen, file: FileIO) -> bool:
    before = previous.revision
    if not isinstance(before, _Seen) or not isinstance(previous.content, bytes):
        return False
    if before.settled and before.stamp == seen.stamp:
        return True
    # A second write within one tick of the file system's clock leaves the timestamps as they were.
    if not _holds(file, previous.content):
        file.seek(0)
        return False
    before.stamp = seen.stamp
    before.settled = seen.settled
    return True


def _holds(file: FileIO, content: bytes) -> bool:
    """Compares through one small buffer, which is several times faster than reading the file whole."""
    buffer = memoryview(bytearray(_CHUNK))
    offset = 0
    while count := file.readinto(buffer):
        if not content.startswith(buffer[:count], offset):
            return False
        offset += count
    return offset == len(content)


def missing_advice(missing: Path) -> str:
    while not os.path.isdir(missing.parent) and missing.parent != missing:
        missing = missing.parent
    try:
        close = nearest(missing.name, os.listdir(missing.parent))
    except OSError:
        close = []
    if close:
        return "Did you mean " + " or ".join(f'"{name}"' for name in close) + f", in {missing.parent}?"
    return f'{missing.parent} holds no "{missing.name}". Check the path; a URL must begin with https:// or http://.'
