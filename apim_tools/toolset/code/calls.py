"""The calls of one script. Each goes through the steps, unless the record has its result already."""

import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from math import ceil
from typing import Any

from apim_tools.base.errors import ArgumentError, DatabaseError
from apim_tools.call.paging import pages
from apim_tools.catalog.function import blueprint_of
from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Position
from apim_tools.toolset.approval.attempt import Attempt, QuestionStillOpen
from apim_tools.toolset.approval.claims import ALREADY_STARTED
from apim_tools.toolset.approval.question import Subject, question_about, question_about_all
from apim_tools.toolset.approval.record import Decision, Ledger, Record, StoredQuestion, StoredResult
from apim_tools.toolset.code.parallel import side_by_side
from apim_tools.toolset.code.record import ScriptRecord, stored_result
from apim_tools.toolset.code.results import failed, for_script, items_for_script, with_value
from apim_tools.toolset.registry import OperationTool
from apim_tools.toolset.rules.kinds import Ask, Limit
from apim_tools.toolset.script_limits import Allowance, Stopped
from apim_tools.toolset.steps import order
from apim_tools.toolset.steps.approving import with_fixed_values
from apim_tools.toolset.steps.call import Step, ToolCall
from apim_tools.toolset.steps.limiting import refund, spend
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.workspace import Workspace

_SHOWN_CHARS = 300
_LONG_WAIT_SECONDS = 10
_ALL_PAGES = "This one approval covers all the pages of that list."
_ONE_AT_A_TIME = "\nThe server may not take parallel calls. A for loop sends one at a time."

Send = Callable[[Attempt, Any], Awaitable[Outcome]]
Answer = Callable[[StoredQuestion], Awaitable[Decision]]
Adjust = Callable[[ToolCall], ToolCall]


