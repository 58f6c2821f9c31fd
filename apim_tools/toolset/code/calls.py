"""The calls of one script. Each is approved and sent as a tool call is, unless the record has its result already."""

import asyncio
import json
import sys
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from apim_tools.base.sync_async import Mode, in_thread, run_now
from apim_tools.call.paging import pages
from apim_tools.catalog.function import Call, blueprint_of
from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Position
from apim_tools.reply.paging.shown import shown_items
from apim_tools.toolset.approval import (
    Attempt,
    Decision,
    Denied,
    Predicate,
    Question,
    Record,
    StoredResult,
    is_write,
    needs_asking,
    question,
    question_for_all,
)
from apim_tools.toolset.code.record import ScriptRecord, stored_result
from apim_tools.toolset.registry import OperationTool
from apim_tools.toolset.script_limits import Allowance
from apim_tools.toolset.steps.order import checked_call
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.arguments import as_given
from apim_tools.toolset.workspace.keeping import keep_reply
from apim_tools.toolset.workspace.workspace import Workspace

_AT_A_TIME = 10
_SHOWN_CHARS = 300
_NOT_WHOLE = "The whole reply is not available."
_ONE_AT_A_TIME = "\nThe server may not take parallel calls. A for loop sends one at a time."

Send = Callable[[Attempt, Any], Awaitable[Outcome]]
Ask = Callable[[Question], Awaitable[Decision]]


class Calls:
    def __init__(
        self,
        record: ScriptRecord,
        allowance: Allowance,
        caller: Caller,
        approve: Predicate | None,
        workspace: Workspace,
    ) -> None:
        self._record, self._allowance, self._caller = record, allowance, caller
        self._approve, self._workspace = approve, workspace

    async def one(self, step: int, tool: OperationTool, arguments: Any) -> Outcome:
        self._allowance.spend_calls(1)
        [arguments] = await self._in_dialect(tool, [arguments])
        return await self._call(f"{step}.0", partial(self._send, tool), arguments, partial(self._ask, step))

    async def all_items(self, step: int, tool: OperationTool, arguments: Any) -> Outcome:
        key = f"{step}.0"
        self._allowance.spend_calls(1 + self._record.entries[key].get("later_pages", 0))
        [arguments] = await self._in_dialect(tool, [arguments])
        return await self._call(key, partial(self._send_pages, key, tool), arguments, partial(self._ask, step))

    async def each(self, step: int, tool: OperationTool, many: list[Any]) -> list[Outcome]:
        self._allowance.spend_calls(len(many))
        calls = {f"{step}.{index}": arguments for index, arguments in enumerate(await self._in_dialect(tool, many))}
        entry, decision = self._record.entries[str(step)], Decision(False)
        function = await tool.latest(self._caller.mode)
        writes = function is None or not blueprint_of(function).is_read  # A removed tool may be back at any moment.
        if "question" not in entry and self._approve is not None and (writes or self._approve is not is_write):
            await self._draw_up_question(step, tool, calls)
        if self._record.can_pause and self._unanswered(calls) and (writes or "question" in entry):
            await self._record.keep()
            if "question" in entry:
                decision = await self._ask(step, entry["question"])

        async def decided(_: Question) -> Decision:
            return decision

        async def call(key: str) -> bool:
            send = partial(self._send, tool)
            results[key] = await self._call(key, send, calls[key], decided, lambda _: "question" in entry)
            return not _is_overloaded(results[key])

        results: dict[str, Outcome] = {}
        await _side_by_side([partial(call, key) for key in calls], self._caller.mode)
        if len(overloaded := [key for key in calls if _is_overloaded(results[key])]) > 1:
            results |= {key: replace(results[key], text=results[key].text + _ONE_AT_A_TIME) for key in overloaded}
        return [results[key] for key in calls]

    async def _in_dialect(self, tool: OperationTool, many: list[Any]) -> list[Any]:
        """A script passes plain values, even where the tool's schema asks a model for JSON text."""
        if tool.definition.dialect == "portable" or (function := await tool.latest(self._caller.mode)) is None:
            return many
        return list(map(blueprint_of(function).from_plain, many))

    def _unanswered(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if "result" not in self._record.entries[key]]

    async def _draw_up_question(self, step: int, tool: OperationTool, calls: dict[str, Any]) -> None:
        """Takes each call as far as approval. If any needs it, the question shows all that were not refused by then."""
        checked: dict[str, Call] = {}
        needed = []
        attempt = Attempt(None, None, self._caller.mode, self._caller.how_to_pause)
        for key in self._unanswered(calls):
            call = await tool.tool_call(calls[key], self._caller, attempt)
            call = call if isinstance(call, Outcome) else await checked_call(call)
            if isinstance(call, Outcome):
                self._record.note_result(key, StoredResult.of(call))
                continue
            try:
                needed.append(await needs_asking(self._approve, call.public, self._caller.mode))
                checked[key] = call.public
            except Denied as why:
                self._record.note_result(key, StoredResult.of(call.refused("denied", f"Not sent: denied. {why}")))
        if any(needed):
            for key, valid in checked.items():
                self._record.note(key, question=question(valid))
            self._record.note(str(step), question=question_for_all(list(checked.values())))

    async def _call(self, key: str, send: Send, arguments: Any, ask: Ask, approve: Predicate | None = None) -> Outcome:
        entry = self._record.entries[key]
        if stored := stored_result(entry):
            entry.pop("data", None)
            return stored.outcome()

        def note_write(call: Call) -> None:
            self._record.note(key, write=[call.function.name, as_given(call.arguments)])

        run = _CallInScript(self._record, key, ask) if self._record.can_pause else None
        caller = self._caller
        attempt = Attempt(approve or self._approve, run, caller.mode, caller.how_to_pause, before_write=note_write)
        outcome = await attempt.run(partial(send, attempt), arguments)
        if "result" not in entry:
            self._record.note_result(key, StoredResult.of(outcome))
        return outcome

    async def _ask(self, step: int, asked: Question) -> Decision:
        decision = await self._record.ask({**asked, "step": step})
        if decision.edited is None:
            return decision
        edit = json.dumps(dict(decision.edited), ensure_ascii=False, default=str)
        return Decision(False, f"(An edit is not possible in a script. They wanted the arguments {edit}.)")

    async def _send(self, tool: OperationTool, attempt: Attempt, arguments: Any) -> Outcome:
        """The outcome's `data` is what the script is given."""
        self._allowance.check_bytes()
        outcome = await tool.send(arguments, self._caller, attempt)
        body = outcome.body
        if not outcome.ok or body is None:
            return replace(outcome, data=None, body=None)
        if body.content.withheld or body.incomplete:
            # A write was applied all the same, and an exception would invite the next script to repeat it.
            function = await tool.latest(self._caller.mode)
            if function and not blueprint_of(function).is_read:
                return _with_value(outcome, outcome.text)
            return _failed(outcome, f"{_NOT_WHOLE} {outcome.text}")
        if body.content.kind == "empty" and outcome.notes:
            return _with_value(outcome, outcome.notes)
        if body.content.kind != "binary":
            self._allowance.bytes += len(body.content.text)
            return _with_value(outcome, body.content.text if body.content.kind == "text" else body.content.data)
        try:
            return _with_value(outcome, await self._caller.mode.run_blocking(keep_reply, self._workspace, outcome))
        except OSError as error:
            return _failed(outcome, f"HTTP {outcome.status}, but the file could not be kept: {error.strerror}.")

    async def _send_pages(self, key: str, tool: OperationTool, attempt: Attempt, arguments: Any) -> Outcome:
        later_pages = count(1)

        async def send(position: Position | None) -> Outcome:
            self._allowance.check_bytes()
            if position is not None:
                self._allowance.spend_calls(1)
                self._record.note(key, later_pages=next(later_pages))
            return await tool.send(arguments, self._caller, attempt, position)

        items: list[Any] = []
        async for outcome in pages(send, max_pages=sys.maxsize):
            if not outcome.ok:
                lead = f"The list is incomplete, after {len(items)} items. " if items else ""
                return _failed(outcome, lead + outcome.text)
            page = shown_items(outcome)
            if page is None:
                return _failed(
                    outcome, f"The call succeeded, but its reply holds no list: {outcome.text:.{_SHOWN_CHARS}}"
                )
            self._allowance.bytes += len(outcome.body.content.text) if outcome.body else 0
            items += page
        if outcome.has_more:
            return _failed(
                outcome, f"The list is incomplete: after {len(items)} items, the next page can't be fetched."
            )
        return _with_value(outcome, items)


