"""Approval: which calls need it, what a reviewer is asked, and sending exactly what was approved, once.

Both frameworks pause by raising, and resume by running the tool again from its start, perhaps in another process.
So the question, and later the result, are kept in a record in the paused run's own state.
"""

import hashlib
import json
import logging
import secrets
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, NotRequired, Protocol, TypedDict

from apim_tools.base.errors import SettingsError
from apim_tools.base.sync_async import Mode
from apim_tools.catalog.function import Call, blueprint_of
from apim_tools.http.upload import outline_of_body
from apim_tools.model import numbers
from apim_tools.model.outcome import Error, Outcome
from apim_tools.toolset.workspace.arguments import as_given, checked, in_the_open, notes_on
from apim_tools.toolset.workspace.workspace import Workspace

logger = logging.getLogger("apim_tools.approval")

Predicate = Callable[[Call], bool | Awaitable[bool]]
Approve = Literal["writes"] | Predicate | None

RECORD_VERSION = 1
_MOST_REMEMBERED = 100_000


class Denied(Exception):
    """The call was not approved. The text tells the model why."""


class StoredResult(NamedTuple):
    """As much of an outcome as a framework shows."""

    ok: bool
    text: str
    data: Any = None
    sent: bool = True
    status: int | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> "StoredResult":
        return cls(outcome.ok, outcome.text, outcome.data, outcome.sent, outcome.status)

    def outcome(self) -> Outcome:
        error: Error | None = None if self.ok else "failed"
        return Outcome(text=self.text, error=error, data=self.data, sent=self.sent, status=self.status)


class Question(TypedDict):
    """Plain data, since it outlives the process that asked. It holds no credential and no fixed value."""

    name: str
    arguments: dict[str, Any]
    text: str
    request: str  # A digest of the request, to notice an operation that changed during the pause.
    signature: str  # A digest of the schema, to notice that edited arguments would mean something else.
    step: NotRequired[int]  # Which step of a script asks. A script may ask many questions, and takes no edit.
    exact: NotRequired[str]  # The arguments as JSON text, if a number in them has more digits than a float holds.


class Record(TypedDict, total=False):
    """The stored state of one call."""

    version: int  # A record without one is version 1.
    id: str  # Random, so that two copies of one paused run can be told from two runs.
    question: Question
    result: StoredResult
    script: str  # The name of a script's own record, in the workspace.
    script_bytes: int  # That record's size at the latest pause, to notice one that has lost its end.
    answers: dict[str, tuple[bool, str]]  # For LlamaIndex: a script's latest yes or no, and the reason.
    took_bare_answer: bool  # For LangGraph: a script's question was answered without its interrupt's id.


@dataclass(frozen=True)
class Decision:
    approved: bool
    reason: str = ""
    edited: Mapping[str, Any] | None = None


class PausableRun(Protocol):
    """One call's place in an agent's run. Each adapter implements it with its framework's own way to pause."""

    def record(self) -> AbstractAsyncContextManager[Record]:
        """What earlier attempts at this call saved. No other attempt works on the record until the block ends."""

    async def save(self, record: Record) -> None: ...

    async def ask(self, question: Question) -> Decision:
        """Raises the framework's own signal to pause, until there is an answer."""


_ALREADY_STARTED = StoredResult(
    False, "This call was already started, and its reply was lost. It may have been applied: check."
)
_TOO_NEW = "Not sent: a newer release of apim-tools paused this call. Resume it with that release."
_used_approvals: OrderedDict[str, object] = OrderedDict()