class Calls:
    def __init__(self, record: ScriptRecord, allowance: Allowance, caller: Caller, workspace: Workspace) -> None:
        self._record = record
        self._allowance = allowance
        self._caller = caller
        self._workspace = workspace

    async def one(self, step: int, tool: OperationTool, arguments: Any) -> Outcome:
        key = f"{step}.0"
        self._allowance.spend_calls(1)
        [arguments] = await self._in_dialect(tool, [arguments])
        return await self._call(key, partial(self._send, key, tool, None), arguments, partial(self._ask, step))

    async def all_items(self, step: int, tool: OperationTool, arguments: Any) -> Outcome:
        key = f"{step}.0"
        self._allowance.spend_calls(1 + self._record.entries[key].get("later_pages", 0))
        [arguments] = await self._in_dialect(tool, [arguments])
        send = partial(self._send_pages, key, tool)
        return await self._call(key, send, arguments, partial(self._ask, step), _ALL_PAGES)

    async def each(self, step: int, tool: OperationTool, many: list[Any]) -> list[Outcome]:
        self._allowance.spend_calls(len(many))
        calls = {f"{step}.{index}": arguments for index, arguments in enumerate(await self._in_dialect(tool, many))}
        open_calls = {
            key: arguments for key, arguments in calls.items() if not stored_result(self._record.entries[key])
        }
        decision, stop = await self._decide_on_all(step, tool, open_calls) if open_calls else (None, None)
        results: dict[str, Outcome] = {}

        async def decided(_: StoredQuestion) -> Decision:
            assert decision is not None
            return decision

        def adjust(call: ToolCall) -> ToolCall:
            return call.refused("limited", "denied", stop) if stop and not call.refusal else call

        async def call(key: str) -> bool:
            nonlocal stop
            answer = decided if "question" in self._record.entries[key] and decision else None
            outcome = await self._call(key, partial(self._send, key, tool, adjust), calls[key], answer)
            results[key] = outcome
            if outcome.retry_after and outcome.retry_after > _LONG_WAIT_SECONDS:
                stop = f"Not sent: the server asked an earlier call to wait {ceil(outcome.retry_after)} s."
            return not _is_overloaded(outcome)

        await side_by_side([partial(call, key) for key in calls], self._caller.mode)
        overloaded = [key for key in calls if _is_overloaded(results[key])]
        if len(overloaded) > 1 and not stop:
            results |= {key: replace(results[key], text=results[key].text + _ONE_AT_A_TIME) for key in overloaded}
        return [results[key] for key in calls]

    async def _decide_on_all(
        self, step: int, tool: OperationTool, calls: dict[str, Any]
    ) -> tuple[Decision | None, str | None]:
        """The answer to a `call_each`'s one question, and why a limit refuses all its calls. Either may be None."""
        rules = tool.settings.rules
        entry = self._record.entries[str(step)]
        limited = await self._examined(tool, calls, order.CHECKS) if rules.has(Limit) else {}
        if "question" not in entry:
            refusal = await spend(list(limited.values()), dry_run=True) if limited else None
            if refusal:
                return None, refusal
            if rules.has(Ask) and self._record.can_ask:
                await self._draw_up_question(step, tool, calls)
        decision = await self._ask(step, entry["question"]) if "question" in entry else None
        try:
            function = await tool.latest(self._caller.mode)
            if function is None or not blueprint_of(function).is_read:  # A removed tool may be back at any moment.
                await self._record.flush()
            may_be_sent = limited and (decision is None or decision.approved)
            return decision, await spend(list(limited.values())) if may_be_sent else None
        except DatabaseError as error:
            raise QuestionStillOpen.after(error) if decision else error from None

    async def _examined(
        self, tool: OperationTool, calls: dict[str, Any], steps: tuple[Step, ...]
    ) -> dict[str, ToolCall]:
        """Those of the calls that these steps don't refuse. The others are refused again when their turn comes."""
        examined: dict[str, ToolCall] = {}

        async def examine(key: str) -> bool:
            attempt = Attempt(None, self._caller.mode, call_id=self._call_id(key))
            examined[key] = await order.examine(await tool.tool_call(calls[key], self._caller, attempt), steps)
            return True

        await side_by_side([partial(examine, key) for key in calls], self._caller.mode)
        return {key: examined[key] for key in calls if not examined[key].refusal}

    async def _draw_up_question(self, step: int, tool: OperationTool, calls: dict[str, Any]) -> None:
        """If any call needs approval, the question shows all that are not refused."""
        examined = await self._examined(tool, calls, order.BEFORE_ASKING)
        if not any(call.must_ask for call in examined.values()):
            return
        subjects: dict[int, Subject] = {}
        for key, call in examined.items():
            call = await with_fixed_values(call)
            if call.refusal is None:
                try:
                    self._record.note(key, question=question_about(call.subject))
                except ArgumentError:
                    continue
                subjects[int(key.partition(".")[2])] = call.subject
        if subjects:
            self._record.note(str(step), question=question_about_all(subjects))

    async def _in_dialect(self, tool: OperationTool, many: list[Any]) -> list[Any]:
        """A script passes plain values, even where the tool's schema asks a model for JSON text."""
        function = None if tool.definition.dialect == "portable" else await tool.latest(self._caller.mode)
        return many if function is None else list(map(blueprint_of(function).from_plain, many))

    def _call_id(self, key: str) -> str:
        return f"{self._record.seed:016x}/{key}"

    async def _call(self, key: str, send: Send, arguments: Any, answer: Answer | None, scope: str = "") -> Outcome:
        """`answer` gives the decision on a question. Without it, the call can't ask one."""
        entry = self._record.entries[key]
        stored = stored_result(entry)
        if stored:
            entry.pop("data", None)
            return stored.outcome()
        run = _CallInScript(self._record, key, answer) if self._record.can_pause else None
        attempt = Attempt(run, self._caller.mode, scope=scope, call_id=self._call_id(key))
        outcome = await attempt.run(partial(send, attempt), arguments)
        if not attempt.has_stored_result:
            self._record.note_result(key, StoredResult.of(outcome))
        return outcome

    async def _ask(self, step: int, asked: StoredQuestion) -> Decision:
        decision = await self._record.ask({**asked, "step": step})
        if decision.edited is None:
            return decision
        edit = json.dumps(dict(decision.edited), ensure_ascii=False, default=str)
        reason = f"(An edit is not possible in a script. They wanted the arguments {edit}.)"
        return Decision(False, reason, decision.reviewer)

    async def _tool_call(self, key: str, tool: OperationTool, attempt: Attempt, arguments: Any) -> ToolCall:
        self._allowance.check_bytes()
        call = await tool.tool_call(arguments, self._caller, attempt)
        if call.is_write:
            self._record.note(key, write=[tool.definition.name, arguments])
        return call

    async def _send(
        self, key: str, tool: OperationTool, adjust: Adjust | None, attempt: Attempt, arguments: Any
    ) -> Outcome:
        call = await self._tool_call(key, tool, attempt, arguments)
        call = adjust(call) if adjust else call
        outcome = await order.run(call)
        if (
            adjust and not outcome.sent and call.settings.rules.has(Limit)
        ):  # Its `call_each` may have counted it already.
            await refund(call)
        if outcome.ok and outcome.has_more:
            self._record.note(key, first_page_of=tool.definition.name)
        if outcome.partly_failed:
            self._record.note(key, partly_failed=outcome.text[:_SHOWN_CHARS])
        if "note" in outcome.notes:
            self._record.note(key, remark=f"{tool.definition.name}: {outcome.notes['note']}")
        self._allowance.bytes += len(outcome.body.content.text) if outcome.body else 0
        return await for_script(outcome, self._workspace, self._caller.mode, is_write=call.is_write)

    async def _send_pages(self, key: str, tool: OperationTool, attempt: Attempt, arguments: Any) -> Outcome:
        later_pages = count(1)

        async def send(position: Position | None) -> Outcome:
            if position is not None:
                self._allowance.spend_calls(1)
                self._record.note(key, later_pages=next(later_pages))
            return await order.run(replace(await self._tool_call(key, tool, attempt, arguments), position=position))

        items: list[Any] = []
        async for outcome in pages(send, max_pages=sys.maxsize):
            if not outcome.ok:
                lead = f"The list is incomplete, after {len(items)} items. " if items else ""
                return failed(outcome, lead + outcome.text)
            page = items_for_script(outcome)
            if page is None:
                return failed(
                    outcome, f"The call succeeded, but its reply holds no list: {outcome.text:.{_SHOWN_CHARS}}"
                )
            self._allowance.bytes += len(outcome.body.content.text) if outcome.body else 0
            items += page
        if outcome.has_more:
            why = outcome.why_partial or "the next page can't be fetched"
            return failed(outcome, f"The list is incomplete: after {len(items)} items, {why.rstrip('.')}.")
        return with_value(outcome, items)


