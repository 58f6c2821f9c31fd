"""A response's body: decoded, and with all that is known of how it was changed on its way to the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.message import Message
from email.utils import collapse_rfc2231_value
from typing import Any, Literal, NamedTuple, Protocol


class Content(NamedTuple):
    """A body on its way to the model. For JSON, `data` is the parsed value and `text` its compact form.

    The `data` of text that was served as binary is still its bytes, since that is what a program asked for.
    """

    kind: Literal["empty", "json", "text", "binary"]
    media_type: str
    data: Any = None
    text: str = ""
    rounded: bool = False
    """Whether `text` has digits that the floats in `data` lack."""
    withheld: bool = False
    """Whether `text` is only a notice, in place of a body that could not be shaped."""


class Download(Protocol):
    """A body that is too large for memory. Iterating it gives its chunks, masked."""

    masked: bool
    """Whether the chunks so far held a secret."""

    def __iter__(self) -> Iterator[bytes]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True, kw_only=True, repr=False)
class FullContent:
    """A response's content, masked and shaped but not cut to the length that a model reads."""

    content: Content
    raw: bytes | None
    """The bytes as they arrived. None where masking or shaping changed them."""
    headers: Mapping[str, str]
    masked: bool = False
    shaped: bool = False
    incomplete: bool = False
    """Whether the time ran out while a stream was still open, so that this is only its start."""
    download: Download | None = None
    """The whole of a very large file. `content` then holds only its start."""
    max_chars: int = 20_000
    """The length to which the model's text was fitted."""

    @property
    def altered(self) -> bool:
        return self.masked or self.shaped

    @property
    def filename(self) -> str | None:
        """The name that the server suggests, without any folder."""
        message = Message()
        message["Content-Disposition"] = self.headers.get("content-disposition", "")
        # Of `filename` and `filename*`, the second is the exact one, and is parsed as a tuple.
        given = [value for name, value in message.get_params([], "Content-Disposition") if name == "filename"]
        name = collapse_rfc2231_value(max(given, key=lambda value: isinstance(value, tuple), default=""))
        name = "".join(filter(str.isprintable, name)).replace("\\", "/").rpartition("/")[2]
        return name[-255:] if name.strip(". ") else None
