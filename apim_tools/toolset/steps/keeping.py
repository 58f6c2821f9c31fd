"""The step that keeps a long or binary reply in the workspace, and gives the model a preview with its handle."""

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.keeping import ReplyStore


async def keep_long_reply(call: ToolCall, proceed: Proceed) -> Outcome:
    outcome = await proceed(call)
    body = outcome.body
    workspace = call.workspace
    if workspace is None or body is None:
        return outcome
    store = ReplyStore(workspace, call.public, call.route.route)
    if body.download is not None or (call.for_model and store.needs_a_handle(outcome, body)):
        return await call.caller.mode.run_blocking(store.keep, outcome, body)
    return outcome
