"""Pausing for approval through LangGraph's `interrupt`, in HumanInTheLoopMiddleware's format.

A ToolNode runs a turn's calls in one task, all of them again at each resume, and LangGraph hands out answers in the
order of asking. So the calls of a task take turns, and replay its questions in the order that its journal has them.
A write that needs no approval gives up its turn once it is claimed, so that such writes are sent side by side.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt

from apim_tools.base.digests import digest
from apim_tools.base.locks import exclusively
from apim_tools.base.sync_async import Mode
from apim_tools.toolset.approval.claims import ALREADY_STARTED
from apim_tools.toolset.approval.memory_run import MemoryRun
from apim_tools.toolset.approval.record import Decision, Ledger, Record, StoredQuestion, asked_again
from langchain_apim import private
from langchain_apim.artifact import storable
from langchain_apim.journal import Journal


@dataclass
class _Execution:
    """What the calls in one execution of a task share."""

    seen: dict[str, Iterator[int]] = field(default_factory=lambda: defaultdict(lambda: count(1)))
    sending: list[Future[None]] = field(default_factory=list)
    """The end of each write that has given up its turn."""
    answers: dict[str, Any] = field(default_factory=dict)
    new: set[str] = field(default_factory=set)
    """The questions that this execution asked first, which no reviewer can have seen yet."""
    paused: tuple[Interrupt[Any], ...] = ()

    def key_for(self, identity: Any) -> str:
        """A node of the user's own may make the same call twice, so each is numbered."""
        key = digest(identity)
        return f"{key}-{next(self.seen[key])}"

    def replay(self, journal: Journal) -> None:
        """Collect the answer to every question so far, or pause: nothing is sent while a question is open."""
        if self.paused:
            raise GraphInterrupt(self.paused)
        records = journal.records
        unanswered = [key for key, record in records.items() if "question" in record and key not in self.answers]
        try:
            for key in unanswered:
                if key == unanswered[-1]:
                    _drop_old_answer(records[key], is_new=key in self.new)
                self.answers[key] = interrupt(_request(records[key]["question"]))
        except GraphInterrupt as pause:
            self.paused = pause.args[0]
            raise


def _drop_old_answer(latest: Record, *, is_new: bool) -> None:
    """LangGraph would give an earlier question's answer to the next one, where it is sent twice or names no interrupt.

    One that names none stays for the question that it did answer, so that a run which died while sending goes on.
    A new question takes none, since it was meant for a call that has been replaced, or that a retry has passed.
    """
    private.drop_repeated_answer()
    if is_new or not (latest.keys() & {"result", "took_bare_answer"} or private.has_bare_answer()):
        private.drop_bare_answer()


_executions: WeakKeyDictionary[Any, dict[Any, _Execution]] = WeakKeyDictionary()
_in_memory: WeakKeyDictionary[Any, dict[str, Record]] = WeakKeyDictionary()


def _execution() -> _Execution:
    task, attempt = private.task_execution()
    return _executions.setdefault(task, {}).setdefault(attempt, _Execution())


def run_in_memory(identity: Any) -> MemoryRun:
    """For a graph without a checkpointer, in which only a `RetryPolicy` runs a node again."""
    return MemoryRun(_in_memory.setdefault(private.task_execution()[0], {}), _execution().key_for(identity))


