"""One reply seen as a page: its records, and where the next page is."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

from msgspec import json
from msgspec.structs import replace

from apim_tools.http.headers import HeaderValues
from apim_tools.http.secrets import Secrets
from apim_tools.http.urls import pair_name
from apim_tools.model.content import Content
from apim_tools.model.page import Evidence, Page, Path
from apim_tools.reply.envelope import envelope_of
from apim_tools.reply.paging.ending import why_partial
from apim_tools.reply.paging.evidence import evidence_of
from apim_tools.reply.paging.items import at, is_bare_envelope, items_path, path_in_pair
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.paging.next_page import END, Next, NextFinder
from apim_tools.reply.paging.position import PageRequest
from apim_tools.reply.paging.repeats import overlaps
from apim_tools.reply.paging.scheme import Scheme
from apim_tools.reply.paging.signals import Signals, select, xml_listing

_USUAL_CAPS = (20, 25, 30, 50, 100, 200, 250, 500, 1000)


class PageReader:
    """`data` and `headers` are masked. `credentials` are the names of the query parameters that carry one.

    For XML, `data` is the text and `xml` its plain data, which may tell of the next page but gives no records.
    """

    def __init__(
        self,
        scheme: Scheme,
        asked: PageRequest,
        status: int,
        headers: HeaderValues,
        data: Any,
        xml: dict[str, Any] | None,
        credentials: Collection[str],
    ) -> None:
        self.scheme = scheme
        self.position = asked.position
        self._asked = asked
        self._status = status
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
            return Evidence(length=len(self.raw_items or ()))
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
        return path_in_pair(self._data) or items_path(self._data, self.scheme.noun, is_paged=is_paged)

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
        body = xml_listing(xml) if xml else data
        signals = Signals(self._status, headers, body, self.path or (), self.scheme.declared)
        may_be_paged = signals.members or signals.is_a_range or self.scheme.is_paged or self.position
        return signals if may_be_paged else None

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
        if signals is None:
            return END
        finder = NextFinder(
            scheme=self.scheme,
            asked=self._asked,
            signals=signals,
            data=self._data,
            path=self.path,
            raw_items=self.raw_items,
            items=self.items,
            credentials=self._credentials,
        )
        return finder.find()


def _is_cursor(name: str) -> bool:
    return role_of(name) not in (None, "size") and name.lower() != "token"