class Attempt:
    """One attempt at a call that may need approval, or at all the pages of a list."""

    def __init__(
        self,
        needs_approval: Predicate | None,
        run: PausableRun | None,
        mode: Mode,
        how_to_pause: str,
        workspace: Workspace | None = None,
        *,
        scope: str = "",
        before_write: Callable[[Call], None] | None = None,
    ) -> None:
        """`scope` tells the reviewer what a yes covers, where that is more than the one call."""
        self._needs_approval = needs_approval
        self._run = run
        self._mode = mode
        self._how_to_pause = how_to_pause
        self._workspace = workspace
        self._scope = scope
        self._before_write = before_write
        self._record = Record()
        self._holding_record = AsyncExitStack()
        self._decision: Decision | None = None
        self._approved = False
        self._started = False
        self._note = ""

    async def run(self, work: Callable[[Any], Awaitable[Outcome]], arguments: Any) -> Outcome:
        """Gives an earlier attempt's result, or does the work, whose steps come back to `approve`."""
        if self._run is None:
            return await work(arguments)
        async with self._holding_record:
            record = self._record = await self._holding_record.enter_async_context(self._run.record())
            if record.get("version", 1) > RECORD_VERSION:
                return Outcome(text=_TOO_NEW, error="failed")
            if "result" in record:
                return StoredResult(*record["result"]).outcome()
            if "question" in record:  # Once asked, the answer holds, whatever the predicate would say by now.
                asked = record["question"]
                self._decision = await self._run.ask(asked)
                arguments = asked.get("exact", asked["arguments"])
            outcome = await work(arguments)
            if not self._started:
                return outcome
            outcome = replace(outcome, text=self._note + outcome.text)
            await self._save({"result": StoredResult.of(outcome)})
            return outcome

    async def approve(self, call: Call) -> Call:
        """The call that may be sent, which a reviewer may have edited. Raises `Denied`, or pauses the agent's run."""
        if self._approved:  # The first page's approval covers the others.
            return call
        if self._decision is None and await needs_asking(self._needs_approval, call, self._mode):
            self._decision = await self._ask(question(call))
        if self._decision is not None:
            call = self._as_decided(call, self._decision)
        self._approved = True
        if self._decision is not None or (self._run is not None and is_write(call)):
            self._started = True
            await self._save({"result": _ALREADY_STARTED})  # What a resume finds if the process dies while sending.
        else:
            await self._holding_record.aclose()  # A read may be repeated, so other calls need not wait for it.
        if self._before_write and is_write(call):
            self._before_write(call)
        return call

    async def _ask(self, asked: Question) -> Decision:
        if self._run is None:
            logger.warning("%s needs approval and was refused. To pause, %s.", asked["name"], self._how_to_pause)
            raise Denied("This call needs a person's approval, and this run cannot pause to ask for it.")
        if self._scope:
            asked["text"] += f"\n{self._scope}"
        await self._save({"id": secrets.token_hex(16), "question": asked})
        return await self._run.ask(asked)

    def _as_decided(self, call: Call, decision: Decision) -> Call:
        """The approved call, provided that it still means what it meant when the reviewer saw it."""
        if not decision.approved:
            reason = f" They said: {decision.reason}" if decision.reason else ""
            raise Denied(f"The reviewer rejected this call. Do not repeat it unless asked to.{reason}")
        asked, now, edited = self._record["question"], question(call), decision.edited
        # An equal request shows that the question's own arguments mean the same. Only the schema speaks for others.
        adds_arguments = edited is not None and not edited.keys() <= asked["arguments"].keys()
        if now["request"] != asked["request"] or (adds_arguments and now["signature"] != asked["signature"]):
            raise Denied("The operation changed while it awaited approval. Call it again to ask anew.")
        if edited is not None:
            edited = numbers.from_plain(edited, [as_given(call.arguments)])
            arguments = checked(blueprint_of(call.function), edited, self._workspace)
            if self._scope and arguments != call.arguments:
                raise Denied(
                    "The remaining pages can't be fetched with edited arguments. Call the tool itself with them."
                )
            call = Call(call.function, arguments, call.context)
            self._note = f"The reviewer changed the arguments to {_shown(call)}. The reply:\n"
        if "id" in self._record and not use_once(self._record["id"]):
            raise Denied("Another copy of this paused run has already sent this call. Do not repeat it.")
        return call

    async def _save(self, changes: Record) -> None:
        assert self._run
        self._record = {**self._record, **changes, "version": RECORD_VERSION}
        await self._run.save(self._record)


