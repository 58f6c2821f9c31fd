"""Pausing for approval through a workflow's InputRequiredEvent and HumanResponseEvent."""

import copy
import itertools
import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakKeyDictionary

from workflows import Context
from workflows.context.state_store import DictState
from workflows.errors import WorkflowRuntimeError
from workflows.events import HumanResponseEvent, InputRequiredEvent
from workflows.runtime.types.results import StepWorkerStateContextVar

from apim_tools.toolset.approval import Record
from apim_tools.toolset.question import Decision, Question, digest

_YES = frozenset({"y", "yes", "approve", "approved", "true"})
_NO = frozenset({"", "n", "no", "reject", "rejected", "false", "none"})
_TAKEN = "taken_by"

_clock = itertools.count()
_seen: WeakKeyDictionary[Context[Any], Counter[str]] = WeakKeyDictionary()


async def workflow_run(identity: Any) -> "WorkflowRun | None":
    """This call's place in the running workflow; None where there is none, or its state can hold no record."""
    try:
        ctx = Context.get_step_context()
    except WorkflowRuntimeError:
        return None
    if not isinstance(await ctx.store.get_state(), DictState):
        return None
    # The work item tells parallel calls apart, and is the same when the step runs again.
    key = digest([StepWorkerStateContextVar.get().state.work_item_id, identity])
    seen = _seen.setdefault(ctx, Counter())
    seen[key] += 1  # A step of the user's own may make the same call twice.
    return WorkflowRun(ctx, f"{key}-{seen[key]}")


class WorkflowRun:
    def __init__(self, ctx: Context[Any], call_id: str) -> None:
        self._ctx = ctx
        self._call_id = call_id
        self._path = f"apim_approval_{call_id}"

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        yield json.loads(await self._ctx.store.get(self._path, default="{}"))

    async def save(self, record: Record) -> None:
        await self._ctx.store.set(self._path, json.dumps(record, default=lambda _: None))

    async def ask(self, question: Question) -> Decision:
        event = InputRequiredEvent(
            prefix=f"{question['text']} (yes/no) ",
            call_id=self._call_id,
            tool_name=question["name"],
            tool_kwargs=copy.deepcopy(question["arguments"]),
        )
        # A context that was just restored has forgotten its requirements, and hands any answer to every call.
        for wait in itertools.count():
            answer = await self._ctx.wait_for_event(
                HumanResponseEvent,
                waiter_event=None if wait else event,
                waiter_id=f"{self._path}_{wait}",
                requirements={"to_dict": _FirstAnswer(self._call_id)},
                timeout=None,
            )
            if answer.get("call_id") == self._call_id or self._call_id in answer.get(_TAKEN, ()):
                break
            if answer.get("call_id") is None:
                return _decision(answer) if self._waits_alone() else Decision(False, "(The answer named no call_id.)")
        return _decision(answer)

    def _waits_alone(self) -> bool:
        waiters = StepWorkerStateContextVar.get().state.collected_waiters
        return all(waiter.waiter_id.startswith(self._path) for waiter in waiters)


class _FirstAnswer:
    """A requirement that one event meets: the first that names this call, or that names none.

    A workflow hands an event to every waiter that it fits, oldest first, so one bare "yes" would approve all the
    parallel calls, and a repeated one would run a call twice. Marking the event as taken keeps it from
    the other waiters. The verdict on an event never changes, since `Context.to_dict` replays them all.
    """

    def __init__(self, call_id: str) -> None:
        self._call_id = call_id
        self._asked = next(_clock)
        self._answer: dict[str, Any] | None = None

    def __eq__(self, to_dict: object) -> bool:
        if not callable(to_dict):
            return False
        fields = to_dict()
        taken = fields.get(_TAKEN, {})
        # An event that was taken before this question was asked is being sent a second time.
        is_free = all(when < self._asked for when in taken.values())
        if self._answer is None and is_free and fields.get("call_id") in (None, self._call_id):
            self._answer, fields[_TAKEN] = fields, {**taken, self._call_id: next(_clock)}
        return self._answer is fields


def _decision(answer: HumanResponseEvent) -> Decision:
    response = str(answer.get("response")).strip()
    return Decision(response.lower() in _YES, "" if response.lower() in _NO else response)
