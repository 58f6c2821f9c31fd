"""Pausing for approval through a workflow's InputRequiredEvent and HumanResponseEvent."""

import asyncio
import copy
import json
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from llama_index.core.agent.workflow import ToolCall
from workflows import Context
from workflows.events import Event, HumanResponseEvent, InputRequiredEvent

from apim_tools.base.digests import digest
from apim_tools.base.locks import exclusively
from apim_tools.base.sync_async import ASYNC
from apim_tools.toolset.approval.memory_run import MemoryRun
from apim_tools.toolset.approval.record import Decision, Ledger, Record, StoredQuestion, asked_again
from llamaindex_apim import private

_YES = frozenset({"y", "yes", "approve", "approved", "true"})
_NO = frozenset({"", "n", "no", "reject", "rejected", "false", "none"})
_PREFIX = "apim_approval_"
_ASKED = "_asked"

_seen: WeakKeyDictionary[Context[Any], Counter[str]] = WeakKeyDictionary()
_in_memory: WeakKeyDictionary[Any, dict[str, Record]] = WeakKeyDictionary()
_concluded: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


class _Asked(NamedTuple):
    """A call's latest question, and how many times it has been asked again."""

    first_id: str
    times: int
    question: StoredQuestion

    @property
    def call_id(self) -> str:
        return f"{self.first_id}#{self.times}" if self.times else self.first_id


def _call_id(ctx: Context[Any], name: str, arguments: Any) -> str:
    key = digest([private.running_step().work_item, name, arguments])
    seen = _seen.setdefault(ctx, Counter())
    seen[key] += 1  # A step of the user's own may make the same call twice.
    return f"{key}-{seen[key]}"


def run_in_memory(ctx: Context[Any], name: str, arguments: Any) -> MemoryRun:
    """For a sync call, and for a workflow with typed state. Neither can keep a record in the context."""
    return MemoryRun(_in_memory.setdefault(ctx.store, {}), _call_id(ctx, name, arguments))


