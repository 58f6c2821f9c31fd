"""Questions for a stateless client. Each ends the request, and the client calls again with the answer."""

import json
import logging
import secrets
from typing import Literal

import msgspec
from mcp.types import CallToolRequestParams, ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult

from apim_tools.base.digests import digest
from apim_tools.base.errors import DatabaseError
from apim_tools.base.sync_async import ASYNC
from apim_tools.catalog.function import blueprint_of
from apim_tools.mcp.calls import FORM_WITHOUT_FIELDS, ClientCall, sendable
from apim_tools.mcp.joins import Joins
from apim_tools.toolset.approval.attempt import QuestionStillOpen
from apim_tools.toolset.approval.claims import DatabaseLedger
from apim_tools.toolset.result import AnsweredOtherwise, Result, StillOpen
from apim_tools.toolset.toolset import registry_of

logger = logging.getLogger("apim_tools.mcp")

_MOST_QUESTIONS = 10  # The SDK's client raises at the next, and its model would never hear of the writes so far.
_TOO_MANY = (
    f"A call may ask for approval at most {_MOST_QUESTIONS} times. "
    "Make the remaining writes in a new script with call_each, which asks once for them all."
)
_JOINED = "Not sent again: this call joined an equal one, which was carried out once. That call's result was:"
_OVERRULED = (
    "This call joined an equal one, whose answer stands, and sent nothing itself. "
    "That call may have made writes, so check before calling again."
)
_FOREIGN_STATE = "Not sent: the request's state is not from this user's call with these arguments. Call again."


class _State(msgspec.Struct, frozen=True):
    """What the client hands back with its answer. It needs no seal, since a question is bound to its user."""

    version: Literal[1]
    call_digest: str
    ticket: str
    """Random, to tell apart calls that were joined."""
    first_id: str
    question_id: str
    questions: int = 1


class StatelessCall:
    def __init__(self, call: ClientCall) -> None:
        self._call = call
        self._registry = registry_of(call.toolset)
        self._digest = digest([call.user, call.name, json.dumps(call.arguments, sort_keys=True)])
        self._joins = Joins(DatabaseLedger(self._registry.settings.database, ASYNC), self._digest)

    async def respond(self, params: CallToolRequestParams) -> Result | InputRequiredResult:
        """An answer counts only under the id of the question that the state names."""
        if params.request_state is None:
            return await self._start()
        try:
            state = msgspec.json.decode(params.request_state, type=_State)
        except msgspec.DecodeError:
            return Result(ok=False, text=_FOREIGN_STATE)
        if state.call_digest != self._digest:
            return Result(ok=False, text=_FOREIGN_STATE)
        answer = (params.input_responses or {}).get(state.question_id)
        return await self._go_on(state, answer) if isinstance(answer, ElicitResult) else await self._start()

    async def _start(self) -> Result | InputRequiredResult:
        # A read may be repeated, so it is spared the database unless it asks.
        first = None if await self._only_reads() else await self._joins.waiting(await self._services())
        if first is None:
            result = await self._call.start()
            if result.question is None:
                return result
            first = await self._joins.begin(await self._services(), result.question)
        return _asking(first.text, _State(1, self._digest, secrets.token_hex(16), first.id, first.id))

    async def _go_on(self, state: _State, answer: ElicitResult) -> Result | InputRequiredResult:
        try:
            await self._joins.note_answer(state.first_id)
        except DatabaseError as error:
            raise QuestionStillOpen.after(error) from None
        result = await self._call.answer(state.question_id, answer)
        if isinstance(result, AnsweredOtherwise):
            result = Result(ok=False, text=f"{result.text} {_OVERRULED}")
        if state.questions >= _MOST_QUESTIONS:
            result = await self._call.refuse(result, _TOO_MANY)
        if result.question is not None:
            following = msgspec.structs.replace(state, question_id=result.question.id, questions=state.questions + 1)
            return _asking(result.question.text, following)
        return result if isinstance(result, StillOpen) else await self._end(state, result)

    async def _end(self, state: _State, result: Result) -> Result:
        """The model must hear of the result, even where the database fails now."""
        try:
            await self._joins.end(state.first_id)
            if result.ok and not await self._joins.may_report(state.first_id, state.ticket):
                return Result(ok=False, text=f"{_JOINED}\n{result.text}")
        except DatabaseError as error:
            logger.warning("The end of a call of %s could not be stored: %s", self._call.name, error)
        return result

    async def _only_reads(self) -> bool:
        offer = await self._registry.offer(self._call.context, ASYNC)
        return self._call.name in offer.tools and blueprint_of(offer.catalog[self._call.name]).is_read

    async def _services(self) -> str:
        """Servers of different APIs may share a database, as all that have none share the user's private one."""
        blueprints = map(blueprint_of, (await self._registry.snapshot(ASYNC)).catalog)
        return digest(sorted({(each.metadata["service_name"], each.operation.server or "") for each in blueprints}))


def _asking(text: str, state: _State) -> InputRequiredResult:
    form = ElicitRequestFormParams(message=sendable(text), requested_schema=FORM_WITHOUT_FIELDS)
    return InputRequiredResult(
        input_requests={state.question_id: ElicitRequest(params=form)},
        request_state=msgspec.json.encode(state).decode(),
    )
