"""The step that lets only one worker, and only one attempt, carry out a write or act on an answer."""

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.call import Proceed, ToolCall


async def claim_call(call: ToolCall, proceed: Proceed) -> Outcome:
    """A refusal after an answer is claimed too, or one worker could say "not sent" of what another has sent."""
    earlier = await call.attempt.claim(is_write=call.is_write and not call.refusal)
    return earlier or await proceed(call)