class WorkflowRun:
    """A context that was just restored has forgotten what each call waits for, and hands any answer to them all.

    So each answer is checked again here, and a call that was woken twice gives one result.
    """

    id = None  # Nothing in a stored context tells two runs apart, until a question gives the call a random id.
    can_ask = True

    def __init__(self, ctx: Context[Any], name: str, arguments: Any) -> None:
        self._ctx = ctx
        self._step = private.running_step()
        self._call_id = _call_id(ctx, name, arguments)
        self._path = _PREFIX + self._call_id
        self._is_the_whole_step = isinstance(self._step.event, ToolCall) and self._step.event.tool_name == name
        self._concluded = _concluded.setdefault(ctx.store, set()) if self._is_the_whole_step else set()
        self._decided: dict[str, Decision] = {}

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        # Where a step gathers calls and one pauses it, the others may still be sending when it runs again.
        async with exclusively((id(self._ctx.store), self._path), ASYNC):
            record = await self.latest()
            if "result" in record:
                await self._conclude(self._call_id)
            elif "script" in record:
                await self._await_the_scripts_answer(record)
            try:
                yield record
            except asyncio.CancelledError:  # It gave no result, and may be resumed.
                self._concluded -= {each for each in self._concluded if re.split("[/#]", each)[0] == self._call_id}
                raise

    async def latest(self) -> Record:
        record: Record = json.loads(await self._ctx.store.get(self._path, default="{}"))
        return record

    async def ledger(self) -> Ledger | None:
        return None  # Each process has its own copy of a stored context.

    async def save(self, record: Record) -> None:
        if "result" in record and self._is_the_whole_step:  # The step ends now, so its data would only fill the store.
            record = {**record, "result": record["result"]._replace(data=None)}
            if "script" in record:
                self._concluded.add(self._call_id)
        await self._ctx.store.set(self._path, json.dumps(record, default=lambda _: None))

    async def ask(self, question: StoredQuestion) -> Decision:
        first_id = f"{self._call_id}/{question['step']}" if "step" in question else self._call_id
        asked = await self._last_asked()
        if asked is None or asked.first_id != first_id:
            asked = _Asked(first_id, 0, question)
            await self._ctx.store.set(self._path + _ASKED, json.dumps(asked))
        if asked.call_id in self._decided:
            return self._decided[asked.call_id]
        for answered in self._decided:  # A restored context would run the step again for each old waiter, and hang.
            private.retire_waiter(_PREFIX + answered, Never)
        return await self._decision(asked.call_id, _event(question, asked.call_id))

    async def ask_again(self, why: str) -> None:
        answered = await self._last_asked()
        if answered is not None:
            asked = answered._replace(times=answered.times + 1)
            await self._ctx.store.set(self._path + _ASKED, json.dumps(asked))
            private.retire_waiter(_PREFIX + answered.call_id, Never)
            await self._decision(asked.call_id, _event(asked_again(asked.question, why), asked.call_id))

    async def _last_asked(self) -> "_Asked | None":
        stored = await self._ctx.store.get(self._path + _ASKED, default=None)
        return None if stored is None else _Asked(*json.loads(stored))

    async def _await_the_scripts_answer(self, record: Record) -> None:
        """A script has one question open at most, and is not run again until that is answered.

        The answer is noted, because a context that is stored while the script goes on may keep the waiter without it.
        """
        for waiter_id in (each for each in self._step.waiter_ids if each.startswith(f"{self._path}/")):
            call_id = waiter_id.removeprefix(_PREFIX)
            await self._end_if_concluded(call_id)  # Waiting on would bring a retired waiter back.
            if noted := record.get("answers", {}).get(call_id):
                self._concluded.add(call_id)
                self._decided[call_id] = Decision(*noted)
                private.retire_waiter(waiter_id, Never)
            else:
                decision = self._decided[call_id] = await self._decision(call_id, None)
                await self.save(
                    {**record, "answers": {call_id: (decision.approved, decision.reason, decision.reviewer)}}
                )

    async def _decision(self, call_id: str, asking: InputRequiredEvent | None) -> Decision:
        waiter_id = _PREFIX + call_id
        wanted = private.first_answer(call_id)
        answer = await self._ctx.wait_for_event(HumanResponseEvent, asking, waiter_id, wanted, None)
        if answer.get("call_id", call_id) != call_id:  # Another call's: wait on, and don't ask again.
            private.wait_again(waiter_id, wanted)
        await self._conclude(call_id)
        if private.is_addressed(answer, call_id) or self._waits_alone():
            response = str(answer.get("response")).strip()
            reason = "" if response.lower() in _NO | _YES else response
            reviewer = answer.get("reviewer")
            return Decision(response.lower() in _YES, reason, None if reviewer is None else str(reviewer))
        return Decision(False, "(The answer named no call_id, and several calls were waiting.)")

    async def _conclude(self, call_id: str) -> None:
        """Lets only one execution go on from an answer, or give the call's result."""
        await self._end_if_concluded(call_id)
        self._concluded.add(call_id)

    async def _end_if_concluded(self, call_id: str) -> None:
        if call_id in self._concluded:
            await self._ctx.wait_for_event(Never, waiter_id="apim_woken_twice", timeout=None)

    def _waits_alone(self) -> bool:
        return sum(waiter_id.startswith(_PREFIX) for waiter_id in self._step.waiter_ids) == 1


def _event(question: StoredQuestion, call_id: str) -> InputRequiredEvent:
    fields: dict[str, Any] = {
        "prefix": question["text"] + ("\n(yes/no) " if "\n" in question["text"] else " (yes/no) "),
        "call_id": call_id,
        "tool_name": question["name"],
        "tool_kwargs": copy.deepcopy(question["arguments"]),
        "changes": copy.deepcopy(question.get("changes", [])),
    }
    return InputRequiredEvent(**fields)


class Never(Event):
    """Nobody sends this. A step waits for it to end without a result. Stored contexts name it, so it can't move."""
