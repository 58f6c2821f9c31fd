"""A workspace's files, which several processes may use at once. docs/workspace.md describes the format.

No lock is needed: every name is random, and a file appears by one rename, complete or not at all.
"""

import errno
import json
import os
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from apim_tools.base.errors import APIMError, SettingsError
from apim_tools.storage.entry import HANDLE, About, Entry, HandleError, gone, new_id
from apim_tools.storage.eviction import ADDED, GONE, PARTIAL, REPLY, Evictor

FORMAT_VERSION = 1

_MARKER, _ENTRIES = "apim-workspace.json", "apim-entries"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)

_open_folders: "weakref.WeakValueDictionary[int, Folder]" = weakref.WeakValueDictionary()


class TooLarge(APIMError, OSError):
    """The content alone is more than the workspace may hold."""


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

    def put(self, chunks: Iterable[bytes], about: Callable[[], About], *, added: bool = False) -> Entry:
        """Raises `OSError`, and leaves nothing behind. `about` is asked once the last chunk is written."""
        name, suffix = new_id(), ADDED if added else REPLY
        facts = self._store(name, suffix, chunks, about)
        self._evictor.make_room_for(name + suffix, facts.size)
        return Entry(f"ref:{name}", facts, self.entries / (name + suffix))

    def get(self, handle: object) -> Entry:
        """Raises `HandleError`. Only a handle's 16 letters and digits ever become part of a path."""
        if not (isinstance(handle, str) and (found := HANDLE.fullmatch(handle))):
            raise HandleError(f'{handle!r:.80} is not a handle. A handle is "ref:" and 16 letters or digits.')
        entry, made = self.find(found[1]) or (None, 0)
        if entry and time.time() - made <= self.keep_seconds:
            return entry
        if entry or (self.entries / (found[1] + GONE)).exists():
            raise gone(handle)
        # `valuerefs` makes a list in one step, so another thread may open a workspace meanwhile.
        if any(other.find(found[1]) for ref in _open_folders.valuerefs() if (other := ref())):
            raise HandleError(
                f"{handle} is an unknown handle here: it is in another toolkit's workspace, and repeating the read "
                "won't help. Tell the user that the program must give its toolkits the same Workspace."
            )
        raise HandleError(f"{handle} is an unknown handle. Copy it exactly, or repeat the read that gave it.")

    def find(self, name: str) -> tuple[Entry, float] | None:
        """The entry with that id and when it was made, even if it has expired."""
        for path in (self.entries / (name + suffix) for suffix in (REPLY, ADDED)):
            with suppress(OSError, msgspec.DecodeError):
                status = path.stat()
                about = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=About)
                if status.st_size == about.size:  # A power cut can leave a renamed file short.
                    return Entry(f"ref:{name}", about, path), status.st_mtime
        return None

    def link(self, handle: str, other: str) -> None:
        """Notes that the entry `other` continues the entry `handle`. The note goes when that entry does."""
        self._replace(self._link(handle), other.encode())

    def linked(self, handle: str) -> Entry | None:
        with suppress(OSError, HandleError):
            return self.get(self._link(handle).read_text())
        return None

    def records(self) -> Path:
        """The private folder for scripts' records, which eviction leaves alone. Raises `OSError`."""
        self._restore()
        (folder := self.entries / "records").mkdir(0o700, exist_ok=True)
        return folder

    def _restore(self) -> None:
        if not self.entries.is_dir():  # Systems clear old temporary folders under a running program.
            self.prepare()

    def _link(self, handle: str) -> Path:
        return self.entries / f"{handle.removeprefix('ref:')}.link"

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

    def _store(self, name: str, suffix: str, chunks: Iterable[bytes], about: Callable[[], About]) -> About:
        stem = f"{self.entries}{os.sep}{name}"  # Joining with `pathlib` would cost more than the writes.
        partial, described = stem + PARTIAL, f"{stem}.json"
        try:
            size = self._write(partial, chunks, self.max_bytes)
            facts = msgspec.structs.replace(about(), size=size)
            self._write(described, [msgspec.json.encode(facts)])
            os.utime(
                partial, (time.time(),) * 2
            )  # The file system's own clock ticks too slowly to put entries in order.
            os.replace(partial, stem + suffix)
        except BaseException:
            _remove(described, partial)
            raise
        return facts

    def _replace(self, path: Path, content: bytes) -> None:
        partial = self.entries / (new_id() + PARTIAL)
        try:
            self._write(partial, [content])
            partial.replace(path)
        except BaseException:
            _remove(partial)
            raise

    def _write(self, path: str | Path, chunks: Iterable[bytes], limit: float = float("inf")) -> int:
        size, file = 0, self._create(path)
        try:
            for chunk in chunks:
                if (size := size + len(chunk)) > limit:
                    raise TooLarge(errno.EFBIG, f"it is larger than the workspace's max_bytes, {limit}")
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


def _remove(*paths: str | Path) -> None:
    for path in paths:
        with suppress(OSError):
            Path(path).unlink()
