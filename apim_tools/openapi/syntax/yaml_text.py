"""YAML, by two readers.

yaml-rs is several times faster, but knows no merges, copies what aliases share, and overflows its stack on deep
nesting. So it sees only text that is free of all three; the rest is built from libyaml's events, as is any
file whose keys or numbers yaml-rs would read differently.
"""

import re
from contextlib import suppress
from typing import Any

import yaml_rs

from apim_tools.base.limits import MAX_NESTING
from apim_tools.openapi.syntax import yaml_events
from apim_tools.openapi.syntax.failure import PastLimit, Unreadable

_LARGE = 2**18
_ONLY_TEXT = frozenset({str})
_DEEP_LINE = re.compile(rf"\n[ \t?:-]{{{MAX_NESTING}}}")
_ANCHOR = re.compile(r"&(?<![^\s\[{,:]&)([^\s\[\]{},]+)")
_MERGE = re.compile(r"<<[ \t]*:")
# yaml-rs reads 1_000, 0b11, -0x1F and .iNf as numbers, but YAML 1.2 does not. A leading literal makes a search quick.
_OLD_NUMBER_ENDS = [
    re.compile(rf"{pattern}(?![^\s,\]}}:])")
    for pattern in (
        r"_(?:(?<=[\d.]_)|(?=[_.]*\d))[\d_.]*+(?:[eE][-+]?[\d_]+)?",
        r"0(?:[bB][01_]++|(?:[XO]|(?<=[-+]0)[xo]|[xo]\w*_)\w*+)",
        r"\.(?i:inf|nan)",
    )
]
_NUMBER_START = re.compile(r"(?:\A|[-?:\[,{\n]|[&!]\S+ ) *[-+]?(?:[\d_.]+(?:[eE][-+]?\d*)?)?\Z")
_RESPELLED_INTEGER = re.compile(r"(?<![\w.:-])(?:\+\d+|0\d+|0[xo]\w+)(?=[ \t]*[:,}#\n]|\Z)")
_INDENT = re.compile(r"^[ \t]+", re.M)
_TAB_INDENT = re.compile(r"^ *\t", re.M)
# A line's indentation and dashes, and its key with the space after it.
_LINE_START = re.compile(r"""^[ \xa0]*+(?:-[ \xa0]++)*+(?:(?:[^\s"':#]++|"[^"\n]*+"|'[^'\n]*+'):[ \xa0]++)?""", re.M)
_MIXED_INDENT = re.compile(r"^\t* ", re.M)


def read_yaml(data: bytes, warnings: list[str]) -> Any:
    text = data.decode()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    spaced = _with_plain_spaces(text)
    if spaced == text:
        return _read_indented(text, warnings)
    try:
        return _read_indented(spaced, warnings)
    except PastLimit:
        raise
    except Unreadable:  # The no-break spaces may have been part of a long text.
        return _read_indented(text, warnings)


def _with_plain_spaces(text: str) -> str:
    """Text that was copied from a web page has no-break spaces, which YAML would take for part of a key or a value."""
    return _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), text) if "\xa0" in text else text


def _read_indented(text: str, warnings: list[str]) -> Any:
    try:
        return _read(text, warnings)
    except PastLimit:
        raise
    except Unreadable:
        if tab := _TAB_INDENT.search(text):
            return _read_tabbed(text, text.count("\n", 0, tab.start()) + 1, warnings)
        raise


def _read(text: str, warnings: list[str]) -> Any:
    if (
        len(text) > _LARGE
        and not _has_old_number(text)
        and (quick := _with_yaml_rs(text))
        and _restore_keys(quick, text)
    ):
        return quick
    try:
        documents = [document for document in yaml_events.build(text, warnings) if document is not None]
    except PastLimit:
        raise
    except Unreadable:
        # libyaml refuses a few things that YAML 1.2 allows, such as an escaped surrogate pair.
        if quick := _with_yaml_rs(text):
            if not _restore_keys(quick, text):
                warnings.append("unquoted keys such as 007, 1.10 or null may have lost their spelling. Quote them")
            return quick
        raise
    return _only_description(documents, text)


def _only_description(documents: list[Any], text: str) -> Any:
    described = [d for d in documents if isinstance(d, dict) and ("openapi" in d or "swagger" in d)]
    if len(documents) > 1 and len(described) != 1:
        line = text.count("\n", 0, text.rfind("\n---") + 1) + 1
        raise Unreadable(f"it holds {len(documents)} YAML documents. Keep one description in a file", line)
    return next(iter(described or documents), None)


def _with_yaml_rs(text: str) -> dict[Any, Any] | None:
    if _suits_yaml_rs(text):
        with suppress(ValueError, TypeError):
            document = yaml_rs.loads(text, parse_datetime=False)
            return document if isinstance(document, dict) else None
    return None


def _restore_keys(document: dict[Any, Any], text: str) -> bool:
    """Turns keys such as 200 back into text. False if yaml-rs lost a key's spelling, as with 007, 1.10 or null."""
    pending: list[Any] = [document]
    numbered: list[dict[Any, Any]] = []
    for node in pending:
        if type(node) is dict:
            numbered += [node] if not _ONLY_TEXT.issuperset(map(type, node)) else ()
            node = node.values()
        pending += [child for child in node if type(child) is dict or type(child) is list]
    for node in numbered:
        named = {str(key): value for key, value in node.items() if type(key) is str or (type(key) is int and key > 0)}
        if len(named) < len(node):
            return False
        node.clear()
        node.update(named)
    return not (numbered and _RESPELLED_INTEGER.search(text))


def _suits_yaml_rs(text: str) -> bool:
    if "\0" in text or _MERGE.search(text) or _DEEP_LINE.search("\n" + text):
        return False
    anchors = set(_ANCHOR.findall(text))
    return len(anchors) < 32 and not any(f"*{name}" in text for name in anchors)


def _has_old_number(text: str) -> bool:
    starts = (found.start() for pattern in _OLD_NUMBER_ENDS for found in pattern.finditer(text))
    return any(_NUMBER_START.search(text, max(0, start - 100), start) for start in starts)


def _read_tabbed(text: str, line: int, warnings: list[str]) -> Any:
    """YAML forbids tabs as indentation; they are taken where their width makes no difference."""
    readings = []
    failures = []
    for width in (2, 4, 8) if _MIXED_INDENT.search(text) else (2,):
        try:
            readings.append(_read(_untabbed(text, width), warnings))
        except Unreadable as failure:
            failures.append(failure)
    if not readings:
        raise Unreadable(f"{failures[0]}; and line {line} is indented with a tab")
    if any(reading != readings[0] for reading in readings[1:]):
        raise Unreadable("its indentation mixes tabs and spaces, so its nesting is unclear. Indent with spaces", line)
    return readings[0]


def _untabbed(text: str, width: int) -> str:
    return _INDENT.sub(lambda indent: indent[0].expandtabs(width), text)
