"""The last step: the router sends the call, and reads its response."""

from apim_tools.call.sender import SendOptions
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import ToolCall
from apim_tools.toolset.workspace.workspace import folder_of


async def send(call: ToolCall) -> Outcome:
    workspace = call.settings.workspace
    options = SendOptions(call.position, call.offered, folder_of(workspace).entries if workspace else None)
    return await call.settings.sender.send(call.route, call.public, call.caller.mode, options)
