"""One page of a list, and where the next one is. A `Position` is stored, so its fields are a format."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

Path = tuple[str, ...]
"""The keys that lead to a value in a JSON document."""
Style = Literal["link", "cursor", "offset", "page", "id"]


class Change(Struct, frozen=True, omit_defaults=True):
    """A next link's `pairs` replace the parameters named in `without`; or else one argument gets a value."""

    pairs: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    location: str = ""
    path: Path = ()
    value: Any = None


class Position(Struct, frozen=True, omit_defaults=True):
    """A later page, and what the pages before it have shown."""

    style: Style
    change: Change
    stated: bool = False
    """The server said that this page exists. Otherwise it is a guess."""
    expected: bool = False
    """A total implies that this page exists."""
    improvised: bool = False
    """The server's next link could not be followed as it stands, so a repeat doesn't show that the list has ended."""
    may_count_from_1: bool = False
    """If so, and this page repeats the first or begins with its last record, the page that is wanted is one further."""
    last_record: str | None = None
    """A digest of the record that ended the page before."""
    items_path: Path | None = None
    items_before: int = 0
    pages_before: int = 0

    @property
    def is_scroll(self) -> bool:
        """A scroll's id stays the same while the server moves through the list."""
        return "scroll" in "".join(self.change.path).lower()


@dataclass(frozen=True, kw_only=True, repr=False)
class Page:
    """A successful reply, seen as one page of a list. Its records are masked, but not shaped."""

    items: list[Any] | None
    """The records, without one that repeats the end of the page before. None where the reply holds no list."""
    raw_items: list[Any] | None
    """The records as the server gave them."""
    path: Path | None
    """Where the records are in the reply."""
    next_position: Position | None = None
    """None at the end, and also where the server says that there are more pages, but not how to ask for them."""
    position_holds_secret: bool = False
    """Whether `next_position` holds a value that was masked in the reply, so that it must not be stored."""
