"""The decode step: a response's bytes become JSON, text or binary data."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from apim_tools.model.content import Content
from apim_tools.openapi import media

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # What `json.detect_encoding` says for a byte order mark.
CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE)
_NO_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"}
_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|yaml|javascript|urlencoded|graphql|csv")
_BINARY = re.compile(r"^(image|audio|video|font)/|pdf|zip|octet-stream|protobuf")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_OPENS_JSON = re.compile(r"\s*+[\[{]")
_GUARD = re.compile(r"(\)\]\}',?|while\(1\);|for ?\(;;\);)")  # It keeps a browser from running JSON as a script.
_ESCAPED_SURROGATE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_XML_ENCODING = re.compile(rb"""<\?xml[^>]{1,100}?encoding\s*=\s*["']([\w.:-]{1,40})""")
_HEAD = 4096


class _Number(float):
    """A float that is written with the digits that it was read with."""

    def __init__(self, digits: str) -> None:
        self.digits = digits

    def __repr__(self) -> str:
        return self.digits


_encoder = msgspec.json.Encoder(
    enc_hook=lambda value: msgspec.Raw(value.digits) if type(value) is _Number else str(value)
)
_as_written = msgspec.json.Decoder(float_hook=msgspec.Raw)
_exactly = msgspec.json.Decoder(float_hook=_Number)


def decode(body: bytes, content_type: str) -> Content:
    media_type = media.essence(content_type)
    if not body or body.isspace():
        return Content("empty", media_type)
    textual = _TEXTUAL.search(media_type) is not None
    text = _decoded(body, content_type, textual=textual)
    if text is not None and ("json" in media_type or _OPENS_JSON.match(text)):
        with suppress(ValueError, RecursionError):
            return Content("json", media_type, *_data_and_text(_unguarded(text)))
    if text is None or _CONTROL.search(text, 0, _HEAD):
        return Content("binary", media_type, body)
    if textual or not _BINARY.search(media_type):
        return Content("text", media_type, text, text)
    if "octet-stream" in media_type and "\0" not in text and not text.startswith("%PDF"):
        return Content("text", media_type, body, text)
    return Content("binary", media_type, body)


def compact(value: Any) -> str:
    return _encoder.encode(value).decode()


def parse(text: str) -> Any:
    """A fresh value of a `Content`'s JSON text. Only the slower `json` module reads `NaN` and `Infinity`."""
    return json.loads(text) if _may_hold_constants(text) else msgspec.json.decode(text)


def written_data(content: Content) -> Any:
    """The content's data, with numbers that keep their digits when `compact` writes them."""
    with suppress(msgspec.DecodeError):
        if content.rounded:
            return _exactly.decode(content.text)
    return content.data


def _unguarded(text: str) -> str:
    guard = _GUARD.match(text)
    return text[guard.end() :] if guard else text


def _may_hold_constants(text: str) -> bool:
    return "NaN" in text or "Infinity" in text


def _data_and_text(text: str) -> tuple[Any, str, bool]:
    """The value, its compact text with each number as it was written, and whether the value's numbers differ."""
    with suppress(msgspec.DecodeError):
        data = msgspec.json.decode(text)
        rewritten = compact(data)
        # A second parse nearly doubles the time for a large reply, and most are written as we would write them.
        is_as_written = rewritten == msgspec.json.format(text, indent=-1)
        exact = rewritten if is_as_written else compact(_as_written.decode(text))
        return data, exact, exact != rewritten
    # Half a surrogate pair, left where a server cut a string short, is valid JSON but can't be encoded again.
    text = _ESCAPED_SURROGATE.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    data = parse(text)
    if _may_hold_constants(text):  # msgspec would write `null` for them.
        return data, compact(json.loads(text, parse_constant=msgspec.Raw, parse_float=msgspec.Raw)), False
    return data, compact(_as_written.decode(text)), True


def _decoded(body: bytes, content_type: str, *, textual: bool) -> str | None:
    """Servers often declare the wrong charset, so one is used only if it decodes the whole body.

    Nothing is guessed from the letters: detectors misread short replies, such as "£5" in Windows-1252.
    """
    for charset in [*_declared_charsets(body, content_type, textual=textual), "utf-8"]:
        with suppress(LookupError, ValueError):
            if codecs.lookup(charset).name not in _NO_CHARSETS:
                return body.decode(charset)
    if not textual:
        return None
    damaged = body.decode(errors="replace")
    mostly_utf8 = len(damaged) + damaged.count("\ufffd") < len(body)
    return damaged if mostly_utf8 else body.decode("cp1252", "replace")


def _declared_charsets(body: bytes, content_type: str, *, textual: bool) -> Iterator[str]:
    """What the byte order mark, the header and an XML declaration say, in that order."""
    detected = json.detect_encoding(body)
    if detected in _MARKED:
        yield detected
    header = CHARSET.search(content_type)
    if header:
        yield header[1]
    prolog = _XML_ENCODING.match(body)
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    if textual and prolog and not prolog[1].lower().startswith((b"utf", b"ucs")):
        yield prolog[1].decode()