class GraphRun:
    """One call's place in a graph that has a checkpointer."""

    can_ask = True

    def __init__(self, saver: Any, task: tuple[Any, str], identity: Any, mode: Mode, keep_data: bool) -> None:
        self._task = task
        self._mode = mode
        self._keep_data = keep_data
        self._journal = Journal(saver, task, mode, saver_is_async=private.graph_is_async())
        self._execution = _execution()
        self._key = self._execution.key_for(identity)
        self._turn = AsyncExitStack()
        self._ending = AsyncExitStack()

    @property
    def id(self) -> str:
        return digest([str(self._task[0]), self._task[1], self._key])

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        # The locks are on the task, not on this execution of it, so a second resume waits and then finds the result.
        async with exclusively((self._task, self._key), self._mode), self._ending, self._turn:
            await self._turn.enter_async_context(exclusively(self._task, self._mode))
            await self._journal.load()
            self._execution.replay(self._journal)
            yield self._journal.records.get(self._key, {})

    async def latest(self) -> Record:
        await self._journal.load()
        return self._journal.records.get(self._key, {})

    async def ledger(self) -> Ledger | None:
        return self._journal if await self._journal.keeps_first_write() else None

    async def save(self, record: Record) -> None:
        if "question" in record and "question" not in self._journal.records.get(self._key, {}):
            self._execution.new.add(self._key)
        is_unasked_write = record.get("result") == ALREADY_STARTED and "question" not in record
        if "result" in record:
            result = record["result"]
            record = {**record, "result": result._replace(data=storable(result.data) if self._keep_data else None)}
        await self._journal.save(self._key, record)
        if is_unasked_write:
            end = Future[None]()
            self._ending.callback(end.set_result, None)
            self._execution.sending.append(end)
            await self._turn.aclose()

    async def ask(self, question: StoredQuestion) -> Decision:
        key = self._key
        if "step" in question:  # Each of a script's questions takes its own place in the order.
            key += f"/{question['step']}"
            if key not in self._journal.records:
                self._execution.new.add(key)
                await self._journal.save(key, {"question": question})
        key = self._latest_round(key)
        await self._pause_if_unanswered()
        if "step" in question and private.has_bare_answer():
            await self._journal.save(key, {"took_bare_answer": True})
        return _decision(self._execution.answers[key], question["name"])

    async def ask_again(self, why: str) -> None:
        """Pauses for a fresh answer to this call's latest question. Returns where the call has asked none."""
        async with exclusively(self._task, self._mode):
            await self._journal.load()
            asked = [key for key, record in self._journal.records.items() if "question" in record]
            own = [key for key in asked if key.partition("#")[0].partition("/")[0] == self._key]
            if own:
                first = own[-1].partition("#")[0]
                key = f"{first}#{len(own)}"
                self._execution.new.add(key)
                await self._journal.save(key, {"question": asked_again(self._journal.records[first]["question"], why)})
                await self._pause_if_unanswered()

    async def _pause_if_unanswered(self) -> None:
        """A pause may end the event loop, so the writes that are under way finish first."""
        for end in self._execution.sending:
            await self._mode.wait(end)
        self._execution.replay(self._journal)

    def _latest_round(self, key: str) -> str:
        """A question that was asked again has a further key for each time, such as "KEY#1"."""
        return [each for each in self._journal.records if each.partition("#")[0] == key][-1]


def _request(question: StoredQuestion) -> dict[str, Any]:
    name = question["name"]
    arguments = storable(question["arguments"])
    allowed = ["approve", "reject"] if "step" in question else ["approve", "edit", "reject"]
    return {
        "action_requests": [{"name": name, "args": arguments, "description": question["text"]}],
        "review_configs": [{"action_name": name, "allowed_decisions": allowed}],
    }


def _decision(answer: Any, name: str) -> Decision:
    reviewer = str(answer["reviewer"]) if isinstance(answer, Mapping) and answer.get("reviewer") is not None else None
    match answer:
        case {"decisions": [one]}:
            decision = _decision(one, name)
            return replace(decision, reviewer=decision.reviewer or reviewer)
        case {"type": "approve"}:
            return Decision(True, str(answer.get("message") or ""), reviewer)
        case {"type": "edit", "edited_action": {"name": edited, "args": Mapping() as arguments}} if edited == name:
            return Decision(True, reviewer=reviewer, edited=arguments)
        case {"type": "reject" | "respond"}:
            return Decision(False, str(answer.get("message") or ""), reviewer)
    return Decision(False, "(The answer was not one decision to approve, edit or reject this tool's call.)", reviewer)
