"""Works out where the next page is: from what the server says, from its totals, or else by a guess."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from apim_tools.model.page import Path, Position
from apim_tools.reply.paging import names
from apim_tools.reply.paging.cursors import given_cursor, id_cursor, markers
from apim_tools.reply.paging.evidence import size_of
from apim_tools.reply.paging.items import is_keyed_list
from apim_tools.reply.paging.position import PageRequest, change_to, changes_to, filters_in, linked_page
from apim_tools.reply.paging.repeats import digest
from apim_tools.reply.paging.scheme import Scheme, Slot, whole_number
from apim_tools.reply.paging.signals import Signals

_PAGE_ECHO = re.compile("(pagination)?(current)?page(number|num|no|index)?|number")
_LINES = re.compile(r"\n.|><")
_A_TIME = 10**9  # No list is this long, so an "offset" past it is a time.


class Next(NamedTuple):
    position: Position | None = None
    holds_secret: bool = False
    dead_end: str | None = None
    """Why there may be more records although there is no position."""


END = Next()


@dataclass(kw_only=True, repr=False)
class NextFinder:
    """`path`, `raw_items` and `items` are as in a `Page`. `credentials` name the query parameters that carry one."""

    scheme: Scheme
    asked: PageRequest
    signals: Signals
    data: Any
    path: Path | None
    raw_items: list[Any] | None
    items: list[Any] | None
    credentials: Collection[str]

    @property
    def position(self) -> Position | None:
        return self.asked.position

    def find(self) -> Next:
        if self.signals.more is False:
            return END
        position = (self._by_link() or self._by_cursor()) if self.signals.members else None
        if position is None and self.scheme.slots and self.raw_items is not None and not self._has_ended():
            position = self._by_offset() or self._by_page() or self._by_id()
        if position is None or not self.scheme.is_read:
            return Next(dead_end=self._dead_end())
        return Next(self._carrying_on(position))

    def _carrying_on(self, position: Position) -> Position:
        return replace(
            position,
            stated=position.stated or bool(self.signals.more),
            expected=bool(self._total_says_more()),
            improvised=position.improvised or (position.style not in ("link", "cursor") and self.signals.has_next),
            items_path=self.path,
            items_before=self._items_so_far,
            pages_before=self._pages_so_far,
            first_total=self.position.first_total if self.position else self.signals.total(len(self.raw_items or ())),
            drops_filters=self.position is not None and self.position.drops_filters,
        )

    # What the server says.

    def _by_link(self) -> Position | None:
        for link in self.signals.links:
            if position := linked_page(link, self.asked.first_url, self.scheme, self.credentials):
                return position
        return None

    def _by_cursor(self) -> Position | None:
        if self._goes_backwards or (self.position and self.position.style in ("offset", "page", "id")):
            return None
        cursor = given_cursor(self.signals.members, self.scheme, self.asked.values)
        if cursor is None or not (self.raw_items or cursor.promises_more):
            return None
        is_last_item = "-1" in self.scheme.declared.get("cursor", "").replace(" ", "")
        parts = markers(self.signals.members, self.scheme)
        change = changes_to(parts) if len(parts) > 1 else change_to(cursor.slot, cursor.value)
        may_be_a_path = str(cursor.value).startswith("/")
        stated = cursor.promises_more and not is_last_item
        is_opaque = cursor.slot.role not in ("page", "offset")
        filters = filters_in(self.asked.first_url, self.scheme, cursor.slot.path) if is_opaque else ()
        in_body = self.asked.body_filters if is_opaque and change.location == "json" else ()
        return Position("cursor", change, stated, improvised=may_be_a_path, filters=filters, body_filters=in_body)

    @property
    def _goes_backwards(self) -> bool:
        roles = {slot.role for slot in self.asked.values}
        return "before" in roles and "after" not in roles and "after" in self.scheme.by_role

    def _dead_end(self) -> str | None:
        """Why a list with no next page to ask for may not have ended."""
        has_unused_cursor = self.position is None and not self.scheme.slots and self.signals.raised(names.CONTINUATION)
        if self.signals.more or self.signals.has_next or has_unused_cursor:
            how = "it can't be asked for" if self.scheme.is_read else "a write is sent only once"
            return f"the server says that there is more, but {how}"
        if self._is_an_open_range:
            return "the server gave a part of the list (HTTP 206), and no way is known to ask for the rest"
        if self.signals.has_no_next or not (self.scheme.is_paged or self.signals.echo("size")):
            return None
        if self.position and self.position.style in ("link", "cursor"):
            return None
        if self.raw_items is None:
            is_counted = self.scheme.by_role.keys() & {"page", "offset"} and not self.scheme.promises_next
            is_unread = is_keyed_list(self.data) or (isinstance(self.data, str) and _LINES.search(self.data))
            return (
                "the records of this reply can't be counted, so it can't be paged" if is_counted and is_unread else None
            )
        if self._has_ended():
            return None
        if self.scheme.pages_in_path:
            return "the page is named in the path, so each one takes a call of its own"
        is_full = len(self.raw_items) == size_of(self.scheme, self.asked, self.signals)
        if is_full and "cursor" not in self.scheme.by_role and self.signals.total(len(self.raw_items)) is None:
            return "the page is full, and no argument is known to ask for the next one"
        return None

    @property
    def _is_an_open_range(self) -> bool:
        """Whether the server calls these records a part, and neither a total nor a cursor shows where the list ends."""
        if not (self.signals.is_a_range and self.raw_items) or self.signals.has_no_next:
            return False
        was_led_here = self.position is not None and self.position.style in ("link", "cursor")
        return not was_led_here and self.signals.total(len(self.raw_items)) is None

    def _has_ended(self) -> bool:
        if self.signals.more:
            return False
        if not self.items or self.scheme.declared.keys() & {"link", "cursor"}:
            return True
        if self.position and self.position.style in ("link", "cursor"):
            return True
        if (by_total := self._total_says_more()) is not None:
            return not by_total or (self.signals.has_no_next and self._began_midway)
        cursors = (slot for slot in self.asked.values if slot.role == "cursor" and slot.name != "token")
        if self.position is None and any(not slot.mentions_id for slot in cursors):
            return True
        return self.signals.has_no_next or (self.scheme.promises_next and not self._is_counted())

    @property
    def _began_midway(self) -> bool:
        return self.position is None and any(slot.role != "size" for slot in self.asked.values)

    def _is_counted(self) -> bool:
        """Whether this list goes by numbers. A server that was asked for just so many may give no next link."""
        size = self.asked.size
        offset = self.scheme.by_role.get("offset")
        is_full = size is not None and len(self.raw_items or ()) >= size
        return self.position is not None or is_full or (offset is not None and _echo(offset, self.signals) is not None)

    # What the totals say.

    @property
    def _items_so_far(self) -> int:
        return (self.position.items_before if self.position else 0) + len(self.items or ())

    @property
    def _pages_so_far(self) -> int:
        return (self.position.pages_before if self.position else 0) + 1

    def _total_says_more(self) -> bool | None:
        """None where there is no total, or where the caller began midway and it can't be told how far."""
        if not (self.raw_items and self.signals.members):
            return None
        page = self.scheme.by_role.get("page")
        offset = self.scheme.by_role.get("offset")
        number = self._current(page) if page else None
        if pages := next(filter(None, self.signals.numbers(names.PAGE_COUNT)), None):
            if max(self._pages_so_far, number or 0) >= pages:
                return False
            return True if (number or 0) <= self._pages_so_far else None
        if number is not None and (last := self.signals.numbers(names.LAST_PAGE)):
            return number < last[0]
        if (total := self.signals.total(len(self.raw_items))) is None or total < self._items_so_far:
            return None
        if self.position and self.position.first_total not in (None, total):
            return None
        may_fall_short = self.signals.total_is_rough or (total == len(self.raw_items) and self.position is None)
        passed = self._items_so_far
        start = (self._current(offset) if offset else None) or 0
        if offset and start > passed - len(self.raw_items) + 1:  # The caller began midway.
            base = 0 if offset.name.endswith(("offset", "skip")) or 0 in (offset.default, offset.minimum) else 1
            passed = max(passed, start - max(base, offset.default == 1, offset.minimum == 1) + len(self.raw_items))
        if passed >= total:
            # Some servers' total counts only the page, and then equals any full one.
            return None if may_fall_short and self._may_be_full() else False
        return True if (number or 0) <= self._pages_so_far else None

    def _may_be_full(self) -> bool:
        length = len(self.raw_items or ())
        size = size_of(self.scheme, self.asked, self.signals)
        is_round = length % 10 == 0 or length in (15, 25)
        return length == size or (is_round and self.signals.echo("size") is None)

    # Guesses.

    def _current(self, slot: Slot) -> int | None:
        """This page's number or offset, if the request, the reply or the description tells it."""
        for number in (whole_number(self.asked.values.get(slot)), _echo(slot, self.signals), slot.default):
            if number is not None:
                return number
        return slot.minimum or None

    def _by_offset(self) -> Position | None:
        slot = self.scheme.by_role.get("offset")
        if slot is None or not self.raw_items or self._counts_by_page(slot):
            return None
        start = self._current(slot) or 0
        if start > _A_TIME:
            return None
        # A server that counts from 1 takes 0 for 1, so its second page begins with the item that ended the first.
        is_in_doubt = start == 0 and self.raw_items[-1] not in self.raw_items[:-1]
        change = change_to(slot, _typed(slot, start + len(self.raw_items)))
        return Position("offset", change, may_count_from_1=is_in_doubt, last_record=digest(self.raw_items[-1]))

    def _counts_by_page(self, offset: Slot) -> bool:
        """Where an operation takes both, the request or the reply shows which one is in use."""
        page = self.scheme.by_role.get("page")
        if page is None or offset in self.asked.values:
            return False
        tells_of_pages = self.signals.echo("page") is not None or bool(self.signals.numbers(names.PAGE_COUNT))
        return page in self.asked.values or (tells_of_pages and self.signals.echo("offset") is None)

    def _by_page(self) -> Position | None:
        if (slot := self.scheme.by_role.get("page")) is None:
            return None
        number = self._current(slot) or 0
        return Position("page", change_to(slot, _typed(slot, number + 1)), may_count_from_1=number == 0)

    def _by_id(self) -> Position | None:
        if not self.items:
            return None
        used = next((s for s in self.scheme.slots if self.position and self.position.change.path == s.path), None)
        cursor = id_cursor(self.items, self.scheme, self.asked.values, self.signals.more, used)
        if cursor is None or (cursor.slot.is_number and whole_number(cursor.value) is None):
            return None
        return Position("id", change_to(cursor.slot, cursor.value), last_record=digest(self.items[-1]))


def _echo(slot: Slot, signals: Signals) -> int | None:
    name = _PAGE_ECHO if slot.role == "page" else re.compile(re.escape(slot.name))
    for member in signals.members:
        is_own = name.fullmatch(member.name) and not member.is_next
        if is_own and not any(map(names.BACKWARD.fullmatch, member.path[:-1])) and whole_number(member.value) in (0, 1):
            return whole_number(member.value)
    return None


def _typed(slot: Slot, number: int) -> int | str:
    return str(number) if slot.types == ("string",) else number
