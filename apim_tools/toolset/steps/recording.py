"""The step that writes a call to the audit trail: before it is sent, and again with its outcome."""

import json
import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from apim_tools.base.errors import DatabaseError
from apim_tools.call.telemetry import trace_id
from apim_tools.http.secrets import MASK, Secrets
from apim_tools.model.outcome import Outcome
from apim_tools.storage.database import trail_of
from apim_tools.toolset.approval.question import shown_fixed
from apim_tools.toolset.passwords import holds_password, is_password, secret_contents
from apim_tools.toolset.script_limits import Stopped
from apim_tools.toolset.steps.approving import with_fixed_values
from apim_tools.toolset.steps.call import Proceed, ToolCall
from apim_tools.toolset.workspace.arguments import as_given

logger = logging.getLogger("apim_tools.audit")

_LONGEST_TEXT = 10_000
_DEEPEST = 50


async def record_call(call: ToolCall, proceed: Proceed) -> Outcome:
    """Where the record can't be written, the `DatabaseError` stops the call."""
    database = call.settings.database
    if database is None:
        return await proceed(call)
    if not call.refusal and call.blueprint.fixed:
        call = await with_fixed_values(call)
    answer = call.answer
    decided = _decided(call)
    trail = partial(trail_of, database)
    run = call.caller.mode.run_blocking

    async def finish(outcome: str, status: int | None = None) -> None:
        try:
            await run(lambda: trail().finish(call.id, _record(call, decided, outcome, status)))
        except DatabaseError as error:
            logger.warning("The outcome of a call of %s could not be recorded: %s", call.tool.name, error)

    await run(lambda: trail().begin(call.id, _record(call, decided, "not_sent" if call.refusal else "unknown")))
    try:
        outcome = await proceed(call)
    except (DatabaseError, Stopped):
        if answer is None:  # Otherwise the question is still open, and another worker may be sending the call.
            await finish("not_sent")
        raise
    # Another worker may have begun the record of an answered call, so its refusal is written again.
    if not call.attempt.lost_claim and (answer or not call.refusal):
        if not (outcome.ok or call.refusal or outcome.status):  # No status tells why it failed.
            decided["reason"] = " ".join(filter(None, [decided["reason"], outcome.text]))
        await finish(_word_for(outcome), outcome.status)
    return outcome


def _decided(call: ToolCall) -> dict[str, Any]:
    answer = call.answer
    covering = call.attempt.decision if call.verdict == "allowed" else None  # A yes covers a list's later pages.
    decision = answer or covering
    return {
        "user": call.caller.user,
        "tool": call.tool.name,
        "service": call.tool.metadata["service_name"],
        "method": call.tool.metadata["method"],
        "path": call.blueprint.operation.path if call.latest else None,
        "writes": call.is_write,
        "trace_id": trace_id(),
        "changes": call.attempt.question.get("changes") or None if answer else None,
        "decision": "approved" if covering else call.verdict,
        "reviewer": decision.reviewer if decision else None,
        "reason": _reason(call),
    }


def _record(call: ToolCall, decided: dict[str, Any], outcome: str, status: int | None = None) -> dict[str, Any]:
    """It is masked anew each time, because some secrets are known only once the call has been sent."""
    given = as_given(call.arguments) if isinstance(call.arguments, Mapping) else call.arguments
    given = _without_contents(given, secret_contents(decided["path"] or ""))
    record = {**decided, "arguments": _masked(given, call.secrets), "outcome": outcome, "status": status}
    record["changes"] = _masked(decided["changes"], call.secrets)
    record["reason"] = _masked(decided["reason"], call.secrets)
    if call.refusal and call.refusal.error == "arguments" and MASK in json.dumps(record["arguments"]):
        record["reason"] = "Not sent: the arguments were refused, in words that may quote a password."
    fixed = shown_fixed(call.fixed or {})
    return {**record, "fixed": _masked(fixed, call.secrets)} if fixed else record


def _reason(call: ToolCall) -> str | None:
    if call.refusal and call.verdict != "rejected":
        return call.refusal.text
    if call.for_preview:
        return "read to preview or check a write"
    return call.answer.reason or None if call.answer else None


def _word_for(outcome: Outcome) -> str:
    if outcome.ok:
        return "ok"
    if outcome.may_be_applied:
        return "unknown"
    return "failed" if outcome.sent else "not_sent"


def _without_contents(value: Any, names: frozenset[str], depth: int = 0) -> Any:
    if not names or depth > _DEEPEST:
        return value
    if isinstance(value, Mapping):
        return {
            name: MASK if name in names else _without_contents(item, names, depth + 1) for name, item in value.items()
        }
    return [_without_contents(item, names, depth + 1) for item in value] if isinstance(value, list) else value


def _masked(value: Any, secrets: Secrets, depth: int = 0) -> Any:
    """Plain JSON without credentials or passwords, in which a long text, such as a file's content, is cut."""
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, Mapping):
        return {
            secrets.mask(str(name)): MASK if _is_secret(str(name), item) else _masked(item, secrets, depth + 1)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_masked(item, secrets, depth + 1) for item in value]
    if isinstance(value, bool | None):
        return value
    text = secrets.mask(str(value))
    if holds_password(text):
        return MASK
    if isinstance(value, int | float) and text == str(value) and text not in ("nan", "inf", "-inf"):
        return value
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… ({len(text):,} characters)"


def _is_secret(name: str, value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and is_password(name)
