"""Collecting a response's body under a limit that holds after decompression."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import httpx

from apim_tools.base.errors import SendError
from apim_tools.http.deadline import allowance
from apim_tools.http.spool import FOLDER, SPOOL, Spool, with_content

ACCEPT_ENCODING = "gzip, deflate"
UNFINISHED = "apim_tools.unfinished"
"""A response extension, which marks the part of a stream that came before the deadline."""

_MAX_CODINGS = 3
_STEP = 2**16
_ZSTD_INPUT_STEP = 256  # These few bytes can hold 8 MiB.
_EMPTY = httpx.ByteStream(b"")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_LINES = re.compile(r"ndjson|json-?(l|seq|stream)|stream\+json|json\s*;\s*stream", re.IGNORECASE)
_LINE_OF_JSON = re.compile(rb"\{[^\n]*\}\r?\n")


class Body:
    """httpx's own decoders inflate a whole chunk at once, which a small reply can turn into gigabytes."""

    def __init__(self, response: httpx.Response, request: httpx.Request, limit: int) -> None:
        self._response = response
        self._request = request
        self._limit = limit
        self._folder = request.extensions.get(FOLDER)
        self._received = Spool(self._folder)
        declared = b",".join(value for name, value in response.headers.raw if name.lower() == b"content-encoding")
        self._codings = [
            name for name in map(str.strip, declared.decode("latin-1").lower().split(",")) if name in _DECODERS
        ]
        # A transport may have read and decoded the response, and so used up its stream.
        self._is_raw = not response.is_stream_consumed or isinstance(response.stream, httpx.ByteStream)
        self.unread: Any = response.stream if self._is_raw else httpx.ByteStream(response.content)

    def add(self, chunk: bytes) -> None:
        self._check(len(self._received) + len(chunk))
        self._received.add(chunk)

    def finish(self) -> httpx.Response:
        """A response that is read and decoded, and belongs to no connection."""
        content = self._received.whole()
        headers = self._response.headers
        if self._codings:
            for coding in self._codings[::-1][:_MAX_CODINGS] if self._is_raw and content else ():
                content = self._decode(content, coding)
            headers = _without_coding(headers)
        response = httpx.Response(self._response.status_code, headers=headers, stream=_EMPTY, request=self._request)
        if isinstance(content, Spool):
            response.extensions[SPOOL] = content
            content = content[:_STEP]
        return with_content(response, content)

    def unfinished_stream(self) -> httpx.Response | None:
        """The whole events or lines so far. None where there are none, or where a part of the body is of no use."""
        content_type = self._response.headers.get("content-type", "").lower()
        is_events = "event-stream" in content_type
        if not (self._response.is_success and (is_events or "json" in content_type)):
            return None
        content = self._decoded_so_far()
        if not (is_events or _LINES.search(content_type) or _LINE_OF_JSON.match(content)):
            return None
        ends = (b"\n\n", b"\r\n\r\n", b"\r\r") if is_events else (b"\n",)
        content = content[: max((content.rfind(end) + len(end) for end in ends if end in content), default=0)]
        headers = _without_coding(self._response.headers)
        response = httpx.Response(self._response.status_code, headers=headers, stream=_EMPTY, request=self._request)
        response.extensions[UNFINISHED] = True
        return with_content(response, content) if content.strip() else None

    def _decoded_so_far(self) -> bytes:
        content = self._received[:]
        for coding in self._codings[::-1][:_MAX_CODINGS]:
            decoded = bytearray()
            with suppress(Exception):  # Each decoder has its own error for input that ends early.
                for piece in _DECODERS[coding](content):
                    decoded += piece
                    if len(decoded) > self._limit:
                        break
            content = bytes(decoded[: self._limit])
        return content

    def _decode(self, content: bytes | Spool, coding: str) -> bytes | Spool:
        decoded = Spool(self._folder)
        status = self._response.status_code
        try:
            for piece in _DECODERS[coding](content):
                decoded.add(piece)
                self._check(len(decoded))
        except (SendError, TimeoutError):
            raise
        except ImportError as error:
            text = f"the reply is compressed with {coding}, which was not asked for. Reading it needs {error}"
            raise SendError("network", text, status) from None
        except Exception:  # Each decoder has an error class of its own.
            raise SendError("network", f"the reply's compressed body is damaged ({coding})", status) from None
        return decoded.whole()

    def _check(self, size: int) -> None:
        allowance()
        if size > self._limit:
            text = f"the reply is larger than the limit of {self._limit} bytes"
            raise SendError("too_large", text, self._response.status_code)


def _without_coding(headers: httpx.Headers) -> httpx.Headers:
    """The headers of the body once it is decoded."""
    return httpx.Headers([p for p in headers.raw if p[0].lower() not in (b"content-encoding", b"content-length")])


def _inflate(content: bytes | Spool) -> Iterator[bytes]:
    """Small pieces of what gzip (in one member or many), zlib or bare deflate holds."""
    wrapped = content[:2] == b"\x1f\x8b" or int.from_bytes(content[:2]) % 31 == 0
    position = 0
    while position < len(content):
        inflater = zlib.decompressobj(_GZIP_OR_ZLIB if wrapped else -zlib.MAX_WBITS)
        while not inflater.eof:
            step = content[position : position + _STEP // 16]
            piece = inflater.decompress(step, _STEP)
            if not (step or piece or inflater.eof):
                raise zlib.error("cut short")
            position += len(step) - len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail)
            yield piece
        if content[position : position + 2] != b"\x1f\x8b":
            return


def _unzstd(content: bytes | Spool) -> Iterator[bytes]:
    zstd = _installed("compression.zstd", "zstandard", package="zstandard")
    position = 0
    while position < len(content):
        frame = zstd.ZstdDecompressor()
        frame = frame.decompressobj() if zstd.__name__ == "zstandard" else frame
        while not frame.eof:
            if not (step := content[position : position + _ZSTD_INPUT_STEP]):
                raise EOFError
            yield frame.decompress(step)
            position += len(step) - len(frame.unused_data)


def _unbrotli(content: bytes | Spool) -> Iterator[bytes]:
    decoder = _installed("brotli", "brotlicffi", package="brotli>=1.2").Decompressor()
    if not hasattr(decoder, "can_accept_more_data"):  # Older versions can't limit their output.
        raise ImportError('the package "brotli>=1.2"')
    yield decoder.process(content[:], output_buffer_limit=_STEP)
    while piece := b"" if decoder.is_finished() else decoder.process(b"", output_buffer_limit=_STEP):
        yield piece
    if not decoder.is_finished():
        raise EOFError


def _installed(*modules: str, package: str) -> Any:
    for name in modules:
        with suppress(ImportError):
            return import_module(name)
    raise ImportError(f'the package "{package}"')


_DECODERS = {"gzip": _inflate, "x-gzip": _inflate, "deflate": _inflate, "zstd": _unzstd, "br": _unbrotli}
