"""The steps that refuse a write which would put a masked, shaped or cut value in place of the true one.

There are three kinds of evidence. Our own notes in a text, and a handle's description, speak for themselves. What a
reply lost is noted on its way back, and remembered for the user. Where nothing is remembered of a record that a mask
or a shape may have touched, as after a restart without a database, the record is read again.
"""

import logging
from dataclasses import replace

from apim_tools.base.errors import DatabaseError
from apim_tools.base.locks import exclusively
from apim_tools.catalog.function import blueprint_of
from apim_tools.http.secrets import MASK
from apim_tools.model.operation import value_key
from apim_tools.model.outcome import Outcome
from apim_tools.openapi.paths import TEMPLATE
from apim_tools.request.arguments.problems import refusal
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.fields import leaves
from apim_tools.toolset.writeback.checking import (
    HIDDEN_BY_SHAPE,
    altered_handles,
    is_mentioned,
    is_read_already,
    repeated_losses,
)
from apim_tools.toolset.writeback.markers import markers_in
from apim_tools.toolset.writeback.masks import WatchedSecrets, fingerprints, masks_in
from apim_tools.toolset.writeback.memory import Memory, Read, Seen
from apim_tools.toolset.writeback.noting import reads_in, without_hidden
from apim_tools.toolset.writeback.records import Target, target_of

logger = logging.getLogger("apim_tools.workspace")

_ADVICE = (
    "Send only the fields that you mean to change, with an operation that keeps the others, such as a PATCH. "
    "If there is none, tell the user that the change can't be made without losing data."
)
_CHECKED = ", checked"
_ERASED = "  {}: (hidden by the route's shape) → left out, so the server may clear it"
_UNREAD = "Not sent: this call may erase fields that you are not shown, and the record could not be read to check. "


async def refuse_damage(call: ToolCall, proceed: Proceed) -> Outcome:
    return await proceed(await _checked_for_damage(call))


async def _checked_for_damage(call: ToolCall) -> ToolCall:
    """The call, or else its refusal. One that a reviewer has answered was checked before they were asked."""
    if not call.is_write or call.attempt.decision is not None:
        return call
    run = call.caller.mode.run_blocking
    memory = _memory_of(call)
    target = target_of(call.blueprint, call.arguments)
    seen = await run(memory.seen)
    if _may_repeat_a_read(call, target) and not is_read_already(target, seen.reads):
        fresh = await _read_again(call, target)
        if fresh and _is_outage(fresh) and call.route.route.shape and call.blueprint.operation.method == "PUT":
            return call.refused("invalid", fresh.error or "failed", _UNREAD + fresh.text)
        seen = await run(memory.seen)
    problems = await run(_problems, call, target, seen)
    if problems and call.must_ask and call.demands.preview:
        # Where the model never read the record, it is not writing a shaped one back. The reviewer is warned instead.
        own = Seen(seen.masks, [read for read in seen.reads if not read.source.endswith(_CHECKED)])
        if all(why == HIDDEN_BY_SHAPE for _, why in problems) and not await run(_problems, call, target, own):
            return replace(call, warnings=tuple(_ERASED.format(place) for place, _ in problems))
    return call.refused("invalid", "arguments", f"{refusal(problems)}\n{_ADVICE}") if problems else call


async def note_losses(call: ToolCall, proceed: Proceed) -> Outcome:
    secrets = WatchedSecrets(call.secrets)
    outcome = await proceed(replace(call, secrets=secrets))
    body = outcome.body
    if not outcome.ok or body is None or body.content.kind in ("empty", "binary"):
        return outcome
    is_cut = call.for_model and outcome.truncated
    # A model that reads a record whole has seen what an earlier list's cut left out.
    is_whole_record = call.for_model and not call.is_write and outcome.items is None
    if body.altered or is_cut or is_whole_record:
        memory = _memory_of(call)
        try:
            async with exclusively(memory.key, call.caller.mode):
                await call.caller.mode.run_blocking(_remember, memory, call, outcome, secrets, is_cut)
        except DatabaseError as error:  # The call has been made, so the model must hear of it.
            logger.warning("What a reply of %s left out could not be remembered: %s", call.tool.name, error)
    return outcome


def _remember(memory: Memory, call: ToolCall, outcome: Outcome, secrets: WatchedSecrets, is_cut: bool) -> None:
    assert outcome.body
    masks = []
    if outcome.body.masked:
        servers_own = secrets.servers_own()
        data = outcome.body.content.text if isinstance(outcome.data, bytes) else outcome.data
        masks = [fingerprint for fingerprint in fingerprints(data) if fingerprint not in servers_own]
    target = target_of(call.blueprint, call.arguments)
    if outcome.body.altered or is_cut or is_mentioned(target, memory.seen().reads):
        memory.add(masks, _reads(call, target, outcome, masks, is_cut))


def _reads(call: ToolCall, target: Target, outcome: Outcome, masks: list[str], is_cut: bool) -> list[Read]:
    # A script's read, or a preview's, does not show the model what its own read left out.
    source = call.tool.name if call.for_model else call.tool.name + (_CHECKED if call.for_preview else ", uncut")
    try:
        if not call.is_write:
            return reads_in(source, target, outcome, masks, is_cut=is_cut)
        if call.blueprint.operation.method == "POST":  # The reply may be of a new record, which only it names.
            target = target._replace(ids=[])
        return list(map(without_hidden, reads_in(source, target, outcome, masks, is_cut=False)))
    except RecursionError:
        return []


def _problems(call: ToolCall, target: Target, seen: Seen) -> list[tuple[str, str]]:
    problems = dict(altered_handles(call.arguments, call.workspace))
    found = [
        *markers_in(call.arguments, call.tool.schema),
        *masks_in(call.arguments, set(seen.masks)),
        *repeated_losses(call.blueprint, target, seen.reads, from_model=call.for_model),
    ]
    for place, problem in found:
        problems.setdefault(place, problem)
    return list(problems.items())


def _memory_of(call: ToolCall) -> Memory:
    return Memory(call.settings.database, call.caller.user, call.tool.metadata["service_name"], call.address)


def _may_repeat_a_read(call: ToolCall, target: Target) -> bool:
    operation = call.blueprint.operation
    is_update = operation.method in ("PUT", "PATCH") or (operation.method == "POST" and operation.path.endswith("}"))
    if not is_update or target.body is None:
        return False
    has_stars = any(isinstance(value, str) and MASK in value for _, value in leaves(target.body))
    return has_stars or call.route.route.shape is not None


async def _read_again(call: ToolCall, target: Target) -> Outcome | None:
    """The reply passes `note_losses` like any other. None where this user has no way to read the record."""
    reader = call.others.reader_of(call.function)
    if reader is None:
        return None
    tool = blueprint_of(reader)
    parameters = {value_key(each.location, each.name) for each in tool.layout.parameters}
    in_path = [value_key("path", name) for name in TEMPLATE.findall(tool.operation.path)]
    values = target.query | dict(zip(in_path, target.path_values, strict=True))
    arguments = tool.builder.checker.names.arguments({key: values[key] for key in parameters & values.keys()})
    return await call.others.read(reader, tool.from_plain(arguments), {})


def _is_outage(outcome: Outcome) -> bool:
    if outcome.status is None:
        return outcome.error in ("timeout", "network")
    return outcome.status == 429 or outcome.status >= 500
