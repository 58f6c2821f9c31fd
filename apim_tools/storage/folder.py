"""A workspace's files, which several processes may use at once. docs/workspace.md describes the format.

No lock is needed: every name is random, and a file appears by one rename, complete or not at all.
"""

import json
import os
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from apim_tools.base.errors import SettingsError
from apim_tools.storage.entry import About, Absence, Entry, Reader, new_id, read_description, within, write_description
from apim_tools.storage.eviction import ADDED, PARTIAL, RECORDS, REPLY, Evictor, marker_name, on_disk

FORMAT_VERSION = 1

_MARKER = "apim-workspace.json"
_ENTRIES = "apim-entries"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)

_open_folders: "weakref.WeakValueDictionary[int, Folder]" = weakref.WeakValueDictionary()


class Folder:
    def __init__(self, root: Path, max_bytes: int, keep_seconds: float) -> None:
        self.root = root
        self.entries = root / _ENTRIES
        self.max_bytes = max_bytes
        self.keep_seconds = keep_seconds
        self._evictor = Evictor(self.entries, max_bytes, keep_seconds)
        _open_folders[id(self)] = self

    def prepare(self) -> None:
        """Makes the folder, or checks one that exists. One that also holds other files keeps its permissions."""
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        self._check_version()
        self.entries.mkdir(0o700, exist_ok=True)
        if hasattr(os, "geteuid") and self.entries.lstat().st_uid != os.geteuid():
            raise SettingsError(f"Workspace: {self.entries} belongs to another user. Choose a folder of your own.")
        self.entries.chmod(0o700)
        if {*os.listdir(self.root)} <= {_MARKER, _ENTRIES}:
            with suppress(PermissionError):  # A mounted volume may be another user's.
                self.root.chmod(0o700)
        if not (self.root / _MARKER).exists():
            self._replace(self.root / _MARKER, json.dumps({"version": FORMAT_VERSION}).encode())
        self._evictor.sweep()

    def put(self, content: Iterable[bytes], about: Callable[[], About], *, added: bool, owner: str | None) -> Entry:
        name = new_id()
        suffix = ADDED if added else REPLY
        stem = f"{self.entries}{os.sep}{name}"  # Joining with `pathlib` would cost more than the writes.
        try:
            size = self._write(stem + PARTIAL, within(self.max_bytes, content))
            facts = msgspec.structs.replace(about(), size=size)
            described_size = self._write(f"{stem}.json", [write_description(owner, facts)])
            now = time.time()
            os.utime(stem + PARTIAL, (now, now))  # The file system's clock ticks too slowly to put entries in order.
            os.replace(stem + PARTIAL, stem + suffix)
        except BaseException:
            _remove(f"{stem}.json", stem + PARTIAL)
            raise
        self._evictor.make_room_for(name + suffix, size, on_disk(size) + on_disk(described_size))
        return _entry(self.entries / (name + suffix), facts)

    def find(self, name: str, reader: Reader) -> Entry | Absence:
        for path in (self.entries / (name + suffix) for suffix in (REPLY, ADDED)):
            with suppress(OSError, ValueError):
                status = path.stat()
                owner, about = read_description(path.with_suffix(".json").read_bytes())
                is_whole = status.st_size == about.size  # A power cut can leave a renamed file short.
                if is_whole and reader.may_read(owner):
                    return "gone" if time.time() - status.st_mtime > self.keep_seconds else _entry(path, about)
        return "gone" if self._was_evicted(name, reader) else "unknown"

    def link(self, name: str, other: str) -> None:
        self._replace(self.entries / f"{name}.link", other.encode())

    def linked(self, name: str) -> str | None:
        with suppress(OSError):
            return (self.entries / f"{name}.link").read_text()
        return None

    def records(self) -> Path:
        """The private folder for scripts' records, which `max_bytes` doesn't count. Raises `OSError`."""
        self._restore()
        folder = self.entries / RECORDS
        folder.mkdir(0o700, exist_ok=True)
        return folder

    def _was_evicted(self, name: str, reader: Reader) -> bool:
        if any(os.path.exists(self.entries / marker_name(name, owner)) for owner in (None, reader.owner)):
            return True
        return reader.reads_any and any(self.entries.glob(marker_name(name, "*")))

    def _restore(self) -> None:
        if not self.entries.is_dir():  # Systems clear old temporary folders under a running program.
            self.prepare()

    def _check_version(self) -> None:
        try:
            version = json.loads((self.root / _MARKER).read_bytes())["version"]
        except FileNotFoundError:
            return
        except (ValueError, LookupError, TypeError):
            version = "unknown"
        if version != FORMAT_VERSION:
            raise SettingsError(
                f"Workspace: {self.root} has format version {version}, and this release reads version "
                f"{FORMAT_VERSION}. Upgrade apim-tools, or choose another folder."
            )

    def _replace(self, path: Path, content: bytes) -> None:
        unfinished = self.entries / (new_id() + PARTIAL)
        try:
            self._write(unfinished, [content])
            unfinished.replace(path)
        except BaseException:
            _remove(unfinished)
            raise

    def _write(self, path: str | Path, chunks: Iterable[bytes]) -> int:
        size = 0
        file = self._create(path)
        try:
            for chunk in chunks:
                size += len(chunk)
                rest = memoryview(chunk)
                while rest:
                    rest = rest[os.write(file, rest) :]
        finally:
            os.close(file)
        return size

    def _create(self, path: str | Path) -> int:
        with suppress(FileNotFoundError):
            return os.open(path, _NEW_FILE, 0o600)
        self._restore()
        return os.open(path, _NEW_FILE, 0o600)


def open_folders() -> list[Folder]:
    """Those of every workspace in this process."""
    # `valuerefs` makes a list in one step, so another thread may open a workspace meanwhile.
    folders = [reference() for reference in _open_folders.valuerefs()]
    return [folder for folder in folders if folder is not None]


def _entry(path: Path, about: About) -> Entry:
    return Entry(f"ref:{path.stem}", about, lambda: path.open("rb"))


def _remove(*paths: str | Path) -> None:
    for path in paths:
        with suppress(OSError):
            Path(path).unlink()
