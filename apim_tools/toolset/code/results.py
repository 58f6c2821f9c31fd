"""What a script is given for a call: the `data` of these outcomes, or else their `text` as an error."""

from typing import Any

from apim_tools.base.sync_async import Mode
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import compact
from apim_tools.reply.paging.shown import as_written, shown_items
from apim_tools.toolset.code.digits import has_long_numbers, packed
from apim_tools.toolset.workspace.keeping import keep_reply
from apim_tools.toolset.workspace.workspace import Workspace

_NOT_WHOLE = "The whole reply is not available."
_NOT_ABOUT_A_JOB = {"status", "etag", "total"}


async def for_script(outcome: Outcome, workspace: Workspace, mode: Mode, *, is_write: bool) -> Outcome:
    body = outcome.body
    if not outcome.ok:
        return failed(outcome, outcome.text)
    if body is None:
        return with_value(outcome, outcome.data)
    if body.content.withheld or body.incomplete:
        # A write was applied all the same, and an exception would invite the next script to repeat it.
        return with_value(outcome, outcome.text) if is_write else failed(outcome, f"{_NOT_WHOLE} {outcome.text}")
    if outcome.status == 202 and body.content.kind != "binary" and outcome.notes.keys() - _NOT_ABOUT_A_JOB:
        return with_value(outcome, _accepted(body.content, dict(outcome.notes)))
    if body.content.kind == "empty" and outcome.notes:
        return with_value(outcome, outcome.notes)
    if body.content.kind != "binary":
        return with_value(outcome, value_of(body.content))
    try:
        return with_value(outcome, await mode.run_blocking(keep_reply, workspace, outcome))
    except OSError as error:
        return failed(outcome, f"HTTP {outcome.status}, but the file could not be kept: {error.strerror}.")


def _accepted(content: Content, notes: dict[str, str]) -> dict[str, Any]:
    """Where a job is stands under "_response", as in a plain tool's reply, so that it hides no field of the body."""
    value = content.text if content.kind == "text" else content.data
    if value is None:
        return {**notes, "_response": notes}
    return {**value, "_response": notes} if isinstance(value, dict) else {"body": value, "_response": notes}


def items_for_script(outcome: Outcome) -> list[Any] | None:
    """One page's part of what `all_items` gives. None where the reply holds no list."""
    items = shown_items(outcome)
    content = outcome.body.content if outcome.body else None
    if not (items and content and content.rounded and has_long_numbers(content.text)):
        return items
    return [packed(item, compact(exact)) for item, exact in zip(items, as_written(outcome, items), strict=True)]


def value_of(content: Content) -> Any:
    """`Digits.unpacked` turns it into what the script is given."""
    if content.kind == "text":
        return content.text
    return packed(content.data, content.text) if content.rounded else content.data


def with_value(outcome: Outcome, value: Any) -> Outcome:
    return Outcome(text="", data=value, sent=outcome.sent, status=outcome.status, has_more=outcome.has_more)


def failed(outcome: Outcome, text: str) -> Outcome:
    return Outcome(
        text=text,
        error=outcome.error or "failed",
        sent=outcome.sent,
        status=outcome.status,
        retry_after=outcome.retry_after,
    )
