"""Questions for a client that began with a handshake. The server asks it while the call stays open."""

from functools import partial
from typing import Any

from mcp import MCPError
from mcp.server import ServerRequestContext
from pydantic import ValidationError

from apim_tools.mcp.calls import FORM_WITHOUT_FIELDS, ClientCall, sendable
from apim_tools.mcp.running import Progress, RunningCalls, ShuttingDown
from apim_tools.toolset.result import Result, StillOpen

_NO_ANSWER = "The client failed to ask its user for approval."


async def call_and_ask(call: ClientCall, request: ServerRequestContext[Any], running: RunningCalls) -> Result:
    run = partial(running.run, tick=Progress(request.session).tick)
    approved: list[str] = []
    result = await run(call.start)
    while result.question is not None:
        question = result.question
        try:
            answer = await request.session.elicit_form(sendable(question.text), FORM_WITHOUT_FIELDS, request.request_id)
        except (MCPError, ValidationError):
            return await run(partial(call.refuse, result, _NO_ANSWER))
        try:
            result = await run(partial(call.answer, question.id, answer))
        except ShuttingDown as why:
            return _broken_off(str(why), approved)
        if isinstance(result, StillOpen):
            return _broken_off(result.text, approved)
        if answer.action == "accept":
            approved.append(question.name)
    return result


def _broken_off(why: str, approved: list[str]) -> Result:
    """Such a client can only call anew, so its model must hear what a script may have written already."""
    if approved:
        names = ", ".join(approved)
        why += f"\nA new call starts afresh. These calls were approved, so check before repeating them: {names}."
    return Result(ok=False, text=why)
