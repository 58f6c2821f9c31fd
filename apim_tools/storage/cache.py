"""The folder that `cache=` names: private files, each written whole or not at all."""

import logging
import os
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

logger = logging.getLogger("apim_tools.cache")

_HEADER = b"apim-tools cache 1 "


@dataclass(frozen=True)
class Cache:
    """Each entry is the file `<kind>/<SHA-256 of its key>`. A kind's name ends in the version of its format."""

    folder: Path
    _told: set[int | None] = field(default_factory=set, compare=False, repr=False)

    def read(self, kind: str, key: str) -> bytes | None:
        """The entry, or None where it is absent, damaged, of another version, or open to another user's changes."""
        path = self._path(kind, key)
        try:
            if not _is_ours(path.stat()):
                return None
            header, _, data = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        return data if header == _header(path, data) else None

    def write(self, kind: str, key: str, data: bytes) -> None:
        """A cache that can't be written is no reason to stop, so a failure is only logged, once."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / kind).mkdir(mode=0o700, exist_ok=True)
            _replace(self._path(kind, key), data)
        except OSError as error:
            if error.errno not in self._told:
                self._told.add(error.errno)
                logger.warning("The cache at %s cannot be written: %s. Check cache=.", self.folder, error.strerror)

    def delete(self, kind: str, key: str) -> None:
        with suppress(OSError):
            self._path(kind, key).unlink()

    def _path(self, kind: str, key: str) -> Path:
        return self.folder / kind / sha256(key.encode(errors="surrogatepass")).hexdigest()


def _header(path: Path, data: bytes) -> bytes:
    """The checksum covers the file's name, so that one entry can't be served for another."""
    checksum = sha256(path.name.encode())
    checksum.update(data)
    return _HEADER + checksum.hexdigest().encode()


def _is_ours(status: os.stat_result) -> bool:
    """A description decides where credentials go, so one that another user could have written is not trusted."""
    private = os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
    return private and stat.S_ISREG(status.st_mode)


def _replace(path: Path, data: bytes) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")  # Only its owner may read it.
    try:
        with open(descriptor, "wb") as file:
            file.writelines([_header(path, data), b"\n", data])
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
