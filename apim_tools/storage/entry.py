"""One thing that a workspace holds, and the handle that names it."""

import errno
import os
import re
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

import msgspec
from msgspec import Struct

from apim_tools.base.errors import APIMError, ArgumentError

HANDLE = re.compile(r"ref:([a-z0-9]{16})")

_LETTER_OF_BYTE = ((string.ascii_lowercase + string.digits) * 8)[:256].encode()

Kind = Literal["json", "text", "binary"]
Absence = Literal["unknown", "gone"]
"""An entry is gone when it has expired or was evicted. To all but its owner, it is unknown even then."""


class HandleError(ArgumentError, LookupError):
    """A handle names nothing that the workspace holds. The text is written for a model."""


class TooLarge(APIMError, OSError):
    """The content alone is more than the workspace may hold."""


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


_DESCRIPTION: msgspec.json.Decoder[About | tuple[str, About]] = msgspec.json.Decoder(About | tuple[str, About])


@dataclass(frozen=True, repr=False)
class Entry:
    """What a handle holds: `filename`, `media_type` and `size` in bytes, with `read()` and `open()`.

    Example:
        with workspace.get(handle).open() as content, open("report.pdf", "wb") as copy:
            shutil.copyfileobj(content, copy)
    """

    handle: str
    about: About
    _open: Callable[[], BinaryIO] = field(compare=False)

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
            return self._open()
        except FileNotFoundError:
            raise gone(self.handle) from None

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def __repr__(self) -> str:
        return f"<{self.handle}: {self.filename or 'unnamed'}, {self.media_type}, {self.size} bytes>"


@dataclass(frozen=True)
class Reader:
    """Who asks for an entry."""

    owner: str | None
    """The digest of their user, if they have one."""
    reads_any: bool
    """Only the program's own `get` reads every user's entries."""

    def may_read(self, owner: str | None) -> bool:
        return self.reads_any or owner in (None, self.owner)


def write_description(owner: str | None, about: About) -> bytes:
    """An owned entry's is a pair. A release that knows no owners can't read that, and so shows it to nobody."""
    return msgspec.json.encode(about if owner is None else (owner, about))


def read_description(stored: bytes) -> tuple[str | None, About]:
    """The owner and the rest. Raises `ValueError`."""
    description = _DESCRIPTION.decode(stored)
    return (None, description) if isinstance(description, About) else description


def within(max_bytes: int, content: Iterable[bytes]) -> Iterator[bytes]:
    """The same content, which raises `TooLarge` as soon as it is."""
    size = 0
    for chunk in content:
        size += len(chunk)
        if size > max_bytes:
            raise TooLarge(errno.EFBIG, f"it is larger than the workspace's max_bytes, {max_bytes}")
        yield chunk


def new_id() -> str:
    """Each random byte becomes a letter or a digit. The four highest are dropped, so that all are equally likely."""
    name = os.urandom(24).translate(_LETTER_OF_BYTE, b"\xfc\xfd\xfe\xff")[:16].decode()
    return name if len(name) == 16 else new_id()


def gone(handle: str) -> HandleError:
    return HandleError(
        f"{handle} has expired, or was evicted to make room. "
        "Repeat the read that gave it, or ask the user for the file again."
    )
