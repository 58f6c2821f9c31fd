"""The most useful part of a content, in so many characters."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from apim_tools.reply.decoding import compact
from apim_tools.reply.shortening import shorten_json, shorten_text
from apim_tools.toolset.workspace.fields import paths_in, pick

_NAMING = re.compile(
    r"(uu|g)?id|_id|key|number|(full_?|display_?|user_?|file_?)?name|login|title|subject|path|slug|sku|sha|state|status",
    re.IGNORECASE,
)
_READABLE = re.compile(r"(display_?|user_?)?name|login|title", re.IGNORECASE)
_FOR_PEOPLE = re.compile(r"(html|web|browser|download)\w*ur[il]|permalink", re.IGNORECASE)
_ADDRESS = re.compile(r"ur[il]s?$|href$|links?$|^self$", re.IGNORECASE)
_ROWS = 30
_ROW_CHARS = 160
_VALUE_CHARS = 100
_LEAST_TALLIED = 10
_TALLY_CHARS = 800
_GAP = "\n… [{} characters are left out here, from offset={}] …\n"


def head_and_tail(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    half = max(room - len(_GAP.format(len(text), len(text))), 0) // 2
    return text[:half] + _GAP.format(len(text) - 2 * half, half) + text[len(text) - half :]


def field_list(records: Sequence[Any], room: int) -> str:
    """For example "id, user.{id,login}, assignee.{as user}". Inner names are dropped first, where room is short."""
    inner: dict[str, dict[str, None]] = {}
    for top, _, rest in (path.partition(".") for path in paths_in(records)):
        inner.setdefault(top, {}).update({rest.partition(".")[0]: None} if rest else {})
    for most in (40, 12, 6, 3, 0):
        if len(listed := ", ".join(_field(top, inner, most) for top in inner)) <= room:
            return listed
    return shorten_text(listed, room)


def first_items(items: Sequence[Any], room: int, asked: Collection[str]) -> list[str]:
    """A line for each of the first items, all with the same fields."""
    row_room = min(max(room // max(len(items), 1), _ROW_CHARS), room) - 1
    paths = _telling(items[:_ROWS], row_room, asked)
    lines = []
    for item in items:
        line = _row(item, paths, row_room) if isinstance(item, dict) and paths else shorten_json(item, row_room)
        if (room := room - len(line) - 1) < 0 or not line:
            break
        lines.append(line)
    return lines


def main_fields(record: Any, room: int, asked: Collection[str]) -> str:
    paths = _telling([record], room, asked)
    return _row(record, paths, room) if paths else shorten_json(record, room)


def tally(rows: Sequence[dict[str, Any]], room: int) -> str:
    """How often each row occurs, where a few repeat. A model miscounts a long run of like lines."""
    keys = list(map(compact, rows))
    counts = Counter(keys)
    distinct = dict(zip(keys, rows, strict=True))
    if len(rows) < _LEAST_TALLIED or len(counts) * 2 > len(rows):
        return ""
    parts = (f"{', '.join(map(_label, distinct[key].values()))} = {count}" for key, count in counts.most_common())
    line = f"Count of these {len(rows)} by {', '.join(rows[0])}: {'; '.join(parts)}."
    return line if len(line) <= min(room, _TALLY_CHARS) else ""


def _label(value: Any) -> str:
    """A word stands bare. Anything that could be misread is JSON."""
    if isinstance(value, list):
        return f"[{', '.join(map(_label, value))}]"
    is_word = isinstance(value, str) and re.fullmatch(r"(?!(null|true|false)$)[^\W\d][\w.@-]*", value)
    return str(value) if is_word else compact(value)


def _field(top: str, inner: dict[str, dict[str, None]], most: int) -> str:
    if not (names := sorted(inner[top], key=lambda name: not _NAMING.fullmatch(name))):
        return top
    if len(names) > 3 and (twin := next(other for other in inner if inner[other] == inner[top])) != top:
        return f"{top}.{{as {twin}}}"
    return f"{top}.{{{','.join(names[:most] + ['…'] * (len(names) > most))}}}"


def _telling(records: Sequence[Any], room: int, asked: Collection[str]) -> list[str]:
    """The paths that say most about the records and fit a line, in the records' own order."""
    columns = {path: [pick(record, path) for record in records] for path in paths_in(records)}
    chosen = set[str]()
    left = room - 2
    for path in sorted(columns, key=lambda path: _rank(path, asked, columns[path])):
        values = columns[path]
        if "." in path and len(records) > 1 and any(columns[other] == values for other in chosen):
            continue  # Such as a user's `username` beside their `login`.
        if path in asked or any(value not in (None, "", [], {}) for value in values):
            cost = len(compact(path)) + 2 + sum(len(_value(value, room)) for value in values) // len(values)
            if cost <= left:
                chosen.add(path)
                left -= cost
    return [path for path in columns if path in chosen]


def _rank(path: str, asked: Collection[str], values: list[Any]) -> float:
    """Names come first, with whatever the call set or filtered by; deep values and addresses come last.

    A record that is alone, such as one just made, shows its link for people. In a list, what tells the records
    apart counts, above all the names of the things that they refer to.
    """
    *parents, name = path.split(".")
    naming = bool(_NAMING.fullmatch(name))
    alone = len(values) == 1
    if path in asked or (naming and len(parents) == 1 and parents[0] in asked):
        return 0.5 + len(parents) / 4
    own = 0 if naming else 1 if alone and _FOR_PEOPLE.search(name) else 5 if _ADDRESS.search(name) else 2
    if not alone and (own or parents) and all(value == values[0] for value in values):
        own += 3
    elif not alone and len(parents) == 1 and _READABLE.fullmatch(name):
        own -= 1
    return own + 2.5 * len(parents)


def _row(record: Any, paths: list[str], room: int) -> str:
    return "{" + ",".join(f"{compact(path)}:{_value(pick(record, path), room)}" for path in paths) + "}"


def _value(value: Any, line_room: int) -> str:
    return shorten_json(value, max(line_room // 4, _VALUE_CHARS))
