"""The step that repairs and checks a call's arguments, and puts each handle's content in its place."""

from dataclasses import replace

from apim_tools.base.errors import ArgumentError
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.arguments import checked


async def check_arguments(call: ToolCall, proceed: Proceed) -> Outcome:
    try:
        arguments = checked(call.blueprint, call.arguments, call.settings.workspace)
    except ArgumentError as error:
        return call.refused("arguments", str(error))
    return await proceed(replace(call, arguments=arguments))
