"""What a script has done so far, so that a resume can run it again without sending anything twice.

A record stays in memory until the script first writes or asks. From then on it is a log of JSON lines in the workspace,
which is on disk before each write is sent and before each pause. docs/code.md describes the format.
"""

import json
import logging
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack
from typing import Any, Self

from apim_tools.base.digests import digest
from apim_tools.base.errors import DatabaseError
from apim_tools.base.locks import exclusively
from apim_tools.model.outcome import Outcome
from apim_tools.storage.database import Database
from apim_tools.storage.logs import Log
from apim_tools.toolset.approval.attempt import QuestionStillOpen
from apim_tools.toolset.approval.claims import claim_for
from apim_tools.toolset.approval.record import RECORD_VERSION, Decision, PausableRun, StoredQuestion, StoredResult
from apim_tools.toolset.script_limits import Stopped
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.workspace import Workspace, script_logs

logger = logging.getLogger("apim_tools.approval")

VERSION = 2

_POLL_SECONDS = 0.02
_MISSING = (
    "Not run: this script had already started, and its record is missing. Another copy of this run has finished it, "
    "or the program resumed it without the same database= or Workspace(path). "
    "Some of its writes may have been sent: check."
)
_UNREADABLE = "Not run: this script's record is damaged. Some of its writes may have been sent: check."
_TOO_NEW = "Not run: a newer release of apim-tools paused this script. Resume it with that release."
_OTHER_USER = (
    "Not run: this script was begun for another user, so nothing more was sent. "
    "The program must resume with the context that it began with."
)
_ELSEWHERE = "Not run: another worker has already started this script. Some of its writes may have been sent: check."


class Unusable(Exception):
    """The script has started before, and can't go on. The text tells the model why."""


