"""The steps that ask a reviewer, and that let only what was approved go on."""

import logging
from dataclasses import replace
from functools import partial

from apim_tools.base.errors import ArgumentError, SendError, SignInRequired
from apim_tools.call.sender import evaluate_for
from apim_tools.model import numbers
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.approval.question import question_about, shown_arguments, what_differs
from apim_tools.toolset.approval.record import Decision
from apim_tools.toolset.steps.arguments import with_arguments
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.arguments import as_given

logger = logging.getLogger("apim_tools.approval")

_OTHER_DATABASE = (
    "This worker's database does not hold the question, so it can't tell whether another has sent the call. "
    "The program must give all its workers the same database=."
)


async def take_answer(call: ToolCall, proceed: Proceed) -> Outcome:
    """After a pause: the call that the reviewer approved or edited, or else a refusal."""
    if call.answer is None:
        return await proceed(call)
    call = await _as_answered(call, call.answer)
    outcome = await proceed(call)
    if call.verdict != "edited" or call.attempt.lost_claim:
        return outcome
    note = f"The reviewer changed the arguments to {shown_arguments(call.public)}. The reply:"
    return replace(outcome, text=f"{note}\n{outcome.text}")


async def ask_reviewer(call: ToolCall, proceed: Proceed) -> Outcome:
    if not call.must_ask:
        return await proceed(call)
    if not call.attempt.can_pause:
        logger.warning("%s needs approval and was refused. To pause, %s.", call.tool.name, call.caller.how_to_pause)
        return await proceed(
            call.denied("This call needs a person's approval, and this run cannot pause to ask for it.")
        )
    call = await with_fixed_values(call)
    if call.refusal:
        return await proceed(call)
    try:
        question = question_about(call.subject, call.attempt.scope)
    except ArgumentError as error:
        return await proceed(call.refused("invalid", "arguments", str(error)))
    return await call.attempt.ask(question)


async def with_fixed_values(call: ToolCall) -> ToolCall:
    """They are worked out once, so that the values which were checked against the question are those that are sent."""
    if call.fixed is not None:
        return call
    try:
        fixed = await call.blueprint.fixed_values(partial(evaluate_for, call.public, call.caller.mode))
    except (SendError, SignInRequired) as error:
        return call.refused("invalid", "auth", f"Not sent: {error}")
    return replace(call, fixed=fixed)


async def _as_answered(call: ToolCall, answer: Decision) -> ToolCall:
    if answer.unseen:
        return call.denied(answer.reason)
    if not answer.approved:
        reason = f" They said: {answer.reason}" if answer.reason else ""
        return call.denied(f"The reviewer rejected this call. Do not repeat it unless asked to.{reason}", "rejected")
    if not await call.attempt.is_known_here():
        return call.denied(_OTHER_DATABASE)
    call = await with_fixed_values(call)
    if call.refusal:
        return call
    try:
        difference = what_differs(call.attempt.question, call.subject, answer.edited)
    except ArgumentError as error:
        return call.refused("invalid", "arguments", str(error))
    if difference:
        return call.denied(f"{difference} Call it again to ask anew.")
    if answer.edited is None:
        return replace(call, verdict="approved")
    given = numbers.from_plain(answer.edited, [as_given(call.arguments)])
    edited = await with_arguments(replace(call, verdict="edited"), given)
    if edited.refusal:
        why = f"The reviewer changed the arguments, and theirs were refused. {edited.refusal.text}"
        return edited.refused("invalid", "arguments", why)
    if call.attempt.scope and edited.arguments != call.arguments:
        return call.denied(
            "The remaining pages can't be fetched with edited arguments. Call the tool itself with them."
        )
    return edited