def is_write(call: Call) -> bool:
    return not blueprint_of(call.function).is_read


def policy(approve: Approve) -> Predicate | None:
    """The toolkit's `approve=` as a predicate."""
    if approve is None or callable(approve):
        return approve
    if approve == "writes":
        return is_write
    raise SettingsError(f'approve={approve!r} is not understood. Pass "writes", or a predicate of the Call.')


async def needs_asking(predicate: Predicate | None, call: Call, mode: Mode) -> bool:
    """The predicate sees a copy of the arguments. If it raises, the call is denied."""
    if predicate is None or predicate is is_write:  # Neither reads an argument, so no file need be loaded.
        return predicate is not None and is_write(call)
    try:
        answer = predicate(Call(call.function, in_the_open(call.arguments), call.context))
        return bool(await mode.resolve(answer, "approve="))
    except SettingsError:
        raise
    except Exception as error:
        # Its message may quote the context, and so a token.
        logger.warning("approve= raised %s for %s, which was refused.", type(error).__name__, call.function.name)
        raise Denied("The check of whether this call needs approval failed.") from None


def use_once(approval_id: str) -> bool:
    """False if this process has used that approval already, as when a stored run was restored twice."""
    mine = object()
    if len(_used_approvals) >= _MOST_REMEMBERED:
        _used_approvals.popitem(last=False)
    return _used_approvals.setdefault(approval_id, mine) is mine


def question(call: Call) -> Question:
    blueprint = blueprint_of(call.function)
    operation, asking = blueprint.operation, f"Approve {_named(call)} with {_shown(call)}?"
    given = as_given(call.arguments)
    asked = Question(
        name=blueprint.name,
        arguments=numbers.as_plain(given),
        text="\n".join([asking, *notes_on(call.arguments)]),
        request=_request_digest(call),
        signature=digest([blueprint.json_schema, [(each.name, each.location) for each in operation.parameters]]),
    )
    if asked["arguments"] != given:
        asked["exact"] = numbers.encode(given).decode()
    return asked


def question_for_all(calls: Sequence[Call]) -> Question:
    """One question for calls of one tool. Each call is still checked against a question of its own."""
    count = "1 call" if len(calls) == 1 else f"{len(calls)} calls"
    asking = f"Approve {count} of {_named(calls[0])} with [{', '.join(map(_shown, calls))}]?"
    return Question(
        name=calls[0].function.name,
        arguments={"calls": [numbers.as_plain(as_given(call.arguments)) for call in calls]},
        text="\n".join([asking, *(note for call in calls for note in notes_on(call.arguments))]),
        request="",
        signature="",
    )


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


def _named(call: Call) -> str:
    blueprint = blueprint_of(call.function)
    operation, service = blueprint.operation, blueprint.metadata["service_name"]
    return f"{blueprint.name} ({operation.method} {operation.path} of {service})"


def _shown(call: Call) -> str:
    return json.dumps(as_given(call.arguments), ensure_ascii=False, default=str)


def _request_digest(call: Call) -> str:
    """Fixed values are left out, because they are worked out again from the context of the resumed run."""
    blueprint = blueprint_of(call.function)
    address, stand_ins = blueprint.operation.server or "http://routed.invalid", dict.fromkeys(blueprint.fixed, "fixed")
    request = blueprint.builder.request(address, call.arguments, stand_ins, ())
    content_type, _, boundary = request.headers.get("Content-Type", "").partition("; boundary=")
    headers = {**request.headers, "content-type": content_type}
    return digest([request.method, str(request.url), headers, outline_of_body(request).replace(boundary.encode(), b"")])
