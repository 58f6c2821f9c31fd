"""The step that finds a call's route."""

from dataclasses import replace

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall


async def find_route(call: ToolCall, proceed: Proceed) -> Outcome:
    sender = call.settings.sender
    route = sender.route_for(call.function)
    if route is None:
        return await proceed(call.refused("invalid", "no_route", sender.why_unrouted(call.tool)))
    return await proceed(replace(call, route=route))
