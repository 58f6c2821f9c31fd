"""The steps that count a call against the `Limit` rules that it matches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from apim_tools.base.errors import DatabaseError
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.rules.kinds import id_of
from apim_tools.toolset.rules.quotas import quotas_of, why_limited
from apim_tools.toolset.steps.call import Proceed, ToolCall


async def warn_of_limit(call: ToolCall, proceed: Proceed) -> Outcome:
    """The call is still asked about, because the limit may have ended by the time of the answer."""
    refusal = await spend([call], dry_run=True) if call.must_ask else None
    if refusal:
        call = replace(call, warnings=(*call.warnings, f'A yes now would only give "{refusal}"'))
    return await proceed(call)


async def count_call(call: ToolCall, proceed: Proceed) -> Outcome:
    if not call.demands.limits or call.for_preview:
        return await proceed(call)
    refusal = await spend([call])
    if refusal:
        return await proceed(call.refused("limited", "denied", refusal))
    answer = call.answer
    try:
        outcome = await proceed(call)
    except DatabaseError:
        if answer is None:  # An answered call keeps its place, under the same id, for when it is answered again.
            await refund(call)
        raise
    if not (outcome.sent or call.attempt.lost_claim):
        await refund(call)
    return outcome


async def spend(calls: Sequence[ToolCall], *, dry_run: bool = False) -> str | None:
    """Counts all these calls, or none and says why. A call that was counted before is not counted again."""
    settings = calls[0].settings
    caller = calls[0].caller
    name_of = id_of if settings.database is None else settings.rules.shared_names.__getitem__
    quotas = {call.id: quotas_of(call.demands.limits, caller.user, name_of) for call in calls if call.demands.limits}
    if not quotas:
        return None
    exceeded = await caller.mode.run_blocking(lambda: settings.counts.spend(quotas, dry_run=dry_run))
    return why_limited(exceeded, len(quotas)) if exceeded else None


async def refund(call: ToolCall) -> None:
    with suppress(DatabaseError):  # The count is then too high, which is the safe side.
        await call.caller.mode.run_blocking(lambda: call.settings.counts.refund(call.id))
