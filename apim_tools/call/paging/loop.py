"""Asks for one page after another, until the list ends, a page fails or `max_pages` is reached."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any

from msgspec import Struct, ValidationError, convert, json, to_builtins
from msgspec.structs import replace

from apim_tools.call.paging.items import at, items_of, reports_failure
from apim_tools.call.paging.page import Page
from apim_tools.call.paging.position import Position
from apim_tools.call.reply.reply import Reply, amended, page_of, settle_has_more, whole_of
from apim_tools.sync_async import run_now

Send = Callable[[Position | None], Awaitable[Reply]]
"""Sends the first page's arguments through `Pipeline.run`, with this position. The first page has none."""

_VERSION = 1
_STORED_MARKS = 1000


class _Bookmark(Struct):
    """With no `position`, the first page is read again for its cursor, which holds a secret and so was not stored."""

    version: int
    seen: list[str]
    position: Position | None


async def pages(send: Send, max_pages: int = 100, after: dict[str, Any] | None = None) -> AsyncGenerator[Reply, None]:
    """Each page's reply. With `after`, a page's `bookmark_of`, only those of the pages that follow it."""
    walk = _Walk(send)
    reply = await (walk.first() if after is None else walk.resume(after))
    for left in reversed(range(max_pages)):
        if reply is None:
            return
        position = _position_after(reply)
        # Only the next page can tell whether a guess was right, and so whether this one is the last.
        is_guess = position is not None and not position.stated
        following = await walk.fetch(position) if position and is_guess else None
        if position and (walk.has_asked(position) if not is_guess else following is None):
            settle_has_more(reply, has_more=False)
            position = None
        yield reply
        if position and not is_guess and left and (following := await walk.fetch(position)) is None:
            settle_has_more(reply, has_more=False)  # The server promised more, and had none.
        reply = following


def blocking(replies: AsyncGenerator[Reply, None]) -> Generator[Reply, None, None]:
    """`pages` for a sync caller, whose `send` waits only through `BLOCKING`."""

    async def following() -> Reply | None:
        return await anext(replies, None)

    try:
        while (reply := run_now(following())) is not None:
            yield reply
    finally:
        run_now(replies.aclose())


def bookmark_of(reply: Reply) -> dict[str, Any] | None:
    """Plain JSON, with no secret in it, from which `pages` goes on. None where there is no page to ask for."""
    page = page_of(reply)
    if page is None or page.next.position is None or not reply.has_more:
        return None
    marks = [] if page.next.position.stated else page.marks[:_STORED_MARKS]
    bookmark = _Bookmark(_VERSION, [page.fingerprint, *marks], None if page.next.holds_secret else page.next.position)
    stored: dict[str, Any] = to_builtins(bookmark)
    return stored


def shown_items(reply: Reply) -> list[Any] | None:
    """A page's records after `shape`. None where what the shape gave holds no list."""
    whole, page = whole_of(reply), page_of(reply)
    if whole is None or page is None or whole.content.data is reply.data:
        return reply.items
    shaped = at(whole.content.data, page.path or ())
    items = shaped if isinstance(shaped, list) else items_of(whole.content.data)
    if items is None:
        return [] if page.items == [] else None
    return items[1:] if page.items != page.served and len(items) == len(page.served or ()) else items


class _Walk:
    """Remembers the pages so far, to notice a cursor that loops and a server that ignores paging."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._seen: set[str] = set()
        self._changes: set[bytes] = set()

    async def first(self) -> Reply:
        reply = await self._send(None)
        if (page := page_of(reply)) and page.next.position:
            self._remember(page)
        return reply

    async def resume(self, stored: dict[str, Any]) -> Reply | None:
        try:
            bookmark = convert(stored, _Bookmark)
        except ValidationError:
            bookmark = None
        if bookmark is None or bookmark.version != _VERSION:
            text = "Not sent: another version of apim-tools stored this page. Call the tool again."
            return Reply(text=text, error="arguments")
        self._seen.update(bookmark.seen)
        if bookmark.position is None and not (first := await self.first()).ok:
            return first
        position = bookmark.position or _position_after(first)
        return await self.fetch(position) if position else None

    def has_asked(self, position: Position) -> bool:
        return json.encode(position.change) in self._changes and not position.is_scroll

    async def fetch(self, position: Position) -> Reply | None:
        """The page's reply, or None where it shows that the list had already ended."""
        self._changes.add(json.encode(position.change))
        reply = await self._send(position)
        page = page_of(reply)
        if page is None:
            is_past_the_end = reply.status == 404 and not (position.stated or position.expected)
            return None if is_past_the_end else settle_has_more(reply, has_more=True)
        is_repeat = self._is_repeat(page, position)
        if position.may_count_from_1 and (is_repeat or page.overlaps):
            return await self.fetch(_counting_from_1(position))
        if _is_broken(reply, page, position):
            return _failed(reply, f"this page holds no list: {reply.text[:300]}")
        if page.items == [] or reply.data is None:
            was_given = position.stated and position.style in ("link", "cursor")
            return reply if was_given or page.next.position or (position.stated and page.next.has_more) else None
        if is_repeat and position.improvised:
            return _failed(reply, "this page repeats an earlier one. Its link changes the path or a filter.")
        self._remember(page)
        return None if is_repeat else reply

    def _is_repeat(self, page: Page, position: Position) -> bool:
        """A part of an earlier page counts too: some servers give the whole list where no page is named."""
        if page.served == []:
            return False
        return page.fingerprint in self._seen or bool(
            not position.stated and page.marks and self._seen.issuperset(page.marks)
        )

    def _remember(self, page: Page) -> None:
        self._seen.add(page.fingerprint)
        if page.next.position and not page.next.position.stated:
            self._seen.update(page.marks)


def _is_broken(reply: Reply, page: Page, position: Position) -> bool:
    """Whether a later page that came with a success's status is a failure all the same."""
    if position.items_path is None or page.items:
        return False
    if page.items is None or (position.expected and reply.data is None and reply.status != 204):
        return True
    return (position.stated or position.expected) and reports_failure(reply.data)


def _failed(reply: Reply, why: str) -> Reply:
    return settle_has_more(amended(reply, text=f"HTTP {reply.status}, but {why}", error="http"), has_more=True)


def _position_after(reply: Reply) -> Position | None:
    page = page_of(reply)
    return page.next.position if page and reply.ok else None


def _counting_from_1(position: Position) -> Position:
    value = position.change.value
    return replace(position, change=replace(position.change, value=type(value)(int(value) + 1)), may_count_from_1=False)
