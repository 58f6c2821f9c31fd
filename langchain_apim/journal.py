"""The approval records of one LangGraph task, kept in the graph's own checkpointer.

They have a namespace below the task's, as a subgraph's state would, and are deleted with the thread.
"""

import json
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint

from apim_tools.toolset.approval import Record
from apim_tools.toolset.manner import Manner
from langchain_apim import graph

_CHANNEL = "approvals"


class Journal:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self._saver = graph.checkpointer()
        namespace = f"{graph.setting('checkpoint_ns')}|{_CHANNEL}"
        self._config = {"configurable": {"thread_id": graph.setting("thread_id"), "checkpoint_ns": namespace}}
        self._loaded = False
        self._version: Any = None

    async def load(self, manner: Manner) -> None:
        if self._loaded:
            return
        if saved := await manner.either(self._saver.get_tuple, self._saver.aget_tuple, self._config):
            self.records = json.loads(saved.checkpoint["channel_values"][_CHANNEL])
            self._version = saved.checkpoint["channel_versions"][_CHANNEL]
        self._loaded = True

    async def save(self, key: str, record: Record, manner: Manner) -> None:
        self.records[key] = record
        self._version = self._saver.get_next_version(self._version, None)
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {_CHANNEL: json.dumps(self.records, default=lambda _: None)}
        checkpoint["channel_versions"] = versions = {_CHANNEL: self._version}
        metadata = {"source": "update", "step": -1, "parents": {}}
        await manner.either(self._saver.put, self._saver.aput, self._config, checkpoint, metadata, versions)
