"""The steps round every call that a model makes: a plain tool's, `call_tool`'s, a later page's and a script's.

A step is `async def step(call, proceed) -> Outcome`. It refuses the call by returning an outcome of its own, or it
awaits `proceed(call)`, which runs the steps below it. So a call goes down this list, and its outcome comes back up.
To add a step, write it in a file of this folder, and name it here.
"""

from collections.abc import Sequence
from functools import partial

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.approving import get_approval
from apim_tools.toolset.steps.arguments import check_arguments
from apim_tools.toolset.steps.call import Proceed, Step, ToolCall
from apim_tools.toolset.steps.keeping import keep_long_reply
from apim_tools.toolset.steps.routing import find_route
from apim_tools.toolset.steps.sending import send
from apim_tools.toolset.steps.tracing import trace

# These come first, so that nobody is asked about a call that could not be sent.
CHECKS: tuple[Step, ...] = (
    find_route,  # Picks the credential and the address. Refuses a call that has no route.
    check_arguments,  # Repairs and validates them, and expands handles.
)
STEPS: tuple[Step, ...] = (
    trace,  # Opens the call's span.
    *CHECKS,
    get_approval,  # Pauses the run to ask a reviewer, and notes that a write is about to be sent.
    keep_long_reply,  # On the way back, stores a long or binary reply, and gives the model a preview.
)


async def run(call: ToolCall) -> Outcome:
    """After the last step, `send` hands the call to the router: see `call/sender.py`."""
    return await _through(STEPS, send, call)


async def checked_call(call: ToolCall) -> ToolCall | Outcome:
    """The call as the checks pass it on, or their refusal. Nothing is sent."""
    passed: list[ToolCall] = []

    async def stop(call: ToolCall) -> Outcome:
        passed.append(call)
        return Outcome(text="")

    refusal = await _through(CHECKS, stop, call)
    return passed[0] if passed else refusal


async def _through(steps: Sequence[Step], last: Proceed, call: ToolCall) -> Outcome:
    if not steps:
        return await last(call)
    return await steps[0](call, partial(_through, steps[1:], last))