def _is_overloaded(outcome: Outcome) -> bool:
    return outcome.status is not None and (outcome.status in (409, 423, 429) or outcome.status >= 500)


class _CallInScript:
    """One call's place in the script's record, which is to an `Attempt` what a framework's run is to a tool call.

    It needs no claim, because only the worker that holds the record's lock runs the script.
    """

    id = None

    def __init__(self, record: ScriptRecord, key: str, answer: Answer | None) -> None:
        self._record = record
        self._key = key
        self._answer = answer
        self.can_ask = record.can_ask and answer is not None

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        yield await self.latest()

    async def latest(self) -> Record:
        entry = self._record.entries[self._key]
        return {"question": entry["question"]} if "question" in entry and self._answer else {}

    async def save(self, record: Record) -> None:
        if "result" in record:
            self._record.note_result(self._key, record["result"])
        else:
            self._record.note(self._key, question=record["question"])
        try:
            await self._record.flush()
        except (DatabaseError, Stopped):
            if record.get("result") is ALREADY_STARTED:  # The call won't be sent, but another's flush may store this.
                self._record.note(self._key, result=None)
            raise

    async def ask(self, question: StoredQuestion) -> Decision:
        assert self._answer is not None
        return await self._answer(question)

    async def ask_again(self, why: str) -> None:
        """The script's own run does that."""

    async def ledger(self) -> Ledger | None:
        return None
