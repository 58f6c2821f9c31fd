"""Reads a file by what it holds, whatever its name and however it was saved."""

import codecs
import io
import json
import re
import zlib
from collections.abc import Mapping
from typing import Any

from msgspec.json import Decoder

from apim_tools.base.errors import SourceError
from apim_tools.base.limits import MAX_DESCRIPTION_BYTES
from apim_tools.openapi.syntax.failure import PastLimit, Unreadable
from apim_tools.openapi.syntax.formats import format_of_text
from apim_tools.openapi.syntax.json_text import members, read_json, whole
from apim_tools.openapi.syntax.viewers import clues_in_page, is_page
from apim_tools.openapi.syntax.yaml_text import read_yaml

_JSON = re.compile(rb'(?:\s++|//[^\n]*+|#[^\n]*+|/\*.*?\*/|---[ \t]*[\r\n])*+(?:\{\s*+(?:["}/]|\Z)|\[)', re.S)
_FENCE = re.compile(rb"\s*+```\w*")
_GZIP = b"\x1f\x8b"
_VERSION = re.compile(rb"""version["']?[ \t]*+:[ \t]*+([0-9]{1,20}(?:\.[0-9]{0,20})?)[ \t]*+[,}#\r\n]""")
_CHUNK = 2**16  # Decoded at once, a large text with one emoji would take four times its size in memory.


def parse(
    content: bytes | str | Mapping[str, Any], location: str, warnings: list[str], shape: Decoder[Any] | None = None
) -> Any:
    """The file's data, in which JSON is opened only as far as `shape` says.

    Raises `SourceError` with the file, line and cause.
    """
    if isinstance(content, Mapping):
        return dict(content)
    found: list[str] = []
    try:
        data = _unfenced(_as_utf8(unpacked(content, location)))
        data = _held_by_page(data) if is_page(data) else data
        root = _read(data, found, shape)
        if isinstance(root, dict) and "info" in root:
            _respell_version(root, data)
    except Unreadable as failure:
        raise SourceError(f"Cannot read {location}: {failure}.") from None
    warnings += (f"{location}, {warning}." for warning in found)
    return root


def unpacked(content: bytes | str, location: str) -> bytes:
    """The file's bytes, without any gzip compression."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        return _gunzipped(data) if data.startswith(_GZIP) else data
    except Unreadable as failure:
        raise SourceError(f"Cannot read {location}: {failure}.") from None


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_compressed(data: bytes) -> bool:
    return is_zip(data) or data.startswith(_GZIP)


def _unfenced(data: bytes) -> bytes:
    """A description that was copied from a page or a chat may still have its Markdown fence."""
    fence = _FENCE.match(data)
    return data[fence.end() :].rstrip().removesuffix(b"```") if fence else data


def _held_by_page(data: bytes) -> bytes:
    """A page that Redoc has built, for one, holds its description."""
    clues = clues_in_page(data)
    if clues.inline:
        return clues.inline
    if clues.addresses:
        listed = ", ".join(repr(address.partition("?")[0][:200]) for address in clues.addresses[:10])
        raise Unreadable(f"it is a documentation page, which takes its description from {listed}. Give that instead")
    raise Unreadable(
        "it is an HTML or XML page, perhaps a login page or a documentation viewer, not an OpenAPI description. "
        "Give the address of the JSON or YAML itself, with OpenAPI(url, auth=...) if it needs credentials"
    )


def _read(data: bytes, warnings: list[str], shape: Decoder[Any] | None) -> Any:
    if not _JSON.match(data):
        return read_yaml(data, warnings)
    return read_json(data, shape)


def _respell_version(root: dict[str, Any], data: bytes) -> None:
    """An unquoted `version: 1.10` is read as the number 1.1, but names version 1.10."""
    info = members(root["info"])
    version = whole(info.get("version"))
    if type(version) in (int, float):
        spellings = (found[1].decode() for found in _VERSION.finditer(data, max(0, data.find(b"info"))))
        root["info"] = {**info, "version": next((text for text in spellings if float(text) == version), version)}


def _as_utf8(data: bytes) -> bytes:
    if is_zip(data):
        raise Unreadable("it is a zip, which is read only as a whole description. Unpack it")
    other_format = format_of_text(data)
    if other_format:
        raise Unreadable(f"it is {other_format}")
    return _transcoded(data).removesuffix(b"\x1a")  # Old Windows tools end a file with 0x1A.


def _gunzipped(data: bytes) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        unzipped = stream.decompress(data, MAX_DESCRIPTION_BYTES + 1)
    except zlib.error as error:
        raise Unreadable(f"its gzip data is damaged ({error})") from None
    if len(unzipped) > MAX_DESCRIPTION_BYTES:
        raise PastLimit(f"it unpacks past the size limit of {MAX_DESCRIPTION_BYTES >> 20} MiB")
    if not stream.eof:
        raise Unreadable("its gzip data is cut short")
    return unzipped


def _transcoded(data: bytes) -> bytes:
    """YAML allows the same encodings as JSON: UTF-8, UTF-16 and UTF-32, with or without a byte order mark."""
    encoding = json.detect_encoding(data)
    chunks = (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
    utf8 = io.BytesIO()
    try:
        utf8.writelines(text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeDecodeError as error:
        before = utf8.getvalue().decode() + error.object[: error.start].decode(error.encoding, "replace")
        line = before.count("\n") + 1
        cause = f"byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()}"
        raise Unreadable(f"{cause}, and its encoding can only be guessed. Save the file as UTF-8", line) from None
    return data if encoding == "utf-8" else utf8.getvalue()
