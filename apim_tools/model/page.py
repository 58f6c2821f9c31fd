"""One page of a list, and where the next one is. A `Position` and `Evidence` are stored, so each is a format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from apim_tools.model.content import Content

Path = tuple[str, ...]
"""The keys that lead to a value in a JSON document. An index in an array is written as text."""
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
    first_total: int | None = None
    """The total that the first page gave. One that has moved since can't show where the list ends."""
    filters: tuple[str, ...] = ()
    """The caller's own query parameters that the server did not repeat beside its cursor. None is fixed."""
    body_filters: tuple[str, ...] = ()
    """Likewise, the members of the caller's JSON body."""
    drops_filters: bool = False
    """The server refused those beside its cursor, which therefore stands for them."""

    @property
    def is_scroll(self) -> bool:
        """A scroll's id stays the same while the server moves through the list."""
        return "scroll" in "".join(self.change.path).lower()


class Evidence(Struct, frozen=True, omit_defaults=True):
    """What one page shows of whether its list is whole."""

    length: int = 0
    """How many records the server gave."""
    repeats: int = 0
    """How many of them had come before."""
    offset: int | None = None
    """The offset that was asked for, if any."""
    number: int | None = None
    """The page number that was asked for, if any."""
    began_midway: bool = False
    size: int | None = None
    """The page size that the reply, the request or the description names."""
    size_is_confirmed: bool = False
    """Whether it is the reply that names it. A server may silently cap the size that was asked for."""
    total: int | None = None
    total_pages: int | None = None
    says_more: bool = False
    """Whether the server says that there is more, by a flag such as `has_more` or `truncated`."""
    doubt: str | None = None
    """Why the list may lack records, however it ends."""
    dead_end: str | None = None
    """Why there may be records after this page that can't be asked for."""
    digests: tuple[str, ...] = ()
    """Those of the page, its records and their ids, by which a repeat is noticed."""

    @property
    def is_numbered(self) -> bool:
        """Whether it was asked for by an offset or a number, so that a change to the list shifts its records."""
        return self.offset is not None or self.number is not None


@dataclass(frozen=True, kw_only=True, repr=False)
class Page:
    """A successful reply, seen as one page of a list. Its records are masked, but not shaped."""

    items: list[Any] | None
    """The records, without those that an earlier page had. None where the reply holds no list."""
    raw_items: list[Any] | None
    """The records as the server gave them."""
    path: Path | None
    """Where the records are in the reply."""
    next_position: Position | None = None
    """None at the end, and also where the server says that there are more pages, but not how to ask for them."""
    position_holds_secret: bool = False
    """Whether `next_position` holds a value that was masked in the reply, so that it must not be stored."""
    evidence: tuple[Evidence, ...] = ()
    """That of each page so far, with this page's last."""
    repeats: frozenset[int] = frozenset()
    """The indices of the `raw_items` that are not among the `items`."""
    shape_without: Callable[[frozenset[int]], Content] | None = None
    """Where the route has a shape, gives what it makes of this page without the records at some indices."""
