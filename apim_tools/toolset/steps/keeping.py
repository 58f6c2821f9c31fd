"""The step that keeps a long or binary reply in the workspace, and gives the model a preview with its handle."""

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.keeping import ReplyStore


async def keep_long_reply(call: ToolCall, proceed: Proceed) -> Outcome:
    outcome = await proceed(call)
    body = outcome.body
    if call.settings.workspace is None or body is None:
        return outcome
    store = ReplyStore(call.settings.workspace, call.public, call.route.route)
    if body.download is not None or (call.previews and store.needs_a_handle(outcome, body)):
        return await call.caller.mode.run_blocking(store.keep, outcome, body)
    return outcome
