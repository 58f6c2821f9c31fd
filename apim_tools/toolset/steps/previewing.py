"""The step that shows a reviewer what a write will change, and that checks the record again after a yes."""

import json
from dataclasses import replace
from typing import cast

from apim_tools.base.errors import ArgumentError
from apim_tools.catalog.function import blueprint_of
from apim_tools.model.outcome import Outcome
from apim_tools.request.arguments.problems import Unsendable
from apim_tools.request.fixed_values import secrets_in_fixed
from apim_tools.toolset.approval.question import shown_fixed
from apim_tools.toolset.approval.record import asked_arguments
from apim_tools.toolset.preview.conflicts import VERSION, Before, is_same_record
from apim_tools.toolset.preview.review import Read, preview_of, strong_etag, why_not_to_send
from apim_tools.toolset.preview.write import (
    Write,
    changes_a_record,
    read_arguments,
    with_if_match,
    write_of,
)
from apim_tools.toolset.steps.approving import with_fixed_values
from apim_tools.toolset.steps.arguments import with_arguments
from apim_tools.toolset.steps.call import Proceed, ToolCall

_ASK_ANEW = "Check the record, and call again to ask anew."


async def preview_change(call: ToolCall, proceed: Proceed) -> Outcome:
    if call.answer is not None and "before" in call.attempt.question:
        call = await _checked_again(call, cast(Before, call.attempt.question["before"]))
    elif _may_be_asked(call) and call.demands.preview and changes_a_record(call.blueprint):
        call = await _with_preview(call)
    return await proceed(call)


def _may_be_asked(call: ToolCall) -> bool:
    """A script's call may be asked about although its attempt can't pause: a `call_each` asks once for all."""
    return call.must_ask and (call.attempt.can_pause or not call.for_model)


async def _with_preview(call: ToolCall) -> ToolCall:
    if call.others.reader_of(call.function) is None:
        return call
    call = await with_fixed_values(call)
    write = None if call.refusal else await _write(call)
    read = await _read(call) if write else None
    if write is None or read is None:
        return call
    return replace(call, preview=await call.caller.mode.run_blocking(preview_of, write, read, call.secrets))


async def _checked_again(call: ToolCall, before: Before) -> ToolCall:
    if before["version"] > VERSION:
        return call.denied("A newer release of apim-tools asked about this call. Call it again to ask anew.")
    write = await _write(call)
    if write is None:
        return call
    read = await _read(call)
    is_edit_in_place = call.verdict == "edited" and is_same_record(before, write.path_values)
    as_shown = await _read_as_shown(call, read) if read and is_edit_in_place else read
    if read is None or as_shown is None:
        unreadable = f"The record may no longer be read, so it may have changed since the approval. {_ASK_ANEW}"
        return call.denied(unreadable) if before["read"] == "worked" else call
    why = await call.caller.mode.run_blocking(why_not_to_send, write, as_shown, before, call.secrets)
    if why:
        return call.denied(f"{why} {_ASK_ANEW}")
    etag = strong_etag(read.outcome)
    return replace(call, arguments=with_if_match(call.blueprint, call.arguments, etag)) if etag else call


async def _write(call: ToolCall) -> Write | None:
    """None for a call that can't be sent. A later step says why."""
    fixed = call.fixed or {}
    for secret in secrets_in_fixed(fixed):
        call.secrets.add(secret)
    try:
        return await call.caller.mode.run_blocking(write_of, call.blueprint, call.arguments, fixed)
    except (ArgumentError, Unsendable):
        return None


async def _read_as_shown(call: ToolCall, read: Read) -> Read | None:
    """An edit of a parameter such as `api-version` changes the reply, although the record is the same."""
    asked = await with_arguments(call, asked_arguments(call.attempt.question))
    return None if asked.refusal else await _read(asked, known=read)


async def _read(call: ToolCall, known: Read | None = None) -> Read | None:
    """None where there is no `GET` that this user may call without being asked."""
    function = call.others.reader_of(call.function)
    if function is None:
        return None
    reader = blueprint_of(function)
    fixed = call.fixed or {}
    arguments = read_arguments(call.blueprint, call.arguments, reader, shown_fixed(fixed))
    name = f"{reader.name} {json.dumps(arguments, ensure_ascii=False, default=str)}"
    if known and known.name == name:
        return known
    sent = {each: fixed[each] for each in call.blueprint.layout.fixed.values() if each in fixed}
    outcome = await call.others.read(function, reader.from_plain(arguments), sent)
    return None if outcome is None else Read(name, outcome)
