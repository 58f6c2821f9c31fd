"""One reply seen as a page: its records, and where the next page is."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from apim_tools.http.headers import HeaderValues
from apim_tools.http.secrets import Secrets
from apim_tools.http.urls import pair_name
from apim_tools.model.content import Content
from apim_tools.model.page import Evidence, Page, Path, Position
from apim_tools.reply.envelope import envelope_of
from apim_tools.reply.paging import names
from apim_tools.reply.paging.cursors import given_cursor, id_cursor, markers
from apim_tools.reply.paging.ending import why_partial
from apim_tools.reply.paging.evidence import evidence_of, size_of
from apim_tools.reply.paging.items import at, is_bare_envelope, is_keyed_list, items_path
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.paging.position import PageRequest, change_to, changes_to, filters_in, linked_page
from apim_tools.reply.paging.repeats import digest, overlaps
from apim_tools.reply.paging.scheme import Scheme, Slot, whole_number
from apim_tools.reply.paging.signals import Signals, select, xml_listing

_PAGE_ECHO = re.compile("(pagination)?(current)?page(number|num|no|index)?|number")
_LINES = re.compile(r"\n.|><")
_USUAL_CAPS = (20, 25, 30, 50, 100, 200, 250, 500, 1000)
_A_TIME = 10**9  # No list is this long, so an "offset" past it is a time.


class Next(NamedTuple):
    position: Position | None = None
    holds_secret: bool = False
    dead_end: str | None = None
    """Why there may be more records although there is no position."""


_END = Next()


class PageReader:
    """`data` and `headers` are masked. `credentials` are the names of the query parameters that carry one.

    For XML, `data` is the text and `xml` its plain data, which may tell of the next page but gives no records.
    """

    def __init__(
        self,
        scheme: Scheme,
        asked: PageRequest,
        headers: HeaderValues,
        data: Any,
        xml: dict[str, Any] | None,
        credentials: Collection[str],
    ) -> None:
        self.scheme = scheme
        self.position = asked.position
        self._asked = asked
        self._headers = headers
        self._data = data
        self._credentials = credentials
        self.path = self._find_path()
        self.raw_items = self._find_items()
        self.items = self._without_overlap()
        self._signals = self._signals_in(headers, data, xml)
        self.next = self._find_next(self._signals)

    def page(self, shape_without: Callable[[frozenset[int]], Content] | None) -> Page:
        return Page(
            items=self.items,
            raw_items=self.raw_items,
            path=self.path,
            next_position=self.next.position,
            position_holds_secret=self.next.holds_secret,
            evidence=(self.evidence,),
            shape_without=shape_without,
        )

    @cached_property
    def evidence(self) -> Evidence:
        if self._signals is None:
            return Evidence()
        return evidence_of(self.scheme, self._asked, self._signals, self.raw_items, self._complains, self.next.dead_end)

    @cached_property
    def why_partial(self) -> str | None:
        """For a first page that is also the last. A longer list is judged once all its pages have come."""
        is_only_page = self._signals is not None and not (self.position or self.next.position)
        return why_partial([self.evidence]) if is_only_page else None

    @property
    def has_more(self) -> bool:
        if self.next.position is None:
            return bool(self.why_partial or self.next.dead_end)
        if self.position or self.next.position.stated or self.evidence.total != self.evidence.length:
            return True
        # The total may count only this page. That is worth a caller's notice only where the page looks full.
        size = self.evidence.size
        return self.evidence.length == size or (size is None and self.evidence.length in _USUAL_CAPS)

    def _find_path(self) -> Path | None:
        """Where the records are. Later pages have them where the first did."""
        if self.position and self.position.items_path is not None:
            return self.position.items_path
        declared = self.scheme.declared.get("items")
        if declared and (path := select(declared, self._data)[0]) is not None:
            return path
        is_paged = self.scheme.is_paged or "next" in self._headers.get("link", "")
        return items_path(self._data, self.scheme.noun, is_paged=is_paged)

    def _find_items(self) -> list[Any] | None:
        """The records as the server gave them."""
        if self.path is not None and isinstance(found := at(self._data, self.path), list):
            return found
        expects_list = self.path is not None or (bool(self.scheme.slots) and isinstance(self._data, dict))
        return [] if expects_list and is_bare_envelope(self._data) else None

    def _without_overlap(self) -> list[Any] | None:
        """The records, less one that ended the page before: some servers start at the id that they are given."""
        if self.raw_items and self.position and self.position.style == "id" and overlaps(self.raw_items, self.position):
            return self.raw_items[1:]
        return self.raw_items

    @property
    def _complains(self) -> bool:
        """Whether the reply reports errors beside its list."""
        if self.raw_items is None or not isinstance(self._data, dict) or not self.scheme.is_read:
            return False
        beside = {key: value for key, value in self._data.items() if (key,) != self.path}
        envelope = envelope_of(beside)
        return envelope.tells_of_failure and not envelope.has_identity

    def _signals_in(self, headers: HeaderValues, data: Any, xml: dict[str, Any] | None) -> Signals | None:
        if isinstance(data, dict) and not self.scheme.slots and self.raw_items is None:
            return None  # A record's next link leads to another record.
        return Signals(headers, xml_listing(xml) if xml else data, self.path or (), self.scheme.declared)

    def read_unmasked(self, headers: HeaderValues, data: Any, xml: dict[str, Any] | None, secrets: Secrets) -> None:
        """Finds the next page at once, so that neither a masked cursor is sent nor an unmasked reply kept."""
        self.next = found = self._find_next(self._signals_in(headers, data, xml))
        if found.position is not None:
            change = found.position.change
            pairs = tuple(p for p in change.pairs if secrets.mask(p) == p or _is_cursor(pair_name(p)))
            written = json.encode([pairs, change.value]).decode()
            position = replace(found.position, change=replace(change, pairs=pairs))
            self.next = Next(position, holds_secret=secrets.mask(written) != written)

    def _find_next(self, signals: Signals | None) -> Next:
        if signals is None or signals.more is False:
            return _END
        position = (self._by_link(signals) or self._by_cursor(signals)) if signals.members else None
        if position is None and self.raw_items is not None and not self._has_ended(signals):
            position = self._by_offset(signals) or self._by_page(signals) or self._by_id(signals)
        if position is None or not self.scheme.is_read:
            return Next(dead_end=self._dead_end(signals))
        return Next(self._carrying_on(position, signals))

    def _carrying_on(self, position: Position, signals: Signals) -> Position:
        return replace(
            position,
            stated=position.stated or bool(signals.more),
            expected=bool(self._total_says_more(signals)),
            improvised=position.improvised or (position.style not in ("link", "cursor") and signals.has_next),
            items_path=self.path,
            items_before=self._items_so_far,
            pages_before=self._pages_so_far,
            first_total=self.position.first_total if self.position else signals.total(len(self.raw_items or ())),
            drops_filters=self.position is not None and self.position.drops_filters,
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
        stated = cursor.promises_more and not is_last_item
        is_opaque = cursor.slot.role not in ("page", "offset")
        filters = filters_in(self._asked.first_url, self.scheme, cursor.slot.path) if is_opaque else ()
        return Position("cursor", change, stated, improvised=may_be_a_path, filters=filters)

    @property
    def _goes_backwards(self) -> bool:
        roles = {slot.role for slot in self._asked.values}
        return "before" in roles and "after" not in roles and "after" in self.scheme.by_role

    def _dead_end(self, signals: Signals) -> str | None:
        """Why a list with no next page to ask for may not have ended."""
        has_unused_cursor = self.position is None and not self.scheme.slots and signals.raised(names.CONTINUATION)
        if signals.more or signals.has_next or has_unused_cursor:
            how = "it can't be asked for" if self.scheme.is_read else "a write is sent only once"
            return f"the server says that there is more, but {how}"
        if signals.has_no_next or not (self.scheme.is_paged or signals.echo("size")):
            return None
        if self.position and self.position.style in ("link", "cursor"):
            return None
        if self.raw_items is None:
            is_counted = self.scheme.by_role.keys() & {"page", "offset"} and not self.scheme.promises_next
            is_unread = is_keyed_list(self._data) or (isinstance(self._data, str) and _LINES.search(self._data))
            return (
                "the records of this reply can't be counted, so it can't be paged" if is_counted and is_unread else None
            )
        if self._has_ended(signals):
            return None
        if self.scheme.pages_in_path:
            return "the page is named in the path, so each one takes a call of its own"
        is_full = len(self.raw_items) == size_of(self.scheme, self._asked, signals)
        if is_full and "cursor" not in self.scheme.by_role and signals.total(len(self.raw_items)) is None:
            return "the page is full, and no argument is known to ask for the next one"
        return None

    def _has_ended(self, signals: Signals) -> bool:
        if signals.more:
            return False
        if not self.items or self.scheme.declared.keys() & {"link", "cursor"}:
            return True
        if self.position and self.position.style in ("link", "cursor"):
            return True
        if (by_total := self._total_says_more(signals)) is not None:
            return not by_total or (signals.has_no_next and self._began_midway)
        cursors = (slot for slot in self._asked.values if slot.role == "cursor" and slot.name != "token")
        if self.position is None and any(not slot.mentions_id for slot in cursors):
            return True
        return signals.has_no_next or (self.scheme.promises_next and not self._is_counted(signals))

    @property
    def _began_midway(self) -> bool:
        return self.position is None and any(slot.role != "size" for slot in self._asked.values)

    def _is_counted(self, signals: Signals) -> bool:
        """Whether this list goes by numbers. A server that was asked for just so many may give no next link."""
        size = self._asked.size
        offset = self.scheme.by_role.get("offset")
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
        if self.position and self.position.first_total not in (None, total):
            return None
        may_fall_short = signals.total_is_rough or (total == len(self.raw_items) and self.position is None)
        passed = self._items_so_far
        start = (self._current(offset, signals) if offset else None) or 0
        if offset and start > passed - len(self.raw_items) + 1:  # The caller began midway.
            base = 0 if offset.name.endswith(("offset", "skip")) or 0 in (offset.default, offset.minimum) else 1
            passed = max(passed, start - max(base, offset.default == 1, offset.minimum == 1) + len(self.raw_items))
        if passed >= total:
            # Some servers' total counts only the page, and then equals any full one.
            return None if may_fall_short and self._may_be_full(signals) else False
        return True if (number or 0) <= self._pages_so_far else None

    def _may_be_full(self, signals: Signals) -> bool:
        length = len(self.raw_items or ())
        size = size_of(self.scheme, self._asked, signals)
        is_round = length % 10 == 0 or length in (15, 25)
        return length == size or (is_round and signals.echo("size") is None)

    # Guesses.

    def _current(self, slot: Slot, signals: Signals) -> int | None:
        """This page's number or offset, if the request, the reply or the description tells it."""
        for number in (whole_number(self._asked.values.get(slot)), _echo(slot, signals), slot.default):
            if number is not None:
                return number
        return slot.minimum or None

    def _by_offset(self, signals: Signals) -> Position | None:
        slot = self.scheme.by_role.get("offset")
        if slot is None or not self.raw_items or self._counts_by_page(slot, signals):
            return None
        start = self._current(slot, signals) or 0
        if start > _A_TIME:
            return None
        # A server that counts from 1 takes 0 for 1, so its second page begins with the item that ended the first.
        is_in_doubt = start == 0 and self.raw_items[-1] not in self.raw_items[:-1]
        change = change_to(slot, _typed(slot, start + len(self.raw_items)))
        return Position("offset", change, may_count_from_1=is_in_doubt, last_record=digest(self.raw_items[-1]))

    def _counts_by_page(self, offset: Slot, signals: Signals) -> bool:
        """Where an operation takes both, the request or the reply shows which one is in use."""
        page = self.scheme.by_role.get("page")
        if page is None or offset in self._asked.values:
            return False
        tells_of_pages = signals.echo("page") is not None or bool(signals.numbers(names.PAGE_COUNT))
        return page in self._asked.values or (tells_of_pages and signals.echo("offset") is None)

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
