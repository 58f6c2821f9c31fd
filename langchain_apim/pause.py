"""Pausing for approval through LangGraph's `interrupt`, in HumanInTheLoopMiddleware's format.

A ToolNode runs a turn's calls in one task, all of them again at each resume, and LangGraph hands out answers in the
order of asking. So the calls of a task take turns, and replay its questions in the order that its journal has them.
"""

import json
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt

from apim_tools.base.locks import exclusively
from apim_tools.base.sync_async import Mode
from apim_tools.toolset.approval import Decision, Question, Record, digest
from langchain_apim import private
from langchain_apim.artifact import storable

_CHANNEL = "approvals"


class _Journal:
    """The approval records of one task, kept in the graph's own checkpointer.

    They have a namespace below the task's, as a subgraph's state would, and are deleted with the thread.
    """

    def __init__(self, saver: Any, task: tuple[Any, str], mode: Mode) -> None:
        self.records: dict[str, Record] = {}
        self.asked_earlier: set[str] = set()
        self._saver, self._mode = saver, mode
        self._config = {"configurable": {"thread_id": task[0], "checkpoint_ns": f"{task[1]}|{_CHANNEL}"}}
        self._version: Any = None

    async def load(self) -> None:
        if saved := await self._mode.either(self._saver.get_tuple, self._saver.aget_tuple, self._config):
            self.records = json.loads(saved.checkpoint["channel_values"][_CHANNEL])
            self.asked_earlier = {key for key, record in self.records.items() if "question" in record}
            self._version = saved.checkpoint["channel_versions"][_CHANNEL]

    async def save(self, key: str, record: Record) -> None:
        self.records[key] = record
        self._version = self._saver.get_next_version(self._version, None)
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {_CHANNEL: json.dumps(self.records, default=lambda _: None)}
        checkpoint["channel_versions"] = versions = {_CHANNEL: self._version}
        metadata = {"source": "update", "step": -1, "parents": {}}
        await self._mode.either(self._saver.put, self._saver.aput, self._config, checkpoint, metadata, versions)


@dataclass
class _Execution:
    """What the calls in one execution of a task share."""

    seen: Counter[str] = field(default_factory=Counter)
    answers: dict[str, Any] = field(default_factory=dict)
    paused: tuple[Interrupt[Any], ...] = ()

    def replay(self, journal: _Journal) -> None:
        """Collect the answer to every question so far, or pause: nothing is sent while a question is open."""
        if self.paused:
            raise GraphInterrupt(self.paused)
        records = journal.records
        unanswered = [key for key, record in records.items() if "question" in record and key not in self.answers]
        try:
            for key in unanswered:
                if key == unanswered[-1]:
                    _drop_old_answer(records[key], is_new=key not in journal.asked_earlier)
                self.answers[key] = interrupt(_request(records[key]["question"]))
        except GraphInterrupt as pause:
            self.paused = pause.args[0]
            raise


def _drop_old_answer(latest: Record, *, is_new: bool) -> None:
    """LangGraph would give an earlier question's answer to the next one, where it is sent twice or names no interrupt.

    One that names none stays for the question that it did answer, so that a run which died while sending goes on.
    A new question takes none from an outer graph, since a subgraph that is retried may come to another call.
    """
    private.drop_repeated_answer()
    if not (latest.keys() & {"result", "took_bare_answer"} or private.has_bare_answer(or_outer_graph=not is_new)):
        private.drop_bare_answer()


_executions: WeakKeyDictionary[Any, dict[Any, _Execution]] = WeakKeyDictionary()


class GraphRun:
    """One call's place in a graph that has a checkpointer."""

    def __init__(self, saver: Any, task: tuple[Any, str], identity: Any, mode: Mode, keep_data: bool) -> None:
        self._task, self._key, self._mode, self._keep_data = task, digest(identity), mode, keep_data
        self._journal = _Journal(saver, task, mode)
        running, attempt = private.task_execution()
        self._execution = _executions.setdefault(running, {}).setdefault(attempt, _Execution())

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        # The lock is on the task, not on this execution of it, so a second resume waits and then finds the result.
        async with exclusively(self._task, self._mode):
            self._execution.seen[self._key] += 1  # A node of the user's own may make the same call twice.
            self._key += f"-{self._execution.seen[self._key]}"
            await self._journal.load()
            self._execution.replay(self._journal)
            yield self._journal.records.get(self._key, {})

    async def save(self, record: Record) -> None:
        if "result" in record:
            result = record["result"]
            record = {**record, "result": result._replace(data=storable(result.data) if self._keep_data else None)}
        await self._journal.save(self._key, record)

    async def ask(self, question: Question) -> Decision:
        key = self._key
        if "step" in question:  # Each of a script's questions takes its own place in the order.
            key += f"/{question['step']}"
            if key not in self._journal.records:
                await self._journal.save(key, {"question": question})
        self._execution.replay(self._journal)
        if "step" in question and private.has_bare_answer():
            await self._journal.save(key, {"question": question, "took_bare_answer": True})
        return _decision(self._execution.answers[key], question["name"])


def _request(question: Question) -> dict[str, Any]:
    name, arguments = question["name"], storable(question["arguments"])
    allowed = ["approve", "reject"] if "step" in question else ["approve", "edit", "reject"]
    return {
        "action_requests": [{"name": name, "args": arguments, "description": question["text"]}],
        "review_configs": [{"action_name": name, "allowed_decisions": allowed}],
    }


def _decision(answer: Any, name: str) -> Decision:
    match answer:
        case {"decisions": [one]}:
            return _decision(one, name)
        case {"type": "approve"}:
            return Decision(True)
        case {"type": "edit", "edited_action": {"name": edited, "args": Mapping() as arguments}} if edited == name:
            return Decision(True, edited=arguments)
        case {"type": "reject" | "respond"}:
            return Decision(False, str(answer.get("message") or ""))
    return Decision(False, "(The answer was not one decision to approve, edit or reject this tool's call.)")
