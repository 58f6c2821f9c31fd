"""The records and claims of one task's calls, kept in the graph's own checkpointer.

They hang on one empty checkpoint with a constant id, in a namespace below the task's, and are deleted with the thread.
Each is a pending write of that checkpoint. A checkpointer keeps the first of two writes with one id, which makes a
claim atomic, and lets a worker add to the journal but never replace what another has added. The values are bytes,
because PostgresSaver would store a `str` without its serializer's encryption.
"""

import json
import secrets
import uuid
from itertools import count
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint

from apim_tools.base.locks import exclusively
from apim_tools.base.sync_async import Mode
from apim_tools.toolset.approval.record import Record, encoded

_NAMESPACE = "approvals"
_CHECKPOINT = "00000000-0000-6000-8000-000000000002"  # The version of this format ends it. It sorts before any other.
_PROBED = "probed/"


class Journal:
    def __init__(self, saver: Any, task: tuple[Any, str], mode: Mode, *, saver_is_async: bool) -> None:
        self.records: dict[str, Record] = {}
        self._saver = saver
        self._task = task
        self._mode = mode
        self._saver_is_async = saver_is_async
        self._place = {"thread_id": task[0], "checkpoint_ns": f"{task[1]}|{_NAMESPACE}"}
        self._config = {"configurable": {**self._place, "checkpoint_id": _CHECKPOINT}}
        self._values: dict[str, bytes] | None = None
        self._entries = 0

    async def load(self) -> None:
        saved = await self._call("get_tuple", {"configurable": self._place})
        if saved is None or saved.checkpoint["id"] == _CHECKPOINT:
            self._take(saved)
            return
        await self._reload()
        if not self._entries:  # Version 1 kept all the records as one text, in a checkpoint for each change.
            await self.add("entry/0", saved.checkpoint["channel_values"][_NAMESPACE].encode())

    async def save(self, key: str, record: Record) -> None:
        """Adds what is new in the record. Where another worker has just put a question there, theirs stays."""
        async with exclusively((self._task, "saving"), self._mode):
            await self._reload()  # A write that was sent beside this call may have added its result.
            while True:
                known: dict[str, Any] = dict(self.records.get(key, {}))
                changes = {name: value for name, value in record.items() if name != "question" or name not in known}
                entry = encoded({key: {name: value for name, value in changes.items() if known.get(name) != value}})
                if await self.add(f"entry/{self._entries}", entry) == entry:
                    return

    async def add(self, key: str, value: bytes) -> bytes:
        if self._values is None:
            await self._begin()
        await self._write(key, value)
        return (await self._reload())[key]

    async def get(self, key: str) -> bytes | None:
        return (self._values or {}).get(key)

    async def keeps_first_write(self) -> bool:
        """Some checkpointers, such as Redis's, keep the last of two writes. They can't hold a claim."""
        if not self._probes():
            await self._begin()
            await self._reload()
        return set(self._probes()) == {b"first"}

    def _probes(self) -> list[bytes]:
        """What stayed of each key that a worker has written twice."""
        values = self._values or {}
        return [values[key.removeprefix(_PROBED)] for key in values if key.startswith(_PROBED)]

    async def _begin(self) -> None:
        checkpoint = empty_checkpoint()
        checkpoint["id"] = _CHECKPOINT
        metadata = {"source": "update", "step": -1, "parents": {}}
        await self._call("put", {"configurable": self._place}, checkpoint, metadata, {})
        probe = f"probe/{secrets.token_hex(8)}"
        await self._write(probe, b"first")
        await self._write(probe, b"second")
        await self._write(_PROBED + probe, b"done")

    async def _write(self, key: str, value: bytes) -> None:
        await self._call("put_writes", self._config, [(key, value)], str(uuid.uuid5(uuid.NAMESPACE_OID, key)))

    async def _reload(self) -> dict[str, bytes]:
        self._take(await self._call("get_tuple", self._config))
        return self._values or {}

    def _take(self, saved: Any) -> None:
        self._values = None if saved is None else {key: bytes(value) for _, key, value in saved.pending_writes or ()}
        for number in count(self._entries):
            entry = (self._values or {}).get(f"entry/{number}")
            if entry is None:
                self._entries = number
                return
            for key, changes in json.loads(entry).items():
                self.records[key] = {**self.records.get(key, {}), **changes}

    async def _call(self, method: str, *arguments: Any) -> Any:
        async with exclusively((self._task, "saver"), self._mode):  # InMemorySaver can't be read during a write.
            if self._saver_is_async and not self._mode.blocking:
                return await getattr(self._saver, f"a{method}")(*arguments)
            return await self._mode.run_blocking(getattr(self._saver, method), *arguments)
