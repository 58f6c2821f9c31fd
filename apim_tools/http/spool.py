"""A response's body, which moves from memory to a file once it is large."""

import tempfile
import weakref
from collections.abc import Iterator
from io import FileIO
from pathlib import Path

import httpx

FOLDER = "apim_tools.spool_folder"
"""A request extension: the folder in which a large body may wait. Without it, every body stays in memory."""
SPOOL = "apim_tools.spool"
"""A response extension: the whole of a large body, of which `response.content` is then only the head."""

_IN_MEMORY_BYTES = 8 * 2**20
_CHUNK_BYTES = 2**20


class Spool:
    """The file has no name, so a body that is not yet masked can't be found there, or be left by a killed process."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._size = 0
        self._chunks: list[bytes] = []
        self._file: FileIO | None = None

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        if self._file is None:
            return b"".join(self._chunks)[start:stop]
        self._file.seek(start)
        with open(self._file.fileno(), "rb", closefd=False) as buffered:  # One raw read may give less than is asked.
            return buffered.read(stop - start)

    def __iter__(self) -> Iterator[bytes]:
        return (self[start : start + _CHUNK_BYTES] for start in range(0, self._size, _CHUNK_BYTES))

    def add(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._folder is not None and self._size > _IN_MEMORY_BYTES:
            self._write(self._folder)

    def whole(self) -> "bytes | Spool":
        """The bytes themselves, unless they are in a file."""
        return self[:] if self._file is None else self

    def _write(self, folder: Path) -> None:
        waiting = b"".join(self._chunks)
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            rest = memoryview(waiting)
            while rest:
                rest = rest[self._file.write(rest) :]
            self._chunks = []
        except OSError:  # On a full disk, the body goes on in memory.
            self._chunks = [self[: self._size - len(waiting)] if self._file else b"", waiting]
            if self._file:
                self._file.close()
            self._file = self._folder = None


def spool_of(response: httpx.Response) -> Spool | None:
    return response.extensions.get(SPOOL)


def with_content(response: httpx.Response, content: bytes) -> httpx.Response:
    response.stream = httpx.ByteStream(content)
    response._content = content  # noqa: SLF001
    return response