class ScriptRecord:
    """Entering it takes up what an earlier attempt kept, or raises `Unusable`. `run` is None where none can pause."""

    def __init__(
        self, run: PausableRun | None, workspace: Workspace, database: Database | None, caller: Caller
    ) -> None:
        self._run = run
        self._logs = script_logs(workspace)
        self._database = database
        self._mode = caller.mode
        self._user = caller.user
        self.can_pause = run is not None
        """Whether the script may be run again, after a pause or a crash."""
        self.can_ask = run is not None and run.can_ask
        self.was_resumed = False
        self.seed = secrets.randbits(63)
        self.entries: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        """By key: "3" is the script's fourth step, and "3.0" the first call of that step."""
        self.result: Outcome | None = None
        """What the script gave, if an earlier attempt finished it."""
        self._name: str | None = None
        self._log: Log | None = None
        self._bytes_at_pause = 0
        self._clock: list[float] = []
        self._clock_read = 0
        self._clock_noted = 0
        self._unwritten: list[bytes] = []
        self._noting = threading.Lock()
        self._writing = threading.Lock()
        self._held = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._run is None:
            return self
        async with AsyncExitStack() as held:
            stored = await held.enter_async_context(self._run.record())
            held.push_async_callback(self._close)
            if stored.get("version", 1) > RECORD_VERSION:
                raise Unusable(_TOO_NEW)
            if "script" in stored and "result" not in stored:
                self._bytes_at_pause = stored.get("script_bytes", 0)
                if not await self._resume(stored["script"]):
                    stored = await self._run.latest()  # The attempt that held the lock may have finished the script.
                    if "result" not in stored:
                        raise Unusable(_MISSING)
            if "result" in stored:
                self.result = StoredResult(*stored["result"]).outcome()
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
        """It is stored by the next `flush`. A reply's data is only stored, so that `entries` holds no copy of it."""
        with self._noting:
            line = {"key": key, **changes}
            if len(self._clock) > self._clock_noted:
                line["clock"] = self._clock[self._clock_noted :]
                self._clock_noted = len(self._clock)
            self.entries[key].update({name: value for name, value in changes.items() if name != "data"})
            if self.can_pause:
                self._unwritten.append(_encode(line))

    def note_result(self, key: str, result: StoredResult) -> None:
        self.note(key, result=[result.ok, result.text], data=result.data, sent=result.sent, status=result.status)

    def calls(self) -> Iterator[tuple[dict[str, Any], StoredResult]]:
        """The entry and the result of each call that has one, in the script's order."""
        for _, entry in sorted(self.entries.items(), key=lambda item: list(map(int, item[0].split(".")))):
            result = stored_result(entry)
            if result is not None:
                yield entry, result

    async def flush(self) -> None:
        """Puts all that was noted on disk. The first time, the run's own state is told where."""
        if self._run is None:
            return
        try:
            async with exclusively(self, self._mode):
                if self._name is None:
                    await self._begin(self._run)
            await self._mode.run_blocking(self._append)
        except DatabaseError:
            raise
        except OSError as error:
            raise Stopped(f"The script's record could not be written to the workspace ({error.strerror}).") from None

    async def ask(self, question: StoredQuestion) -> Decision:
        """The run keeps its answers, so a record that lost its end would have approved writes sent again."""
        await self.flush()
        assert self._run and self._name and self._log
        if self._log.size > self._bytes_at_pause:
            self._bytes_at_pause = self._log.size
            await self._run.save({"version": RECORD_VERSION, "script": self._name, "script_bytes": self._log.size})
        return await self._run.ask(question)

    async def finish(self, result: Outcome) -> Outcome:
        """The result takes the record's place, for a framework that runs the call once more."""
        if self._run is None or self._name is None or self._log is None:
            return result
        try:
            await self._run.save({"version": RECORD_VERSION, "script": self._name, "result": StoredResult.of(result)})
            await self._mode.run_blocking(self._log.delete)
        except (DatabaseError, OSError) as error:
            logger.warning("A script has ended, but its record could not be closed: %s", error)
        return result

    async def _begin(self, run: PausableRun) -> None:
        """Two workers that run one step at once would each begin a record, so the first to claim the call does."""
        await self._close()  # An earlier try may have failed halfway.
        name = secrets.token_hex(16)
        log = await self._mode.run_blocking(self._logs.create, digest(name))
        self._log = log
        if run.id is not None and not await (await claim_for(run, run.id, self._database, self._mode)).take():
            await self._mode.run_blocking(log.delete)
            raise Unusable(_ELSEWHERE)
        await self._mode.run_blocking(log.append, _encode({"version": VERSION, "seed": self.seed, "user": self._user}))
        await run.save({"version": RECORD_VERSION, "script": name})
        self._name = name

    async def _resume(self, name: str) -> bool:
        """Waits until no other attempt, in any process, is working on the record. False where it is missing."""
        try:
            # No stored name can lead out of the folder, since only its digest is used.
            log = await self._mode.run_blocking(self._logs.open, digest(name))
            self._log = log
            while not await self._mode.run_blocking(log.try_to_lock):
                await self._mode.sleep(_POLL_SECONDS)
            await self._mode.run_blocking(self._read, log)
        except FileNotFoundError:
            return False
        except DatabaseError as error:
            raise QuestionStillOpen.after(error) from None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise Unusable(_UNREADABLE) from None
        self._name = name
        self.was_resumed = True
        return True

    async def _close(self) -> None:
        if self._log is not None:
            await self._mode.run_blocking(self._log.close)

    def _read(self, log: Log) -> None:
        content = log.read()
        header, *lines = content.splitlines()
        start = json.loads(header)
        if start["version"] > VERSION:
            raise Unusable(_TOO_NEW)
        if start.get("user", self._user) != self._user:  # Version 1 names no user.
            raise Unusable(_OTHER_USER)
        if len(content) < self._bytes_at_pause:
            raise Unusable(_UNREADABLE)
        self.seed = start["seed"]
        for changes in map(json.loads, lines):
            self._clock += changes.pop("clock", [])
            if changes.get("result") and "sent" not in changes:  # Version 1 has only the text to tell it by.
                changes["sent"] = not changes["result"][1].startswith(("Not sent", "Not done"))
            self.entries[changes.pop("key")].update(changes)
        self._clock_noted = len(self._clock)

    def _append(self) -> None:
        """Lines that could not be written stay, so that the record never has a gap."""
        assert self._log
        with self._writing:
            lines = self._unwritten[:]
            if lines:
                self._log.append(b"".join(lines))
                del self._unwritten[: len(lines)]


def stored_result(entry: dict[str, Any]) -> StoredResult | None:
    if entry.get("result") is None:
        return None
    ok, text = entry["result"]
    return StoredResult(ok, text, entry.get("data"), entry["sent"], entry.get("status"))


def _encode(line: dict[str, Any]) -> bytes:
    return json.dumps(line, separators=(",", ":"), default=str).encode() + b"\n"
