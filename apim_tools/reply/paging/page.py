"""One reply seen as a page: its records, and where the next page is."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from apim_tools.http.headers import HeaderValues
from apim_tools.http.secrets import Secrets
from apim_tools.http.urls import pair_name
from apim_tools.model.page import Page, Path, Position
from apim_tools.reply.paging import names
from apim_tools.reply.paging.cursors import given_cursor, id_cursor, markers
from apim_tools.reply.paging.items import at, is_bare_envelope, items_path
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.paging.position import PageRequest, change_to, changes_to, linked_page
from apim_tools.reply.paging.repeats import digest, overlaps
from apim_tools.reply.paging.scheme import Scheme, Slot, whole_number
from apim_tools.reply.paging.signals import Signals, select, total_in

_PAGE_ECHO = re.compile("(pagination)?(current)?page(number|num|no|index)?|number")
_A_TIME = 10**9  # No list is this long, so an "offset" past it is a time.


class Next(NamedTuple):
    """`position` is None where the server says that there are more pages, but not how to ask for them."""

    has_more: bool
    position: Position | None = None
    holds_secret: bool = False


_END = Next(has_more=False)


class PageReader:
    """`data` and `headers` are masked. `credentials` are the names of the query parameters that carry one."""

    def __init__(
        self, scheme: Scheme, asked: PageRequest, headers: HeaderValues, data: Any, credentials: Collection[str]
    ) -> None:
        self.scheme = scheme
        self.position = asked.position
        self._asked = asked
        self._headers = headers
        self._data = data
        self._credentials = credentials

    def page(self) -> Page:
        return Page(
            items=self.items,
            raw_items=self.raw_items,
            path=self.path,
            next_position=self.next.position,
            position_holds_secret=self.next.holds_secret,
        )

    @cached_property
    def path(self) -> Path | None:
        """Where the records are. Later pages have them where the first did."""
        if self.position and self.position.items_path is not None:
            return self.position.items_path
        declared = self.scheme.declared.get("items")
        if declared and (path := select(declared, self._data)[0]) is not None:
            return path
        is_paged = self.scheme.is_paged or "next" in self._headers.get("link", "")
        return items_path(self._data, self.scheme.noun, is_paged=is_paged)

    @cached_property
    def raw_items(self) -> list[Any] | None:
        """The records as the server gave them."""
        if self.path is not None and isinstance(found := at(self._data, self.path), list):
            return found
        expects_list = self.path is not None or (bool(self.scheme.slots) and isinstance(self._data, dict))
        return [] if expects_list and is_bare_envelope(self._data) else None

    @cached_property
    def items(self) -> list[Any] | None:
        """The records, less one that ended the page before: some servers start at the id that they are given."""
        if self.raw_items and self.position and self.position.style == "id" and overlaps(self.raw_items, self.position):
            return self.raw_items[1:]
        return self.raw_items

    @cached_property
    def next(self) -> Next:
        return self._find_next(self._headers, self._data)

    def read_unmasked(self, headers: HeaderValues, data: Any, secrets: Secrets) -> None:
        """Finds the next page at once, so that neither a masked cursor is sent nor an unmasked reply kept."""
        self.next = found = self._find_next(headers, data)
        if found.position is not None:
            change = found.position.change
            pairs = tuple(p for p in change.pairs if secrets.mask(p) == p or _is_cursor(pair_name(p)))
            written = json.encode([pairs, change.value]).decode()
            position = replace(found.position, change=replace(change, pairs=pairs))
            self.next = Next(True, position, holds_secret=secrets.mask(written) != written)

    def _find_next(self, headers: HeaderValues, data: Any) -> Next:
        if isinstance(data, dict) and not self.scheme.slots and self.raw_items is None:
            return _END  # A record's next link leads to another record.
        signals = Signals(headers, data, self.path or (), self.scheme.declared)
        if signals.more is False or not (signals.members or self.raw_items):
            return _END
        position = (self._by_link(signals) or self._by_cursor(signals)) if signals.members else None
        if position is None and self.raw_items is not None and not self._has_ended(signals):
            position = self._by_offset(signals) or self._by_page(signals) or self._by_id(signals)
        if position is None or not self.scheme.is_read:
            return Next(has_more=self._says_more(signals))
        position = self._carrying_on(position, signals)
        if self.position and position.change == self.position.change and not (position.is_scroll and self.raw_items):
            if position.improvised:
                return Next(has_more=True)
            # A server may keep the place itself, under one cursor. Only its total can show that.
            return Next(True, replace(position, stated=False)) if position.expected else _END
        return Next(True, position)

    def _carrying_on(self, position: Position, signals: Signals) -> Position:
        return replace(
            position,
            stated=position.stated or bool(signals.more),
            expected=bool(self._total_says_more(signals)),
            improvised=position.improvised or (position.style not in ("link", "cursor") and signals.has_next),
            items_path=self.path,
            items_before=self._items_so_far,
            pages_before=self._pages_so_far,
        )

    # What the server says.

    def _by_link(self, signals: Signals) -> Position | None:
        for link in signals.links:
            if position := linked_page(link, self._asked.first_url, self.scheme, self._credentials):
                return position
        return None

    def _by_cursor(self, signals: Signals) -> Position | None:
        if self._goes_backwards or (self.position and self.position.style in ("offset", "page", "id")):
            return None
        cursor = given_cursor(signals.members, self.scheme, self._asked.values)
        if cursor is None or not (self.raw_items or cursor.promises_more):
            return None
        is_last_item = "-1" in self.scheme.declared.get("cursor", "").replace(" ", "")
        parts = markers(signals.members, self.scheme)
        change = changes_to(parts) if len(parts) > 1 else change_to(cursor.slot, cursor.value)
        may_be_a_path = str(cursor.value).startswith("/")
        return Position("cursor", change, cursor.promises_more and not is_last_item, improvised=may_be_a_path)

    @property
    def _goes_backwards(self) -> bool:
        roles = {slot.role for slot in self._asked.values}
        return "before" in roles and "after" not in roles and "after" in self.scheme.by_role

    def _says_more(self, signals: Signals) -> bool:
        if signals.more or signals.has_next:
            return True
        return (
            self.position is None and not self._asked.values.keys() - {self.scheme.size} and self._lacks_items(signals)
        )

    def _lacks_items(self, signals: Signals) -> bool:
        """Whether a list that can't be paged was cut short."""
        counts_records = self.scheme.size or signals.numbers(names.TOTAL_COUNT) or total_in(self._headers)
        return bool(counts_records and not signals.has_no_next and self._total_says_more(signals))

    def _has_ended(self, signals: Signals) -> bool:
        if signals.more:
            return False
        if not self.items or self.scheme.declared.keys() & {"link", "cursor"}:
            return True
        if self.position and self.position.style in ("link", "cursor"):
            return True
        if (by_total := self._total_says_more(signals)) is not None:
            return not by_total or (signals.has_no_next and self._began_midway)
        if self.position is None and any(slot.role == "cursor" and not slot.mentions_id for slot in self._asked.values):
            return True
        return signals.has_no_next or (self.scheme.promises_next and not self._is_counted(signals))

    @property
    def _began_midway(self) -> bool:
        return self.position is None and any(slot.role != "size" for slot in self._asked.values)

    @property
    def _size_asked(self) -> int | None:
        return whole_number(self._asked.values.get(self.scheme.size)) if self.scheme.size else None

    def _is_counted(self, signals: Signals) -> bool:
        """Whether this list goes by numbers. A server that was asked for just so many may give no next link."""
        size, offset = self._size_asked, self.scheme.by_role.get("offset")
        is_full = size is not None and len(self.raw_items or ()) >= size
        return self.position is not None or is_full or (offset is not None and _echo(offset, signals) is not None)

    # What the totals say.

    @property
    def _items_so_far(self) -> int:
        return (self.position.items_before if self.position else 0) + len(self.items or ())

    @property
    def _pages_so_far(self) -> int:
        return (self.position.pages_before if self.position else 0) + 1

    def _total_says_more(self, signals: Signals) -> bool | None:
        """None where there is no total, or where the caller began midway and it can't be told how far."""
        if not (self.raw_items and signals.members):
            return None
        page, offset = self.scheme.by_role.get("page"), self.scheme.by_role.get("offset")
        number = self._current(page, signals) if page else None
        if pages := next(filter(None, signals.numbers(names.PAGE_COUNT)), None):
            if max(self._pages_so_far, number or 0) >= pages:
                return False
            return True if (number or 0) <= self._pages_so_far else None
        if number is not None and (last := signals.numbers(names.LAST_PAGE)):
            return number < last[0]
        if (total := signals.total(len(self.raw_items))) is None or total < self._items_so_far:
            return None
        if total == len(self.raw_items) == self._size_asked and not (page or self.position):
            return None  # Some servers' total counts only the page, and then equals any full one.
        passed = self._items_so_far
        start = (self._current(offset, signals) if offset else None) or 0
        if offset and start > passed - len(self.raw_items) + 1:  # The caller began midway.
            base = 0 if offset.name.endswith(("offset", "skip")) or 0 in (offset.default, offset.minimum) else 1
            passed = max(passed, start - max(base, offset.default == 1, offset.minimum == 1) + len(self.raw_items))
        if passed >= total:
            return False
        return True if (number or 0) <= self._pages_so_far else None

    # Guesses.

    def _current(self, slot: Slot, signals: Signals) -> int | None:
        """This page's number or offset, if the request, the reply or the description tells it."""
        for number in (whole_number(self._asked.values.get(slot)), _echo(slot, signals), slot.default):
            if number is not None:
                return number
        return slot.minimum or None

    def _by_offset(self, signals: Signals) -> Position | None:
        slot, page = self.scheme.by_role.get("offset"), self.scheme.by_role.get("page")
        if slot is None or not self.raw_items or (page in self._asked.values and slot not in self._asked.values):
            return None
        start = self._current(slot, signals) or 0
        if start > _A_TIME:
            return None
        # A server that counts from 1 takes 0 for 1, so its second page begins with the item that ended the first.
        is_in_doubt = start == 0 and self.raw_items[-1] not in self.raw_items[:-1]
        change = change_to(slot, _typed(slot, start + len(self.raw_items)))
        return Position("offset", change, may_count_from_1=is_in_doubt, last_record=digest(self.raw_items[-1]))

    def _by_page(self, signals: Signals) -> Position | None:
        if (slot := self.scheme.by_role.get("page")) is None:
            return None
        number = self._current(slot, signals) or 0
        return Position("page", change_to(slot, _typed(slot, number + 1)), may_count_from_1=number == 0)

    def _by_id(self, signals: Signals) -> Position | None:
        if not self.items:
            return None
        used = next((s for s in self.scheme.slots if self.position and self.position.change.path == s.path), None)
        cursor = id_cursor(self.items, self.scheme, self._asked.values, signals.more, used)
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


def _is_cursor(name: str) -> bool:
    return role_of(name) not in (None, "size") and name.lower() != "token"
