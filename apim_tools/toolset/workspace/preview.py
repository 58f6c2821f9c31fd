"""What a model reads in place of a kept content. With `read_reply`'s description, it is the model's only manual."""

from collections.abc import Collection
from typing import Any

from apim_tools.model.content import Content
from apim_tools.reply.decoding import compact, written_data
from apim_tools.reply.paging.items import beside_rows
from apim_tools.reply.shortening import shorten_json
from apim_tools.storage.entry import About, Entry
from apim_tools.toolset.workspace.content import items_in
from apim_tools.toolset.workspace.excerpts import field_list, first_items, head_and_tail, main_fields

_AS_FILE = (
    "To upload or copy it, pass the handle as another tool's file or base64 argument. "
    "To hand it to the user, give them the handle."
)
_AS_TEXT = (
    "To send it on, never retype it: pass the handle as another tool's file, string or base64 argument "
    "(it is encoded for you)."
)
_READ_TEXT = 'read_reply(handle, find="words") gives the lines that hold them, and offset= reads on from a character.'
_READ_ITEMS = (
    'read_reply(handle, fields=["a","b.c"]) gives those fields of every item, and find="words" only the matching items.'
)
_READ_RECORD = 'read_reply(handle, fields=["a","b.c"]) gives fields in full, and a long text with a handle of its own.'
_ALTERED = "Masked, shaped or cut short, so it can't be sent as a file."


def preview(entry: Entry, content: Content, room: int, facts: str = "", asked: Collection[str] = ()) -> str:
    """`facts` come from the response's status and headers. `asked` names the call's arguments."""
    about = entry.about
    data = written_data(content)
    items = items_in(data, about)
    what = f"Kept as {entry.handle}: {summary(entry, content, items)}."
    lines = [" ".join(filter(None, [what, about_pages(about), _ALTERED * about.changed, facts]))]
    for advice in _advice(about, content, items):
        if _length([*lines, advice]) <= (room if content.kind == "binary" else room // 2):
            lines.append(advice)
    left = room - _length(lines) - 1
    if content.kind == "text":
        lines.append(head_and_tail(content.text, left if len(content.text) <= left else left * 3 // 4))
    elif content.kind == "json" and left > 0:
        lines += _of_record(data, left, asked) if items is None else _of_items(data, items, about, left, asked)
    return "\n".join(filter(None, lines))[:room]


def footnote(entry: Entry) -> str:
    """The line under a content that is shown whole."""
    about = entry.about
    use = about_pages(about) or (_ALTERED if about.changed else "Pass the handle as an argument to send this on.")
    named = f" ({about.filename})" if about.filename else ""
    return f"\n[Kept as {entry.handle}{named}. {use}{f' {_ALTERED}' * (about.changed and about.more)}]"


def summary(entry: Entry, content: Content, items: list[Any] | None) -> str:
    named = f"the file {compact(entry.filename)}, " if entry.filename else ""
    if content.kind == "binary":
        return f"{named}{entry.media_type}, {entry.size} bytes of binary data"
    length = f"{len(content.text)} characters"
    if (content.kind == "text" or named) and entry.size != len(content.text):
        length += f" ({entry.size} bytes)"  # An API tells the size of a copy in bytes.
    what = entry.media_type if content.kind == "text" else "JSON" if items is None else f"{len(items)} items"
    return f"{named}{what}, {length}"


def about_pages(about: About) -> str:
    if about.failure and not about.source:
        return f"The list may be incomplete: {about.failure}."
    if about.failure:
        return f"Pages are missing, as the next one failed ({about.failure}). all_pages=true tries again."
    if about.source and about.more:
        return "More pages may exist: read_reply(handle, all_pages=true) fetches them all."
    return "More pages may exist, which only another call of its tool can fetch." if about.more else ""


def _advice(about: About, content: Content, items: list[Any] | None) -> list[str]:
    if content.kind == "binary":
        return [] if about.changed else [_AS_FILE]
    reading = _READ_TEXT if content.kind == "text" else _READ_RECORD if items is None else _READ_ITEMS
    is_file = content.kind == "text" or about.filename
    return [reading, _AS_TEXT] if is_file and not about.changed else [reading]


def _of_record(data: Any, room: int, asked: Collection[str]) -> list[str]:
    fields = field_list([data], room // 3)
    lines = [f"Fields: {fields}", "Some of them:"] if fields else []
    return [*lines, main_fields(data, room - _length(lines) - 1, asked)]


def _of_items(data: Any, items: list[Any], about: About, room: int, asked: Collection[str]) -> list[str]:
    fields = field_list(items, room // 3)
    lines = [f"Fields of an item: {fields}"] if fields else []
    if beside := _without(data, about.items or ()):
        lines.append(f"Beside the items: {shorten_json(beside, room // 4)}")
    rows = first_items(items, room - _length(lines) - len("\nThe first 100000, in part:\n"), asked)
    return [*lines, f"The first {len(rows)}, in part:", *rows] if rows else lines


def _without(data: Any, path: tuple[str, ...]) -> dict[str, Any]:
    """The members round a list, such as a total or a cursor."""
    if not path:
        return {}
    if isinstance(data, list):
        return beside_rows(data) or {}
    inner = _without(data[path[0]], path[1:])
    return {key: value for key, value in data.items() if key != path[0]} | ({path[0]: inner} if inner else {})


def _length(lines: list[str]) -> int:
    return len("\n".join(lines))
