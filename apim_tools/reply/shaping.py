"""The shape step: a route's `shape` picks what the model reads. Its job may be to hide fields, so it fails closed."""

import logging
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from apim_tools.model.content import Content
from apim_tools.reply.decoding import compact, parse, written_data

_log = logging.getLogger("apim_tools.routing")

_JSON_START = re.compile(r"""[\s\x1e]*+(\[\s*+)*+(\{\s*+(["'}]|\w+\s*:)|(?<=[\[\s])"[^"]*+"\s*+[,\]])""")
_JSON_MEMBER = re.compile(r'\{\s*+"[^"]*+"\s*+:')
_NUMBERS_FIRST = re.compile(r"\s*+\[\s*+(-?[\d.]++|null|true|false)\s*+,")
_JSON_EVENT = re.compile(r'^data: ?\[?\{\s*+"', re.MULTILINE)
_HEAD_CHARS = 2**16
_UNPARSED = "can't be applied to JSON that doesn't parse"


class Shape(NamedTuple):
    function: Callable[[Any], Any]
    route: object
    """Names the route in the log."""


def shaped_content(content: Content, shape: Shape, status: str) -> Content:
    if content.kind == "empty":
        return content
    if content.kind != "json" and "json" in content.media_type:
        return _withheld(content, shape, status, _UNPARSED)
    if content.kind == "binary":  # So is JSON with a control character or in an odd charset, which a script could read.
        head = content.data[:_HEAD_CHARS].replace(b"\0", b"").decode("latin-1")
        return _withheld(content, shape, status, _UNPARSED) if _JSON_START.match(head) else content
    is_json = content.kind == "json" or _looks_like_json(content.text)
    try:
        # The shape gets a copy, so that `reply.data` stays whole whatever it does.
        shaped = shape.function(_own_copy(content))
        if not isinstance(shaped, str):
            return content._replace(kind="json", text=(text := compact(shaped)), data=parse(text))
    except Exception as error:
        return _withheld(content, shape, status, f"raised {type(error).__name__} on it") if is_json else content
    if is_json and content.kind == "text" and shaped == content.text:  # The shape passed on what it didn't expect.
        return _withheld(content, shape, status, _UNPARSED)
    return content._replace(kind="text", text=shaped, data=shaped)


def _looks_like_json(text: str) -> bool:
    """True for JSON Lines, JSON events, damaged JSON and JSON after a notice; false for a log's "[INFO] ready"."""
    head = text[:_HEAD_CHARS]
    end = text[-_HEAD_CHARS:].rstrip()
    while end.endswith("-->"):  # Caches sign a page with a comment.
        end = end.rpartition("<!--")[0].rstrip()
    is_cut = _JSON_START.match(end.rpartition("\n")[2])
    may_end_as_json = is_cut or end.rstrip(" \t\r\n);").endswith(("}", "]")) or _NUMBERS_FIRST.match(head)
    return bool(_JSON_START.match(head) or _JSON_EVENT.search(head) or (may_end_as_json and _JSON_MEMBER.search(head)))


def _withheld(content: Content, shape: Shape, status: str, why: str) -> Content:
    _log.warning("the shape of %r %s, so the model is not shown the body", shape.route, why)
    text = f"{status}, but the body is not shown: the route's shape {why}."
    return content._replace(kind="text", text=text, data=text, withheld=True)


def _own_copy(content: Content) -> Any:
    """A shape may change what it is given."""
    if content.kind != "json":
        return content.text
    return written_data(content) if content.rounded else parse(content.text)
