"""One thing that a workspace holds, and the handle that names it."""

import os
import re
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

from msgspec import Struct

from apim_tools.base.errors import ArgumentError

HANDLE = re.compile(r"ref:([a-z0-9]{16})")

_LETTER_OF_BYTE = ((string.ascii_lowercase + string.digits) * 8)[:256].encode()

Kind = Literal["json", "text", "binary"]


class HandleError(ArgumentError, LookupError):
    """A handle names nothing that the workspace holds. The text is written for a model."""


class Source(Struct, frozen=True):
    """The call that a page came from, and where its next page is. It holds no credential and no fixed value."""

    tool: str
    operation: list[str]
    """The service, the method and the path, since a tool's name may mean another operation in another toolkit."""
    arguments: dict[str, Any]
    bookmark: dict[str, Any]


class About(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is stored beside an entry's bytes."""

    kind: Kind = "binary"
    media_type: str = "application/octet-stream"
    filename: str | None = None
    size: int = 0
    charset: str | None = None
    changed: bool = False
    """Whether masking or shaping made the bytes differ from those that arrived."""
    rewritten: bool = False
    """Whether the bytes are text or JSON that this library wrote, in UTF-8, whatever the media type says."""
    room: int | None = None
    """For a reply, its route's `max_reply_chars`."""
    items: tuple[str, ...] | None = None
    """For a page, the keys that lead to its list."""
    more: bool = False
    source: Source | None = None
    failure: str | None = None
    """Why the page after these items could not be read."""


@dataclass(frozen=True, repr=False)
class Entry:
    """What a handle holds: `filename`, `media_type` and `size` in bytes, with `read()` and `open()`.

    Example:
        with workspace.get(handle).open() as content, open("report.pdf", "wb") as copy:
            shutil.copyfileobj(content, copy)
    """

    handle: str
    about: About
    _path: Path

    @property
    def filename(self) -> str | None:
        return self.about.filename

    @property
    def media_type(self) -> str:
        return self.about.media_type

    @property
    def size(self) -> int:
        return self.about.size

    def open(self) -> BinaryIO:
        """The content as a binary file, for the caller to close."""
        try:
            return self._path.open("rb")
        except FileNotFoundError:
            raise gone(self.handle) from None

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def __repr__(self) -> str:
        return f"<{self.handle}: {self.filename or 'unnamed'}, {self.media_type}, {self.size} bytes>"


def new_id() -> str:
    """Each random byte becomes a letter or a digit. The four highest are dropped, so that all are equally likely."""
    name = os.urandom(24).translate(_LETTER_OF_BYTE, b"\xfc\xfd\xfe\xff")[:16].decode()
    return name if len(name) == 16 else new_id()


def gone(handle: str) -> HandleError:
    return HandleError(
        f"{handle} has expired, or was evicted to make room. "
        "Repeat the read that gave it, or ask the user for the file again."
    )
