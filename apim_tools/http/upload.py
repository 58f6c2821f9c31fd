"""A request body that is read from files as it is sent, as often as a retry or a redirect needs it."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import BinaryIO, Protocol

import httpx

from apim_tools.base.sync_async import ASYNC

_CHUNK_BYTES = 2**18


class StoredFile(Protocol):
    @property
    def handle(self) -> str:
        """Names this content for good."""

    @property
    def size(self) -> int: ...

    def open(self) -> BinaryIO: ...


class Upload(httpx.ByteStream):
    """httpx takes a `ByteStream` as one that can be read again, and so never replaces it."""

    def __init__(self, parts: Iterable[bytes | StoredFile]) -> None:
        self.parts = list(parts)

    def __len__(self) -> int:
        return sum(len(part) if isinstance(part, bytes) else part.size for part in self.parts)

    def __iter__(self) -> Iterator[bytes]:
        for part in self.parts:
            if isinstance(part, bytes):
                yield part
            else:
                with part.open() as file:
                    yield from chunks_of(file)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """A stored file may be in a database, so it is opened and read off the event loop."""
        for part in self.parts:
            if isinstance(part, bytes):
                yield part
                continue
            with await ASYNC.run_blocking(part.open) as file:
                while chunk := await ASYNC.run_blocking(file.read, _CHUNK_BYTES):
                    yield chunk


class _UploadRequest(httpx.Request):
    @property
    def content(self) -> bytes:
        """Only a credential that signs the body, or a mock, asks for it whole."""
        return self.read()


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_CHUNK_BYTES), b"")


def joined(pieces: Iterable[bytes | Upload]) -> bytes | Upload:
    parts = [part for piece in pieces for part in (piece.parts if isinstance(piece, Upload) else [piece])]
    in_memory = [part for part in parts if isinstance(part, bytes)]
    return b"".join(in_memory) if len(in_memory) == len(parts) else Upload(parts)


def new_request(
    method: str, url: httpx.URL | str, headers: list[tuple[bytes, bytes]], content: bytes | Upload | None
) -> httpx.Request:
    if not isinstance(content, Upload):
        return httpx.Request(method, url, headers=headers, content=content)
    empty = httpx.Request(method, url, headers=headers)
    empty.headers["Content-Length"] = str(len(content))
    return _UploadRequest(method, empty.url, headers=empty.headers, stream=content)


def body_of(request: httpx.Request) -> bytes | Upload:
    return request.stream if isinstance(request.stream, Upload) else request.content


def outline_of_body(request: httpx.Request) -> bytes:
    """The body with each stored file's handle in its place: enough to tell two bodies apart."""
    body = body_of(request)
    if isinstance(body, bytes):
        return body
    return b"".join(part if isinstance(part, bytes) else part.handle.encode() for part in body.parts)
