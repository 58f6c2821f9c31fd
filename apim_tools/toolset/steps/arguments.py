"""The step that repairs and checks a call's arguments, and puts each handle's content in its place."""

from dataclasses import replace
from typing import Any

from apim_tools.base.errors import ArgumentError
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.arguments import checked


async def check_arguments(call: ToolCall, proceed: Proceed) -> Outcome:
    return await proceed(await with_arguments(call, call.arguments))


async def with_arguments(call: ToolCall, given: Any) -> ToolCall:
    """The call with these arguments, checked; or else refused."""
    workspace = call.workspace
    try:
        if workspace is None:
            return replace(call, arguments=call.blueprint.check(given))
        return replace(call, arguments=await call.caller.mode.run_blocking(checked, call.blueprint, given, workspace))
    except ArgumentError as error:
        return replace(call, arguments=given).refused("invalid", "arguments", str(error))