def _with_value(outcome: Outcome, value: Any) -> Outcome:
    return Outcome(text="", data=value, sent=outcome.sent, status=outcome.status)


def _failed(outcome: Outcome, text: str) -> Outcome:
    return Outcome(text=text, error=outcome.error or "failed", sent=outcome.sent, status=outcome.status)


def _is_overloaded(outcome: Outcome) -> bool:
    return outcome.status is not None and (outcome.status in (409, 423, 429) or outcome.status >= 500)


class _CallInScript:
    """One call's place in the script's record, which is to `Approval` what a framework's run is to a tool call."""

    def __init__(self, record: ScriptRecord, key: str, ask: Ask) -> None:
        self._record, self._key, self._ask = record, key, ask

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        entry = self._record.entries[self._key]
        yield {"question": entry["question"]} if "question" in entry else {}

    async def save(self, record: Record) -> None:
        await self._record.keep()
        if "result" in record:
            self._record.note_result(self._key, record["result"])
        else:
            self._record.note(self._key, question=record["question"])

    async def ask(self, question: Question) -> Decision:
        return await self._ask(question)


async def _side_by_side(jobs: list[Callable[[], Awaitable[bool]]], mode: Mode) -> None:
    """After a job gives False, the rest run one at a time. After one raises, no more are started."""
    pending, workers = iter(jobs), range(min(len(jobs), _AT_A_TIME))
    errors: list[Exception] = []
    may_overlap = True

    async def work() -> None:
        nonlocal may_overlap
        try:
            while may_overlap and (job := next(pending, None)):
                if not await job():
                    may_overlap = False
        except Exception as error:
            errors.append(error)
            deque(pending, maxlen=0)

    try:
        if mode.blocking:
            for future in [in_thread(run_now, work()) for _ in workers]:
                future.result()
        else:
            await asyncio.gather(*(work() for _ in workers))
        for job in pending:
            await job()
    finally:
        deque(pending, maxlen=0)
    if errors:
        raise errors[0]
