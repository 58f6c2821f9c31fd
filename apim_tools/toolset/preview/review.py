"""From a read's outcome to the preview before a question, and to the verdict after a yes."""

from dataclasses import dataclass

from apim_tools.http.secrets import MASK, Secrets
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.approval.question import Preview
from apim_tools.toolset.preview.compare import Comparison, compare
from apim_tools.toolset.preview.conflicts import Before, FirstRead, conflicts, has_lost_fields, is_same_record, remember
from apim_tools.toolset.preview.fields import ABSENT
from apim_tools.toolset.preview.merging import is_apply
from apim_tools.toolset.preview.record import shown_record, whole_record
from apim_tools.toolset.preview.wording import Wording
from apim_tools.toolset.preview.write import Write

_NOT_FOUND = (404, 410)
_FAILURES = {
    "arguments": "the write doesn't give the arguments that it needs",
    "auth": "it has no usable credential",
    "network": "the server could not be reached",
    "no_route": "it has no route",
    "timeout": "it timed out",
    "too_large": "the reply is too large",
}


@dataclass(frozen=True, repr=False)
class Read:
    name: str
    """The tool and its arguments, as the question names them."""
    outcome: Outcome


def preview_of(write: Write, read: Read, secrets: Secrets) -> Preview:
    outcome = read.outcome
    heading = secrets.mask(f"Against {read.name}:")
    if not outcome.ok:
        state: FirstRead = "not_found" if outcome.status in _NOT_FOUND else "failed"
        meaning = "there may be no such record yet" if state == "not_found" else "the changes can't be listed"
        before = remember(Comparison(ABSENT, []), write.path_values, state)
        return Preview([heading, f"  The read failed ({_failure(outcome)}), so {meaning}."], [], dict(before))
    whole = compare(write, whole_record(outcome))
    shown = compare(write, shown_record(outcome)) if _is_shaped(outcome) else whole
    wording = Wording(write, secrets)
    lines = [f"  {line}" for line in (*wording.lines(shown), *_caveats(write, outcome))]
    return Preview([heading, *lines], wording.changes(shown), dict(remember(whole, write.path_values, "worked")))


def why_not_to_send(write: Write, read: Read, before: Before, secrets: Secrets) -> str | None:
    """None where the record is still as the reviewer saw it, or where they saw nothing of it."""
    outcome = read.outcome
    if before["read"] == "failed" or not is_same_record(before, write.path_values):
        return None
    if not outcome.ok:
        if before["read"] == "not_found":
            return None
        return f"The record could not be read again after the approval ({_failure(outcome)}), so it may have changed."
    whole = compare(write, whole_record(outcome))
    found = conflicts(before, whole)
    if before["read"] == "not_found":
        found = [field for field in found if field.before is not ABSENT]
    if not found:
        is_another = write.method == "DELETE" and has_lost_fields(before, whole)
        return "The record changed while the call awaited approval: what identified it is gone." if is_another else None
    shown = compare(write, shown_record(outcome)) if _is_shaped(outcome) else whole
    event = "was created" if before["read"] == "not_found" else "changed"
    details = Wording(write, secrets).conflicts(found, shown, is_shaped=_is_shaped(outcome))
    return f"The record {event} while the call awaited approval: {details}."


def strong_etag(outcome: Outcome) -> str | None:
    """A weak one never satisfies `If-Match`, and neither does one that was masked."""
    etag = outcome.headers.get("etag", "") if outcome.ok and outcome.headers else ""
    return etag if etag and not etag.startswith("W/") and MASK not in etag else None


def _is_shaped(outcome: Outcome) -> bool:
    return outcome.body is not None and outcome.body.shaped


def _failure(outcome: Outcome) -> str:
    """The body of a failure is never shaped, so none of it is shown."""
    if outcome.error == "http" and outcome.status:
        return f"HTTP {outcome.status}" if outcome.status >= 300 else "the reply is a refusal"
    return _FAILURES.get(str(outcome.error), "it is no longer possible")


def _caveats(write: Write, outcome: Outcome) -> list[str]:
    caveats = []
    if _is_shaped(outcome):
        caveats.append("The record is shown as its route shapes it, so this may not be all.")
    if outcome.has_more:
        caveats.append("The reply is only the first page of a list.")
    if is_apply(write):
        caveats.append("The server also removes fields that this field manager applied before and now leaves out.")
    return caveats
