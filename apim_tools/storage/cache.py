"""The folder that `cache=` names: private files, each written whole or not at all."""

import logging
import os
import stat
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

logger = logging.getLogger("apim_tools.cache")

MOST_VARIANTS = 8
KEEP_DAYS = 30

_HEADER = b"apim-tools cache 1 "
_DAY = 86_400


@dataclass(frozen=True)
class Cache:
    """Each entry is the file `<kind>/<SHA-256 of its key>`. A kind's name ends in the version of its format.

    An entry that can be made again has a variant too, whose digest ends the file's name. Such entries are pruned: a
    key keeps its `MOST_VARIANTS` latest, and one that has not been used for `KEEP_DAYS` goes.
    """

    folder: Path
    _told: set[int | None] = field(default_factory=set, compare=False, repr=False)
    _swept: set[str] = field(default_factory=set, compare=False, repr=False)

    def read(self, kind: str, key: str, variant: str | None = None) -> bytes | None:
        """The entry, or None where it is absent, damaged, of another version, or open to another user's changes."""
        path = self._path(kind, key, variant)
        try:
            status = path.stat()
            if not _is_ours(status):
                return None
            header, _, data = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if variant is not None and status.st_mtime < time.time() - _DAY:
            with suppress(OSError):
                os.utime(path)  # It is still in use.
        return data if header == _header(path, data) else None

    def has_file(self, kind: str, key: str) -> bool:
        """Tells an entry that can't be read from one that was never written."""
        return os.path.exists(self._path(kind, key))

    def write(self, kind: str, key: str, data: bytes, variant: str | None = None) -> None:
        """A cache that can't be written is no reason to stop, so a failure is only logged, once."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / kind).mkdir(mode=0o700, exist_ok=True)
            _replace(self._path(kind, key, variant), data)
            if variant is not None:
                self._prune(kind, key)
        except OSError as error:
            if error.errno not in self._told:
                self._told.add(error.errno)
                logger.warning("The cache at %s cannot be written: %s. Check cache=.", self.folder, error.strerror)

    def delete(self, kind: str, key: str) -> None:
        with suppress(OSError):
            self._path(kind, key).unlink()

    def _prune(self, kind: str, key: str) -> None:
        folder = self.folder / kind
        variants = _last_uses(folder, f"{_name(key)}.*")
        unwanted = sorted(variants, key=variants.__getitem__)[:-MOST_VARIANTS]
        if kind not in self._swept:
            self._swept.add(kind)
            oldest = time.time() - KEEP_DAYS * _DAY
            unwanted += (path for path, used in _last_uses(folder, "*.*").items() if used < oldest)
        for path in unwanted:
            with suppress(OSError):
                path.unlink()

    def _path(self, kind: str, key: str, variant: str | None = None) -> Path:
        ending = "" if variant is None else "." + _name(f"{key}\n{variant}")[:16]
        return self.folder / kind / (_name(key) + ending)


def _name(key: str) -> str:
    return sha256(key.encode(errors="surrogatepass")).hexdigest()


def _last_uses(folder: Path, pattern: str) -> dict[Path, float]:
    uses = {}
    for path in folder.glob(pattern):
        with suppress(OSError):  # Another process may be pruning too.
            uses[path] = path.stat().st_mtime
    return uses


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
