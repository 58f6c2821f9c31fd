"""The steps round every call that a model makes: a plain tool's, `call_tool`'s, a later page's and a script's.

A step is `async def step(call, proceed) -> Outcome`, and `proceed(call)` runs the steps below it. So a call goes down
`STEPS` to `send`, and its outcome comes back up. A step that has nothing to do for a call only proceeds.

A step refuses a call by passing on `call.refused(...)`. The remaining `DECIDING` steps are then skipped, the refusal is
recorded like any other call, and `send` gives it back without sending anything.

`ask_reviewer` pauses by raising the framework's own signal, so nothing is counted or recorded yet. Once there is an
answer, the call comes down again from the top, with that answer in `call.answer`.

To add a step, write it in a file of this folder, and name it here.
"""

from collections.abc import Sequence
from functools import partial

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.steps.approving import ask_reviewer, take_answer
from apim_tools.toolset.steps.arguments import check_arguments
from apim_tools.toolset.steps.call import Proceed, Step, ToolCall
from apim_tools.toolset.steps.claiming import claim_call
from apim_tools.toolset.steps.keeping import keep_long_reply
from apim_tools.toolset.steps.limiting import count_call, warn_of_limit
from apim_tools.toolset.steps.previewing import preview_change
from apim_tools.toolset.steps.recording import record_call
from apim_tools.toolset.steps.routing import find_route
from apim_tools.toolset.steps.rules import check_call, check_user
from apim_tools.toolset.steps.sending import send
from apim_tools.toolset.steps.tracing import trace
from apim_tools.toolset.steps.write_back import note_losses, refuse_damage

# These come before the question, so that nobody is asked about a call that is invalid or denied.
CHECKS: tuple[Step, ...] = (
    check_user,  # Refuses a tool that this user may never call.
    find_route,  # Picks the credential and the address.
    check_arguments,  # Repairs and validates them, and expands handles.
    take_answer,  # After a pause: refuses a no, applies an edit, and checks that this is the call that was shown.
    check_call,  # Applies the rules that look at arguments, and notes whether to ask and what to count.
    refuse_damage,  # Refuses a write that would put a masked, shaped or cut value in place of the true one.
)
# A `call_each` takes each of its calls this far, to word one question for them all.
BEFORE_ASKING: tuple[Step, ...] = (
    *CHECKS,
    preview_change,  # Reads the record, to show what will change. After a yes, refuses if it has changed meanwhile.
)
DECIDING: tuple[Step, ...] = (
    *BEFORE_ASKING,
    warn_of_limit,  # Adds a line to the question, where a limit would refuse the call now.
    ask_reviewer,  # Pauses the run, where the rules ask for an approval that the call does not have yet.
    count_call,  # Refuses a call past a limit. It is counted when it is sent, which may be long after its question.
)
STEPS: tuple[Step, ...] = (
    trace,  # Opens the call's span.
    *DECIDING,
    record_call,  # Writes the audit record, and on the way back its outcome. Racing workers share one record and count.
    claim_call,  # For a write or an answered call, lets only one worker go on. The others get its result.
    note_losses,  # On the way back, remembers what the model is not shown of the reply, for `refuse_damage`.
    keep_long_reply,  # On the way back, stores a long or binary reply, and gives the model a preview.
)


async def run(call: ToolCall) -> Outcome:
    """After the last step, `send` hands a call that was not refused to the router: see `call/sender.py`."""
    return await _through(STEPS, send, call)


async def examine(call: ToolCall, steps: Sequence[Step]) -> ToolCall:
    """The call as these first steps pass it on, to learn what it would need. It is neither sent nor recorded."""
    passed: list[ToolCall] = []

    async def stop(call: ToolCall) -> Outcome:
        passed.append(call)
        return Outcome(text="")

    await _through(steps, stop, call)
    return passed[0]


async def _through(steps: Sequence[Step], last: Proceed, call: ToolCall) -> Outcome:
    while steps and call.refusal and steps[0] in DECIDING:
        steps = steps[1:]
    if not steps:
        return await last(call)
    return await steps[0](call, partial(_through, steps[1:], last))
