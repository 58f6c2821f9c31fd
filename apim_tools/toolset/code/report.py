"""What the model reads when a script ends: its output, and all that it must know of the script's calls."""

import json
from collections import Counter
from typing import Any

from apim_tools.model.content import Content
from apim_tools.toolset.approval.record import StoredResult
from apim_tools.toolset.code.record import ScriptRecord
from apim_tools.toolset.workspace.content import json_content, text_content

_LONGEST_LINE = 200
_MOST_LISTED = 20


def output(printed: str, value: Any) -> Content:
    """A value alone stays JSON, so that `read_reply` can pick its fields."""
    if value is None:
        return text_content(printed.removesuffix("\n") or "The script ended, and printed nothing.")
    text = value if isinstance(value, str) and value else _json(value)
    if printed:
        return text_content(printed.removesuffix("\n") + f"\n{text}")
    return text_content(text) if isinstance(value, str) else json_content(value)


def after_success(record: ScriptRecord) -> list[str]:
    """A script may catch a failure or ignore it, and may take one page for a whole list."""
    return [*_failed_writes(record), *_remarks(record), *_first_pages(record)]


def after_failure(why: str, code: str, line: int | None, record: ScriptRecord, printed: str) -> str:
    """The cause comes first, because the preview of a long text keeps its head and its tail."""
    lines = code.split("\n")
    place = f" at line {line}: {lines[line - 1].strip():.{_LONGEST_LINE}}" if line and line <= len(lines) else "."
    parts = [f"The script failed{place}", why]
    sent = [_write(entry, result) for entry, result in record.calls() if "write" in entry and result.sent]
    if sent:
        parts += [f"Writes already sent ({len(sent)}); don't repeat those that succeeded:", *sent]
    else:
        parts.append("No write was sent.")
    unsent = [(entry, result) for entry, result in record.calls() if "write" in entry and not result.sent]
    if unsent and not (len(unsent) == 1 and unsent[0][1].text in why):
        parts += _listed("Writes that were refused", unsent)
    parts += _remarks(record)
    if printed:
        parts += ["Printed:", printed.removesuffix("\n")]
    return "\n".join(parts)


def _failed_writes(record: ScriptRecord) -> list[str]:
    failed = [(entry, result) for entry, result in record.calls() if "write" in entry and not result.ok]
    return _listed("Writes that failed or were refused", failed) if failed else []


def _remarks(record: ScriptRecord) -> list[str]:
    """What the replies to writes that worked said besides, which a script seldom looks at."""
    partial = [
        (entry, result._replace(ok=False, text=entry["partly_failed"]))
        for entry, result in record.calls()
        if "partly_failed" in entry and "write" in entry
    ]
    remarks = dict.fromkeys(f"Note: {entry['remark']}" for entry, _ in record.calls() if "remark" in entry)
    lines = _listed("Writes that the server applied only in part", partial) if partial else []
    return lines + list(remarks)[:_MOST_LISTED]


def _first_pages(record: ScriptRecord) -> list[str]:
    tools = dict.fromkeys(entry["first_page_of"] for entry, _ in record.calls() if "first_page_of" in entry)
    return [
        f'Note: {name} gave one page of a list that may have more. Unless the script read on, use all_items("{name}").'
        for name in tools
    ]


def _listed(heading: str, writes: list[tuple[dict[str, Any], StoredResult]]) -> list[str]:
    lines = [_write(entry, result, _LONGEST_LINE) for entry, result in writes[:_MOST_LISTED]]
    others = Counter((entry["write"][0], _reason(result)) for entry, result in writes[_MOST_LISTED:])
    lines += [f"- {count} more of {name} -> {why}" for (name, why), count in others.most_common(_MOST_LISTED)]
    return [f"{heading} ({len(writes)}):", *lines]


def _write(entry: dict[str, Any], result: StoredResult, room: int | None = None) -> str:
    name, arguments = entry["write"]
    call = f"- {name} {_json(arguments)[:room]}"
    return call if result.ok else f"{call} -> {_reason(result)}"


def _reason(result: StoredResult) -> str:
    return " ".join(result.text.split())[:_LONGEST_LINE]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
