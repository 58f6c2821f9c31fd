"""Asks for one page after another, until the list ends, a page fails or `max_pages` is reached."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import Struct, ValidationError, convert, json, structs, to_builtins

from apim_tools.http.urls import pair_name
from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Evidence, Page, Position
from apim_tools.reply.fitting import with_remark
from apim_tools.reply.paging.ending import doubt_about, reaches_total, why_partial, why_stuck
from apim_tools.reply.paging.repeats import Repeats, Seen, has_twins, overlaps, without

Send = Callable[[Position | None], Awaitable[Outcome]]
"""Sends the first page's arguments with this position. The first page has none."""

_VERSION = 2
_STORED_DIGESTS = 2000
_USUAL_SIZE = 20
_NO_SUCH_PAGE = (404, 416)
_BAD_REQUEST = (400, 422)


class _Bookmark(Struct):
    """With no `position`, the first page is read again for its cursor, which holds a secret and so was not stored."""

    version: int
    seen: list[str]
    position: Position | None
    evidence: list[Evidence] = []
    """Version 1 had none."""


class _Step(NamedTuple):
    """What came of asking for a page. With no `outcome`, it showed that the list had already ended."""

    outcome: Outcome | None
    position: Position | None = None


async def pages(send: Send, max_pages: int = 100, after: dict[str, Any] | None = None) -> AsyncGenerator[Outcome, None]:
    """Each page's outcome. With `after`, a page's `bookmark_of`, only those of the pages that follow it.

    The list is whole unless the last outcome failed or `has_more`.
    """
    walk = _Walk(send)
    outcome, position = await (walk.first() if after is None else walk.resume(after))
    if outcome is None:
        if why_partial(walk.evidence):
            yield walk.judged(_empty_page(200))
        return
    for left in reversed(range(max_pages)):
        # Only the next page can tell whether a guess was right.
        ahead = await walk.fetch(position) if position and not position.stated else None
        if position is None or (ahead and ahead.outcome is None):
            yield walk.judged(outcome)
            return
        if not left:
            yield with_remark(outcome, f"only {max_pages} of its pages were read")
            return
        yield replace(outcome, has_more=True)
        following, position = ahead or await walk.fetch(position)
        outcome = following or _empty_page(outcome.status)


def bookmark_of(outcome: Outcome) -> dict[str, Any] | None:
    """Plain JSON, with no secret in it, from which `pages` goes on. None where there is no page to ask for."""
    page = outcome.page
    if page is None or page.next_position is None:
        return None
    seen = [digest for one in page.evidence for digest in one.digests]
    seen = seen or list(Seen().add(page.raw_items, outcome.data).digests)
    position = None if page.position_holds_secret else page.next_position
    evidence = [structs.replace(one, digests=()) for one in page.evidence]
    stored: dict[str, Any] = to_builtins(_Bookmark(_VERSION, seen[-_STORED_DIGESTS:], position, evidence))
    return stored


