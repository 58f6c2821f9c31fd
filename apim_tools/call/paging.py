"""Asks for one page after another, until the list ends, a page fails or `max_pages` is reached."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace
from typing import Any

from msgspec import Struct, ValidationError, convert, json, structs, to_builtins

from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Page, Position
from apim_tools.reply.paging.items import reports_failure
from apim_tools.reply.paging.repeats import item_digests, overlaps, page_digest

Send = Callable[[Position | None], Awaitable[Outcome]]
"""Sends the first page's arguments with this position. The first page has none."""

_VERSION = 1
_STORED_DIGESTS = 1000


class _Bookmark(Struct):
    """With no `position`, the first page is read again for its cursor, which holds a secret and so was not stored."""

    version: int
    seen: list[str]
    position: Position | None


async def pages(send: Send, max_pages: int = 100, after: dict[str, Any] | None = None) -> AsyncGenerator[Outcome, None]:
    """Each page's outcome. With `after`, a page's `bookmark_of`, only those of the pages that follow it."""
    walk = _Walk(send)
    outcome = await (walk.first() if after is None else walk.resume(after))
    for left in reversed(range(max_pages)):
        if outcome is None:
            return
        position = _position_after(outcome)
        if position is None:
            yield outcome
            return
        if not position.stated:  # Only the next page can tell whether a guess was right.
            following = await walk.fetch(position)
            yield replace(outcome, has_more=following is not None)
            outcome = following
        elif walk.has_asked(position):
            yield replace(outcome, has_more=False)
            return
        else:
            yield outcome
            if left:
                outcome = await walk.fetch(position) or _empty_last_page(outcome)


def bookmark_of(outcome: Outcome) -> dict[str, Any] | None:
    """Plain JSON, with no secret in it, from which `pages` goes on. None where there is no page to ask for."""
    page = outcome.page
    if page is None or page.next_position is None or not outcome.has_more:
        return None
    seen = [page_digest(page.raw_items, outcome.data)]
    if not page.next_position.stated:
        seen += item_digests(page.raw_items)[:_STORED_DIGESTS]
    position = None if page.position_holds_secret else page.next_position
    stored: dict[str, Any] = to_builtins(_Bookmark(_VERSION, seen, position))
    return stored


class _Walk:
    """Remembers the pages so far, to notice a cursor that loops and a server that ignores paging."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._seen: set[str] = set()
        self._changes: set[bytes] = set()

    async def first(self) -> Outcome:
        outcome = await self._send(None)
        if outcome.page and outcome.page.next_position:
            self._remember(outcome.page, outcome.data)
        return outcome

    async def resume(self, stored: dict[str, Any]) -> Outcome | None:
        try:
            bookmark = convert(stored, _Bookmark)
        except ValidationError:
            bookmark = None
        if bookmark is None or bookmark.version != _VERSION:
            text = "Not sent: another version of apim-tools stored this page. Call the tool again."
            return Outcome(text=text, error="arguments")
        self._seen.update(bookmark.seen)
        position = bookmark.position
        if position is None:
            first = await self.first()
            if not first.ok:
                return first
            position = _position_after(first)
        return await self.fetch(position) if position else None

    def has_asked(self, position: Position) -> bool:
        return json.encode(position.change) in self._changes and not position.is_scroll

    async def fetch(self, position: Position) -> Outcome | None:
        """The page's outcome, or None where it shows that the list had already ended."""
        self._changes.add(json.encode(position.change))
        outcome = await self._send(position)
        page = outcome.page
        if page is None:
            is_past_the_end = outcome.status == 404 and not (position.stated or position.expected)
            return None if is_past_the_end else replace(outcome, has_more=True)
        is_repeat = self._is_repeat(page, outcome.data, position)
        if position.may_count_from_1 and (is_repeat or overlaps(page.raw_items, position)):
            return await self.fetch(_counting_from_1(position))
        if _is_broken(outcome, page, position):
            return _failed(outcome, f"this page holds no list: {outcome.text[:300]}")
        if page.items == [] or outcome.data is None:
            was_given = position.stated and position.style in ("link", "cursor")
            return outcome if was_given or page.next_position or (position.stated and outcome.has_more) else None
        if is_repeat and position.improvised:
            return _failed(outcome, "this page repeats an earlier one. Its link changes the path or a filter.")
        self._remember(page, outcome.data)
        return None if is_repeat else outcome

    def _is_repeat(self, page: Page, data: Any, position: Position) -> bool:
        """A part of an earlier page counts too: some servers give the whole list where no page is named."""
        if page.raw_items == []:
            return False
        if page_digest(page.raw_items, data) in self._seen:
            return True
        digests = [] if position.stated else item_digests(page.raw_items)
        return bool(digests) and self._seen.issuperset(digests)

    def _remember(self, page: Page, data: Any) -> None:
        self._seen.add(page_digest(page.raw_items, data))
        if page.next_position and not page.next_position.stated:
            self._seen.update(item_digests(page.raw_items))


def _is_broken(outcome: Outcome, page: Page, position: Position) -> bool:
    """Whether a later page that came with a success's status is a failure all the same."""
    if position.items_path is None or page.items:
        return False
    if page.items is None or (position.expected and outcome.data is None and outcome.status != 204):
        return True
    return (position.stated or position.expected) and reports_failure(outcome.data)


def _failed(outcome: Outcome, why: str) -> Outcome:
    return replace(outcome, text=f"HTTP {outcome.status}, but {why}", error="http", has_more=True)


def _empty_last_page(previous: Outcome) -> Outcome:
    """Stands for a page that the server promised, and that had no new record."""
    page = Page(items=[], raw_items=[], path=None)
    return Outcome(text="[]", data=[], sent=True, status=previous.status, page=page)


def _position_after(outcome: Outcome) -> Position | None:
    return outcome.page.next_position if outcome.page and outcome.ok else None


def _counting_from_1(position: Position) -> Position:
    value = position.change.value
    change = structs.replace(position.change, value=type(value)(int(value) + 1))
    return structs.replace(position, change=change, may_count_from_1=False)
