"""`apim-tools audit`: the records of calls, as a table or as JSON Lines."""

import json
import re
import shutil
import sys
import unicodedata
from argparse import Namespace
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from apim_tools.base.errors import SettingsError
from apim_tools.base.terminal import columns, echo, one_line
from apim_tools.cli.output import complain
from apim_tools.storage.database import Database, client_of

_HEADINGS = ["Time (UTC)", "User", "Tool", "Decision", "Outcome", "Details"]
_AGE = re.compile(r"(\d+)([smhd])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_ROWS_AT_ONCE = 1000
_GAP = "  "
_LEAST_DETAILS_WIDTH = 40


def audit(options: Namespace) -> int:
    since = None if options.since is None else _time(options.since)
    database = Database(options.database)
    client = client_of(database)
    if not client.has_tables():
        raise SettingsError(f"{client.address} holds no audit trail. Give the path or URL that the program uses.")
    calls = database.calls(user=options.user, since=since, writes=options.writes or None)
    if options.json:
        for call in calls:
            echo(json.dumps(call, ensure_ascii=False))
    else:
        _show_table(calls)
    return 0


def _time(text: str) -> datetime:
    age = _AGE.fullmatch(text)
    try:
        time = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])}) if age else datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise SettingsError(
            f"--since takes an age such as 30m, 12h or 7d, or a time such as 2026-03-01T09:00, not {text!r}."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _show_table(calls: Iterator[dict[str, Any]]) -> None:
    """A long trail is several tables, so that it is never in memory at once."""
    rows = list(map(_cells, islice(calls, _ROWS_AT_ONCE)))
    if not rows:
        complain("no call matches.")
    while rows:
        table = [_HEADINGS, *rows]
        echo(_fitted(table, shutil.get_terminal_size().columns) if sys.stdout.isatty() else columns(table))
        rows = list(map(_cells, islice(calls, _ROWS_AT_ONCE)))


def _cells(call: dict[str, Any]) -> list[str]:
    outcome = f"{call.get('outcome')} {call.get('status') or ''}"
    time = call["time"][:19].replace("T", " ")
    cells = [time, call.get("user"), call.get("tool"), call.get("decision"), outcome, "; ".join(_details(call))]
    return ["-" if cell is None else one_line(str(cell)) for cell in cells]


def _details(call: dict[str, Any]) -> Iterator[str]:
    if call.get("reviewer"):
        yield f"by {call['reviewer']}"
    if call.get("reason"):
        yield str(call["reason"])
    for change in call.get("changes") or ():
        yield f"{change.get('field')}: {_side(change.get('before'))} → {_side(change.get('after'))}"
    if call.get("arguments"):
        yield _json(call["arguments"])


def _side(value: Any) -> str:
    """A change holds None both for a null and for a field that is absent or left out."""
    return "(none)" if value is None else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _fitted(table: Sequence[Sequence[str]], room: int) -> str:
    """The widest columns are cut first. Where too little is left for the details, they go under their row."""
    *widths, _ = (min(max(map(_width, column)), room) for column in zip(*table, strict=True))
    while sum(widths) + len(_GAP) * (len(widths) - 1) > room and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    left = room - sum(widths) - len(_GAP) * len(widths)
    lines = []
    for row in table:
        *cells, details = row
        line = _GAP.join(map(_padded, cells, widths))
        if left >= _LEAST_DETAILS_WIDTH:
            lines.append(line + _GAP + _cut(details, left))
        elif details and row is not _HEADINGS:
            lines += [line, _cut(_GAP + details, room)]
        else:
            lines.append(line)
    return "\n".join(line.rstrip() for line in lines)


def _padded(text: str, width: int) -> str:
    shown = _cut(text, width)
    return shown + " " * (width - _width(shown))


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    start = text[: width - 1]
    while _width(start) >= width:
        start = start[:-1]
    return f"{start}…"


def _width(text: str) -> int:
    """A Chinese character or an emoji takes two of a terminal's cells."""
    return len(text) if text.isascii() else sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
