"""The step that opens a call's OpenTelemetry span."""

from apim_tools.call.telemetry import span
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall


async def trace(call: ToolCall, proceed: Proceed) -> Outcome:
    with span(call.tool, call.caller.call_id):
        return await proceed(call)
