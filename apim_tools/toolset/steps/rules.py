"""The steps that apply `Allow` and `Deny`, and find out what `Ask` and `Limit` demand of a call."""

import logging
from dataclasses import replace

from apim_tools.model.outcome import Outcome
from apim_tools.toolset.rules.book import Denied
from apim_tools.toolset.steps.call import Proceed, ToolCall

logger = logging.getLogger("apim_tools.approval")

_UNSEEN = (
    "HumanInTheLoopMiddleware guards {name}, but can't see a call that another tool makes. "
    "The program must ask through the toolkit's own approve= or Ask instead."
)


async def check_user(call: ToolCall, proceed: Proceed) -> Outcome:
    if call.caller.denial:
        return await proceed(call.denied(call.caller.denial))
    try:
        call = replace(call, rules=call.settings.rules.for_user(call.blueprint, call.caller.context))
    except Denied as why:
        call = call.denied(why)
    return await proceed(call)


async def check_call(call: ToolCall, proceed: Proceed) -> Outcome:
    try:
        demands = await call.settings.rules.demands(call.rules, call.public, call.caller.mode)
    except Denied as why:
        return await proceed(call.denied(why))
    is_reviewed_here = demands.approval or call.attempt.decision is not None
    if call.tool.name in call.caller.reviewed_elsewhere and not is_reviewed_here:
        unseen = _UNSEEN.format(name=call.tool.name)
        if not call.for_preview:
            logger.warning(unseen)
        return await proceed(call.denied(unseen))
    return await proceed(replace(call, demands=demands))
