"""The end of the steps: the router sends the call and reads its response, unless a step has refused it."""

from apim_tools.call.sender import SendOptions, refusal
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import ToolCall
from apim_tools.toolset.workspace.workspace import spool_folder


async def send(call: ToolCall) -> Outcome:
    if call.refusal:
        return refusal(call.tool, call.refusal.error, call.refusal.text, call.route)
    workspace = call.settings.workspace
    options = SendOptions(
        position=call.position,
        offered=call.others,
        spool_folder=spool_folder(workspace) if workspace else None,
        fixed=call.fixed,
        secrets=call.secrets,
    )
    return await call.settings.sender.send(call.route, call.public, call.caller.mode, options)
