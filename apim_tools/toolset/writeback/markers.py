"""Our own words in a reply's text, which are unmistakable wherever they come back."""

import re
from collections.abc import Iterator
from typing import Any

from apim_tools.toolset.workspace.fields import leaves

_CUT = re.compile(
    r"\[truncated: \d+ more characters\]"
    r"|… truncated: \d+ more of \d+ \w+ not shown"
    r"|\[\d+ characters are left out here, from offset=\d+\]"
    r"|\[This item is cut\. It is whole in ref:"
    r"|\nMore: offset=\d+\s*$"
    r"|…\[cut\]|\[cut\]…"
)
_NOTE = re.compile(r"(… (paging|response)|\n(Paging|Response)): [\w-]+=<|\[(The whole reply is k|K)ept as ref:\w{16}")
_NOTE_MEMBER = re.compile(r"(.*?(?:^|\.)(_response|_paging))\.[\w-]+", re.DOTALL)

IS_CUT = "holds text that was cut short for you to read. Take the whole value from a script or from read_reply"
_IS_NOTE = "holds a note that was added to a reply for you, and is no part of the record. Take the note out"


def markers_in(arguments: dict[str, Any], schema: bytes) -> Iterator[tuple[str, str]]:
    """Each place that has one, and what to do. A member that the tool's `schema` names is the API's own."""
    for place, value in leaves(arguments):
        member = _NOTE_MEMBER.fullmatch(place)
        if member and f'"{member[2]}"'.encode() not in schema:
            yield member[1], _IS_NOTE
        elif isinstance(value, str) and _CUT.search(value):
            yield place, IS_CUT
        elif isinstance(value, str) and _NOTE.search(value):
            yield place, _IS_NOTE