class _Walk:
    """Collects the evidence of each page, and takes out the records that have come before."""

    def __init__(self, send: Send) -> None:
        self.evidence: list[Evidence] = []
        self._send = send
        self._seen = Seen()
        self._asked: set[bytes] = set()

    async def first(self) -> _Step:
        outcome = await self._send(None)
        if outcome.page is None:
            return _Step(outcome)
        self._note(outcome.page, self._seen.add(outcome.page.raw_items, outcome.data))
        return self._step(outcome, outcome.page, frozenset())

    async def resume(self, stored: dict[str, Any]) -> _Step:
        try:
            bookmark = convert(stored, _Bookmark)
        except ValidationError:
            bookmark = None
        if bookmark is None or not 1 <= bookmark.version <= _VERSION:
            text = "Not sent: another version of apim-tools stored this page. Call the tool again."
            return _Step(Outcome(text=text, error="arguments"))
        position = bookmark.position
        if position is None:
            first, position = await self.first()
            if first and not first.ok:
                return _Step(first)
        self._seen = Seen(bookmark.seen)
        self.evidence = bookmark.evidence or self.evidence or [_unrecorded(position)]
        self.evidence[0] = structs.replace(self.evidence[0], digests=tuple(bookmark.seen))
        return await self.fetch(position) if position else _Step(None)

    def judged(self, last: Outcome) -> Outcome:
        """The list's last outcome, saying whether the list is whole."""
        if last.page is None or not last.ok:
            return last
        last = replace(last, page=replace(last.page, next_position=None))
        why = why_partial(self.evidence)
        return with_remark(last, why) if why else replace(last, has_more=False)

    async def fetch(self, position: Position) -> _Step:
        self._asked.add(json.encode(position.change))
        outcome = await self._send(position)
        page = outcome.page
        if page is None:
            return await self._after_failure(outcome, position)
        if _is_broken(outcome, page, position):
            return _Step(_failed(outcome, f"this page holds no list: {outcome.text[:300]}"))
        repeats = self._seen.add(page.raw_items, outcome.data)
        is_repeat = repeats.is_whole_page and not self._may_be_twins(page, position, repeats)
        is_barren = is_repeat or (bool(page.raw_items) and len(repeats.indices) == len(page.raw_items or ()))
        if position.may_count_from_1 and _shows_counting_from_1(page, position, repeats, is_barren):
            self._seen = Seen(digest for one in self.evidence for digest in one.digests)
            return await self.fetch(_moved(position, 1))
        if is_repeat and position.improvised:
            return _Step(_failed(outcome, "this page repeats an earlier one. Its link changes the path or a filter."))
        if is_repeat or (is_barren and not position.stated):
            return await self._after_repeat(page, position)
        dropped = repeats.indices | ({0} if len(page.items or ()) < len(page.raw_items or ()) else set())
        self._note(page, repeats._replace(indices=dropped), position)
        is_empty = page.items == [] or outcome.data is None
        was_given = position.stated and position.style in ("link", "cursor")
        if is_empty and not (was_given or page.next_position or (position.stated and outcome.has_more)):
            return _Step(None)
        return self._step(outcome, page, dropped)

    def _step(self, outcome: Outcome, page: Page, dropped: frozenset[int]) -> _Step:
        position = self._onward(page)
        items = page.items if page.raw_items is None else without(page.raw_items, dropped)
        page = replace(page, items=items, repeats=dropped, evidence=tuple(self.evidence), next_position=position)
        return _Step(replace(outcome, page=page), position)

    def _onward(self, page: Page) -> Position | None:
        position = page.next_position
        if position is None or json.encode(position.change) not in self._asked:
            return position
        if not page.items or reaches_total(self.evidence):
            return None  # Some servers show the end by giving the same cursor again.
        # A server may keep the place itself, under one cursor. The next page shows whether it does.
        return position if position.is_scroll else structs.replace(position, stated=False, improvised=False)

    def _note(self, page: Page, repeats: Repeats, position: Position | None = None) -> None:
        evidence = structs.replace(page.evidence[-1], repeats=len(repeats.indices), digests=repeats.digests)
        self.evidence.append(evidence)
        if evidence.doubt is None and position is not None:
            self.evidence[-1] = structs.replace(evidence, doubt=doubt_about(page, repeats, position))

    def _may_be_twins(self, page: Page, position: Position, repeats: Repeats) -> bool:
        """Whether a page of records without ids is a new one, although it equals an earlier one."""
        items = page.raw_items or []
        has_advanced = page.next_position is None or json.encode(page.next_position.change) not in self._asked
        is_plausible = not repeats.indices and (len(items) == 1 or has_twins(items))
        return is_plausible and has_advanced and (position.stated or position.expected)

    async def _after_failure(self, outcome: Outcome, position: Position) -> _Step:
        if _refuses_filters(outcome, position):
            return await self.fetch(structs.replace(position, drops_filters=True))
        is_guess = not (position.stated or position.expected)
        is_past_the_end = outcome.status in _NO_SUCH_PAGE or (
            outcome.status in _BAD_REQUEST and reaches_total(self.evidence)
        )
        return _Step(None if is_guess and is_past_the_end else replace(outcome, has_more=True))

    async def _after_repeat(self, page: Page, position: Position) -> _Step:
        """A page with nothing new. The list has ended, or the server is stuck, or it hides the rows that come next."""
        own = page.evidence[-1]
        last_new = next((one for one in reversed(self.evidence) if one.length > one.repeats), self.evidence[0])
        # These records were on a page that began this much earlier, so a step of that length skips no row.
        span = (own.offset or 0) - (last_new.offset or 0)
        if position.style == "offset" and 0 < span < (own.size or _USUAL_SIZE):
            self.evidence.append(structs.replace(own, repeats=own.length))
            return await self.fetch(_moved(position, span))
        dead_end = why_stuck(page, position, self.evidence)
        self.evidence.append(structs.replace(own, repeats=own.length, dead_end=dead_end))
        return _Step(None)


def _shows_counting_from_1(page: Page, position: Position, repeats: Repeats, is_barren: bool) -> bool:
    if position.style == "offset":
        return overlaps(page.raw_items, position)
    return is_barren or repeats.is_whole_page


def _refuses_filters(outcome: Outcome, position: Position) -> bool:
    """Whether the server turned away the caller's filters beside the cursor that it gave for them."""
    filters = [*position.filters, *position.body_filters]
    if outcome.status not in _BAD_REQUEST or not filters or position.drops_filters:
        return False
    names = [*filters, *position.change.path, *map(pair_name, position.change.pairs)]
    return any(name in outcome.text for name in names)


def _is_broken(outcome: Outcome, page: Page, position: Position) -> bool:
    """Whether a later page that came with a success's status is a failure all the same."""
    if position.items_path is None or page.items:
        return False
    return page.items is None or (position.expected and outcome.data is None and outcome.status != 204)


def _unrecorded(position: Position | None) -> Evidence:
    """Stands for the pages before a bookmark of version 1, which tells only how many records they had."""
    return Evidence(length=position.items_before if position else 0)


def _failed(outcome: Outcome, why: str) -> Outcome:
    return replace(outcome, text=f"HTTP {outcome.status}, but {why}", error="http", has_more=True)


def _empty_page(status: int | None) -> Outcome:
    """Stands for a page that the server promised, and that had no new record."""
    return Outcome(text="[]", data=[], sent=True, status=status, page=Page(items=[], raw_items=[], path=None))


def _moved(position: Position, step: int) -> Position:
    value = position.change.value
    change = structs.replace(position.change, value=type(value)(int(value) + step))
    return structs.replace(position, change=change, may_count_from_1=False)
