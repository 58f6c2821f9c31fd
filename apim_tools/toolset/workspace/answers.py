"""`read_reply`'s answers: a part of an entry that fits so many characters, and the offset at which the rest starts."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from apim_tools.model.content import Content
from apim_tools.reply.decoding import compact, written_data
from apim_tools.reply.reading import kind_of_file
from apim_tools.reply.shortening import shorten_json, shorten_text
from apim_tools.request.arguments.problems import refusal
from apim_tools.storage.entry import About, Entry
from apim_tools.toolset.workspace.content import items_in, json_content, text_content
from apim_tools.toolset.workspace.excerpts import tally
from apim_tools.toolset.workspace.fields import has, leaves, pick, projected, why_missing
from apim_tools.toolset.workspace.keeping import keep
from apim_tools.toolset.workspace.preview import about_pages, preview
from apim_tools.toolset.workspace.workspace import Workspace

_MORE = "\nMore: offset={}"
_MORE_CHARS = len(_MORE.format(10**9))
_LONG_LINE = 1000
_AROUND = 200
_LONG_FIELD = 500
_MOST_STEPS = 32


@dataclass(frozen=True)
class Query:
    fields: list[str]
    words: list[str]
    offset: int


def query_of(arguments: dict[str, Any]) -> Query:
    """Models also write "a,b" for two fields, "labels[].name" for a path, and quotes round their words."""
    fields = [part.strip().replace("[]", "") for field in arguments.get("fields", ()) for part in field.split(",")]
    if any(field.count(".") >= _MOST_STEPS for field in fields):
        raise refusal([("fields", f"a path may have at most {_MOST_STEPS} parts. Ask for a shorter one, or use find")])
    words = [word.strip("\"'") or word for word in arguments.get("find", "").split()]
    return Query(list(filter(None, fields)), words, arguments.get("offset", 0))


class Answerer:
    """Each method raises `ArgumentError` for a field or an offset that is not there.

    `about` replaces the entry's own, for merged pages that could not be kept.
    """

    def __init__(
        self, workspace: Workspace, entry: Entry, content: Content, room: int, about: About | None = None
    ) -> None:
        self._workspace = workspace
        self.entry = entry
        self._content = content
        self.room = room
        self._about = about or entry.about
        self.data = written_data(content)
        self.items = items_in(self.data, self._about)

    def answer(self, query: Query, lead: str = "") -> str:
        """`lead` goes first, in place of what the entry says about further pages."""
        entry = self.entry
        kind = self._content.kind
        if query.fields and kind != "json":
            raise refusal([("fields", f"{entry.handle} is not JSON, so it has no fields. Leave them out")])
        if kind == "binary":
            return preview(entry, self._content, self.room)
        altered = "Masked, shaped or cut short." * self._about.changed
        note = " ".join(filter(None, [lead or about_pages(self._about), altered]))
        if kind == "text":
            return self._text(self._content.text, query, f"{entry.handle}:", note)
        if self.items is None or self._means_the_envelope(query.fields):
            return self._record(query, note)
        return self._items(self.items, query, note)

    def check_fields(self, fields: list[str]) -> None:
        """Before later pages are fetched: refuses only the fields that nothing kept so far makes likely."""
        if self.items and not self._means_the_envelope(fields):
            wrong = [path for path in self._within_items(fields) if not has(self.items, path, or_may_have=True)]
            advice = ". If only a later page has it, fetch the pages first without fields"
            if wrong:
                raise refusal(("fields", why_missing(self.items, path) + advice) for path in wrong)

    def _means_the_envelope(self, fields: list[str]) -> bool:
        """Whether the fields are members beside the list, such as a total."""
        beside = (has(self.data, path) and not has(self.items, path) for path in fields)
        return bool(fields) and isinstance(self.data, dict) and self._within_items(fields) == fields and all(beside)

    def _within_items(self, fields: list[str]) -> list[str]:
        prefix = "".join(f"{key}." for key in self._about.items or ())
        return [path if has(self.items, path) else path.removeprefix(prefix) for path in fields]

    def _items(self, items: list[Any], query: Query, note: str) -> str:
        fields = self._within_items(query.fields)
        _check(items, fields, query.offset, len(items), "items")
        chosen: range | list[int] = range(len(items))
        title = f"{self.entry.handle}: {len(items)} items"
        if query.words:
            chosen = [index for index in chosen if _matches(items[index], query.words)]
            title += f", of which {len(chosen)} match"
        title = self._title(title + (f"; from offset {query.offset}." if query.offset else "."), note)
        if fields and not query.offset:
            counts = tally([projected(items[index], fields) for index in chosen], (self.room - len(title)) // 3)
            title = f"{title}\n{counts}".rstrip()
        shown = ((i, projected(items[i], fields) if fields else items[i]) for i in chosen if i >= query.offset)
        return self._lines(title, shown)

    def _record(self, query: Query, note: str) -> str:
        _check([self.data], query.fields)
        label = f"{self.entry.handle}:"
        value = pick(self.data, query.fields[0]) if len(query.fields) == 1 else None
        if isinstance(value, str) and len(value) > _LONG_FIELD:
            return self._long_field(value, query, note)
        data = projected(self.data, query.fields) if query.fields else self.data
        if not query.words:
            return self._text(compact(data), query, label, note)
        lines = [f"{path}: {line}" for path, leaf in leaves(data) for line in _as_text(leaf).splitlines() or [""]]
        found = [part for line in lines for _, part in _matching_lines(line, query.words)]
        _check([], [], query.offset, len(found), "matching values")
        title = self._title(f"{label} matching values: {len(found)}.", note)
        return self._lines(title, ((i, _Line(found[i])) for i in range(query.offset, len(found))))

    def _long_field(self, value: str, query: Query, note: str) -> str:
        """Some APIs wrap a file in JSON. The field gets a handle, which stands for the file alone."""
        [path] = query.fields
        parent = path[: path.rfind(".") + 1]
        body = _from_base64(value) if pick(self.data, f"{parent}encoding") == "base64" else None
        content = text_content(value) if body is None else _text_or_bytes(body)
        label = f"The field {path}" + (" (decoded from base64)" if body else "")
        entry = None if query.offset or query.words else self._kept(content, body)
        if entry and content.kind == "binary":
            return preview(entry, content, self.room)
        label += f" is kept as {entry.handle}, which an argument can take:" if entry else ":"
        return self._text(content.text or value, query, label, note)

    def _text(self, text: str, query: Query, label: str, note: str) -> str:
        _check([], [], query.offset, len(text), "characters")
        if query.words:
            found = list(_matching_lines(text, query.words))
            title = self._title(f"{label} matching lines: {len(found)}. Each follows its [offset].", note)
            return self._lines(title, ((at, _Line(f"[{at}] {line}")) for at, line in found if at >= query.offset))
        title = self._title(f"{label} {len(text)} characters; from offset {query.offset}.", note)
        if len(title) + 1 + len(text) - query.offset <= self.room:
            return f"{title}\n{text[query.offset :]}"
        end = query.offset + max(self.room - len(title) - 1 - _MORE_CHARS, 1)
        return f"{title}\n{text[query.offset : end]}{_MORE.format(end)}"[-self.room :]

    def _lines(self, title: str, values: Iterable[tuple[int, Any]]) -> str:
        """A line for each value that fits, and always one, so that a reader gets on. Each value has its offset."""
        lines = [title]
        left = self.room - len(title) - _MORE_CHARS
        for offset, value in values:
            line = value if isinstance(value, _Line) else compact(value)
            if len(line) >= left and len(lines) > 1:
                return ("\n".join(lines) + _MORE.format(offset))[-self.room :]
            lines.append(line if len(line) < left else self._cut(value, left - 1))
            left -= len(line) + 1
        return "\n".join(lines)[: self.room]

    def _cut(self, value: Any, room: int) -> str:
        if isinstance(value, _Line):
            return shorten_text(value, room)
        entry = self._kept(json_content(value))
        note = f"\n[This item is cut. It is whole in {entry.handle}.]" if entry else ""
        return shorten_json(value, room - len(note)) + note if len(note) <= room else ""

    def _kept(self, content: Content, body: bytes | None = None) -> Entry | None:
        part = About(changed=self._about.changed, room=self.room)
        with suppress(OSError):
            return keep(self._workspace, content, part, body)
        return None

    def _title(self, title: str, note: str) -> str:
        return f"{title} {note}".strip()[: self.room * 2 // 3]


class _Line(str):
    """Is shown as it is, not as JSON."""


def _check(records: list[Any], fields: list[str], offset: int = 0, length: int = 0, unit: str = "") -> None:
    problems = [("fields", why_missing(records, path)) for path in fields if records and not has(records, path)]
    if offset and offset >= length:
        problems.append(("offset", f"{offset} is past the end: there are {length} {unit}, counted from 0"))
    if problems:
        raise refusal(problems)


def _from_base64(text: str) -> bytes | None:
    with suppress(ValueError):
        return base64.b64decode("".join(text.split()), validate=True)
    return None


def _text_or_bytes(body: bytes) -> Content:
    if kind_of_file(body, "") == "binary":
        return Content("binary", "application/octet-stream", body)
    return text_content(body.decode(errors="replace"))


def _as_text(leaf: Any) -> str:
    return leaf if isinstance(leaf, str) else compact(leaf)


def _matches(item: Any, words: list[str]) -> bool:
    """Only values count, or "closed" would match every `closed_at`. A word with a colon is sought in the JSON."""
    values = "\n".join(_as_text(leaf) for _, leaf in leaves(item)).casefold()
    folded = map(str.casefold, words)
    return all(word in values or (":" in word and word in compact(item).casefold()) for word in folded)


def _matching_lines(text: str, words: list[str]) -> Iterator[tuple[int, str]]:
    """Each with its offset. Of a very long line, only the surroundings of the words are given."""
    folded = [word.casefold() for word in words]
    offset = 0
    any_word = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
    for line in text.splitlines(keepends=True):
        if all(word in line.casefold() for word in folded):
            if len(line) <= _LONG_LINE:
                yield offset, line.rstrip("\r\n")
            else:
                yield from ((offset + start, part) for start, part in _surroundings(line, any_word, folded))
        offset += len(line)


def _surroundings(line: str, any_word: re.Pattern[str], folded: list[str]) -> list[tuple[int, str]]:
    """The places where the words stand together, or else those where any of them stands."""
    parts = list[tuple[int, str]]()
    end = 0
    for match in any_word.finditer(line):
        if match.end() > end - _AROUND // 2:
            start = max(match.start() - _AROUND, parts[-1][0] + 1 if parts else 0)
            end = match.end() + _AROUND
            parts.append((start, f"[cut]…{line[start:end].rstrip()}…[cut]"))
    return [part for part in parts if all(word in part[1].casefold() for word in folded)] or parts
