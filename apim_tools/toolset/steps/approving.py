"""The step that asks a reviewer, and lets only what was approved go on."""

from dataclasses import replace

from apim_tools.base.errors import ArgumentError
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.approval import Denied
from apim_tools.toolset.steps.call import Proceed, ToolCall


async def get_approval(call: ToolCall, proceed: Proceed) -> Outcome:
    try:
        approved = await call.attempt.approve(call.public)
    except ArgumentError as error:
        return call.refused("arguments", str(error))
    except Denied as why:
        return call.refused("denied", f"Not sent: denied. {why}")
    return await proceed(replace(call, arguments=approved.arguments))
