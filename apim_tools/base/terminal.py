"""Printing text that others wrote, so that a terminal shows it and never obeys it."""

import json
import re
import sys
from collections.abc import Sequence
from typing import TextIO

# Control characters but tab and line feed, marks that reorder or break a line, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_WIDEST_PADDING = 60


def visible(text: str) -> str:
    """Spell out what a terminal would act on. The escapes are JSON's, so JSON keeps its meaning."""
    return _UNSAFE.sub(_escape, text.replace("\r\n", "\n"))


def spelled_out(text: str) -> str:
    """One line for a reviewer, in which every character that can't be seen, or that moves others, is an escape."""
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1].replace("\x7f", r"\u007f") for each in text)


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def echo(text: str = "", stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    text = visible(text)
    try:
        print(text, file=stream, flush=True)
    except UnicodeEncodeError:
        print(_NOT_ASCII.sub(_escape, text), file=stream, flush=True)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """One line for each row, aligned and never cut, so that it can be searched."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _escape(match: re.Match[str]) -> str:
    return json.dumps(match[0])[1:-1]
