"""What a script has done so far, so that a resume can run it again without sending anything twice.

A record stays in memory until the script first writes or asks. From then on it is a file of JSON lines, to which each
change is appended before the script goes on. docs/code.md describes the format.
"""

import json
import os
import secrets
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from apim_tools.base.sync_async import Mode
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.approval import RECORD_VERSION, Decision, PausableRun, Question, StoredResult, digest
from apim_tools.toolset.script_limits import Stopped
from apim_tools.toolset.workspace.workspace import Workspace, folder_of

VERSION = 2

_POLL_SECONDS = 0.02
_UNKNOWN = StoredResult(False, "It may have been applied: check.")
_MISSING = (
    "Not run: this script had already started, and its record is missing. Another copy of this run has finished it, "
    "or the program resumed it without the same Workspace(path). Some of its writes may have been sent: check."
)
_UNREADABLE = "Not run: this script's record is damaged. Some of its writes may have been sent: check."
_TOO_NEW = "Not run: a newer release of apim-tools paused this script. Resume it with that release."


class Unusable(Exception):
    """The script has started before, and can't go on. The text tells the model why."""


class ScriptRecord:
    """Entering it takes up what an earlier attempt kept, or raises `Unusable`. `run` is None where none can pause."""

    def __init__(self, run: PausableRun | None, workspace: Workspace, mode: Mode) -> None:
        self._run = run
        self._folder = folder_of(workspace)
        self._mode = mode
        self.can_pause = run is not None
        self.seed = secrets.randbits(63)
        self.entries: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        """By key: "3" is the script's fourth step, and "3.0" the first call of that step."""
        self.result: Outcome | None = None
        """What the script gave, if an earlier attempt finished it."""
        self._id: str | None = None
        self._bytes_at_pause = 0
        self._clock: list[float] = []
        self._clock_read = self._clock_noted = 0
        self._unwritten: list[bytes] = []
        self._file: BinaryIO | None = None
        self._lock, self._held = threading.Lock(), AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._run is None:
            return self
        async with AsyncExitStack() as held:
            stored = await held.enter_async_context(self._run.record())
            held.callback(self._close)
            if stored.get("version", 1) > RECORD_VERSION:
                raise Unusable(_TOO_NEW)
            if "result" in stored:
                self.result = StoredResult(*stored["result"]).outcome()
            elif "script" in stored:
                self._bytes_at_pause = stored.get("script_bytes", 0)
                await self._resume(stored["script"])
            self._held = held.pop_all()
        return self

    async def __aexit__(self, *error: Any) -> None:
        await self._held.__aexit__(*error)

    def now(self) -> float:
        """The time, or what it was when the script first came this far."""
        if self._clock_read == len(self._clock):
            self._clock.append(time.time())
        self._clock_read += 1
        return self._clock[self._clock_read - 1]

    def note(self, key: str, **changes: Any) -> None:
        """A reply's data is only written, so that memory holds no second copy of it."""
        with self._lock:
            line = {"key": key, **changes}
            if readings := self._clock[self._clock_noted :]:
                line["clock"], self._clock_noted = readings, len(self._clock)
            self.entries[key].update({name: value for name, value in changes.items() if name != "data"})
            if self.can_pause:
                self._unwritten.append(_encode(line))
                self._flush()

    def note_result(self, key: str, result: StoredResult) -> None:
        self.note(key, result=[result.ok, result.text], data=result.data, sent=result.sent, status=result.status)

    def writes(self) -> Iterator[tuple[str, Any, StoredResult]]:
        """The tool, the arguments and the result of each write that was sent, or may have been."""
        for _, entry in sorted(self.entries.items(), key=lambda item: list(map(int, item[0].split(".")))):
            result = stored_result(entry) or _UNKNOWN
            if "write" in entry and result.sent:
                name, arguments = entry["write"]
                yield name, arguments, result

    async def keep(self) -> None:
        """Moves the record into a file, if it isn't there yet, and notes which in the run's own state."""
        if self._run is None or self._id is not None:
            return
        name = secrets.token_hex(16)
        try:
            self._file = open(self._path(name), "xb", opener=_private)  # noqa: SIM115
        except OSError as error:
            raise _unwritable(error) from None
        _try_to_lock(self._file)
        self._unwritten.insert(0, _encode({"version": VERSION, "seed": self.seed}))
        self._flush()
        self._id = name
        await self._run.save({"version": RECORD_VERSION, "script": name})

    async def ask(self, question: Question) -> Decision:
        """The run keeps its answers, so a record that lost its end would have approved writes sent again."""
        assert self._run and self._id and self._file
        if (size := self._file.tell()) > self._bytes_at_pause:
            self._bytes_at_pause = size
            await self._run.save({"version": RECORD_VERSION, "script": self._id, "script_bytes": size})
        return await self._run.ask(question)

    async def finish(self, result: Outcome) -> Outcome:
        """The result takes the record's place, for a framework that runs the call once more."""
        if self._run is not None and self._id is not None:
            await self._run.save({"version": RECORD_VERSION, "script": self._id, "result": StoredResult.of(result)})
            if sys.platform == "win32":  # It deletes no open file.
                self._close()
            with suppress(OSError):
                self._path(self._id).unlink()
        return result

    async def _resume(self, name: str) -> None:
        """Waits until no other attempt, in any process, is working on the record."""
        try:
            self._id, path = name, self._path(name)
            file = self._file = path.open("r+b")
            while not _try_to_lock(file):
                await self._mode.sleep(_POLL_SECONDS)
            path.stat()  # The attempt that held the lock may have finished the script.
            await self._mode.run_blocking(self._read, file)
        except FileNotFoundError:
            raise Unusable(_MISSING) from None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise Unusable(_UNREADABLE) from None

    def _path(self, name: str) -> Path:
        return self._folder.records() / f"{digest(name)}.jsonl"  # No stored name can lead out of the folder.

    def _close(self) -> None:
        if self._file is not None:
            with suppress(OSError), self._file:
                if sys.platform != "win32":
                    fcntl.flock(self._file, fcntl.LOCK_UN)  # A forked child would go on holding the lock.

    def _read(self, file: BinaryIO) -> None:
        header, *lines, torn = file.read().split(b"\n")
        start = json.loads(header)
        if start["version"] > VERSION:
            raise Unusable(_TOO_NEW)
        if file.tell() - len(torn) < self._bytes_at_pause:
            raise Unusable(_UNREADABLE)
        self.seed = start["seed"]
        for changes in map(json.loads, lines):
            self._clock += changes.pop("clock", [])
            if start["version"] == 1 and "result" in changes:
                changes.setdefault("sent", not changes["result"][1].startswith(("Not sent", "Not done")))
            self.entries[changes.pop("key")].update(changes)
        self._clock_noted = len(self._clock)
        file.seek(-len(torn), os.SEEK_END)  # Nothing was done on the strength of a half-written line.
        file.truncate()

    def _flush(self) -> None:
        if self._file is None:
            return
        lines, self._unwritten = self._unwritten, []
        try:
            self._file.writelines(lines)
            self._file.flush()
        except OSError as error:
            raise _unwritable(error) from None


def stored_result(entry: dict[str, Any]) -> StoredResult | None:
    if "result" not in entry:
        return None
    ok, text = entry["result"]
    return StoredResult(ok, text, entry.get("data"), entry["sent"], entry.get("status"))


def _encode(line: dict[str, Any]) -> bytes:
    return json.dumps(line, separators=(",", ":"), default=str).encode() + b"\n"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _unwritable(error: OSError) -> Stopped:
    return Stopped(f"The script's record could not be written to the workspace ({error.strerror}).")


if sys.platform == "win32":

    def _try_to_lock(file: BinaryIO) -> bool:
        return True

else:
    import fcntl

    def _try_to_lock(file: BinaryIO) -> bool:
        """The system frees the lock when its process dies."""
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
