"""Decides whether a list that has ended is whole, from the evidence of all its pages."""

from collections.abc import Sequence
from itertools import pairwise

from apim_tools.model.page import Evidence, Page, Position
from apim_tools.reply.paging.repeats import Repeats, has_twins

Pages = Sequence[Evidence]


def why_partial(pages: Pages) -> str | None:
    """None where nothing says that a record is missing."""
    if pages[-1].dead_end:
        return pages[-1].dead_end
    if pages[-1].says_more:
        return "the server says that there is more, but gave no further record"
    return next((page.doubt for page in pages if page.doubt), None) or _short_of_total(pages) or _short_of_pages(pages)


def reaches_total(pages: Pages) -> bool:
    """Whether exactly as many records have come as the server says there are."""
    return set(_totals(pages)) == {_count(pages)}


def why_stuck(page: Page, position: Position, pages: Pages) -> str | None:
    """Why a page with nothing new, after these `pages`, does not show that the list has ended."""
    if reaches_total(pages):
        return None
    own = page.evidence[-1]
    onward = page.next_position
    was_promised = position.style in ("link", "cursor") and (position.stated or bool(onward))
    if own.says_more or (was_promised and (page.raw_items is None or _is_full(own, pages))):
        return "the server's next page repeats an earlier one"
    filled = [one for one in pages if one.length > one.repeats]
    if len(filled) == 1 and filled[0].length == own.length == own.size:
        return "the first page is full, and the server gave it again in place of the second"
    if has_twins(page.raw_items or []):
        return "two pages are equal, and their records have no ids to show whether that is a repeat"
    return None


def doubt_about(page: Page, repeats: Repeats, position: Position) -> str | None:
    """What a page's repeats suggest of the records that did not come."""
    is_numbered = page.evidence[-1].is_numbered
    if is_numbered and not repeats.is_overlap:
        return "records came again on later pages, so the order changed while it was read"
    if repeats.have_changed and not repeats.is_overlap:
        return "two records have one id but other values, and only the first was kept"
    if repeats.may_overlap and not repeats.indices:
        return "a page begins as the one before it ends, and the records have no ids to show whether they are repeats"
    if position.improvised and position.style == "link" and not page.items and position.pages_before == 1:
        return "the next link changes the path or a filter, and without that change it leads to nothing"
    return None


def _is_full(page: Evidence, pages: Pages) -> bool:
    """Whether the page is as long as the server makes them, so that it may well not be the last."""
    longest = max(one.length for one in pages)
    is_capped = sum(one.length == longest and not one.repeats for one in pages) > 1
    return page.length > 0 and page.length >= (longest if is_capped else page.size or longest)


def _count(pages: Pages) -> int:
    return sum(page.length - page.repeats for page in pages)


def _totals(pages: Pages) -> list[int]:
    """The list's total as each page gave it. Some servers count only the page, or only what remains."""
    counted = [(page.total, page.length) for page in pages if page.total is not None]
    if sum(length > 0 for _, length in counted) > 1 and all(total == length for total, length in counted):
        return []
    if all(after == total - length for (total, length), (after, _) in pairwise(counted)):
        return [total for total, _ in counted[:1]]
    return [total for total, length in counted if total or length]  # Many give 0 for a page past the end.


def _short_of_total(pages: Pages) -> str | None:
    totals = _totals(pages)
    if not totals:
        return None
    has_moved = len(set(totals)) > 1
    moved = f"its total moved between {min(totals)} and {max(totals)} while it was read"
    is_numbered = any(page.is_numbered for page in pages)
    if is_numbered and any(after < before for before, after in pairwise(totals)):
        return f"{moved}, which shifts records between pages"
    expected = max(totals) if is_numbered else totals[0]
    count = _count(pages)
    skipped = _most_skipped(pages)
    if skipped is None:
        return None
    expected -= skipped
    if count >= expected or (not has_moved and _passed_hidden_rows(pages, totals[0])):
        return None
    return moved if has_moved else f"{count} records came, but the server's total is {totals[0]}"


def _most_skipped(pages: Pages) -> int | None:
    """How many records may lie before the page that the caller began at. None where a cursor hides that."""
    first = pages[0]
    if not first.began_midway:
        return 0
    if first.number is None:
        return first.offset
    has_full_page = any(page.length > page.repeats for page in pages[1:])
    return first.number * max(first.size or 0, first.length) if has_full_page else None


def _passed_hidden_rows(pages: Pages, total: int) -> bool:
    """A server may count rows and then hide some. Its pages then come short, yet they span the total."""
    filled = [page for page in pages if page.length > page.repeats]
    if len(filled) < 2:
        return False
    offsets = [page.offset or 0 for page in filled]
    strides = [after - before for before, after in pairwise(offsets) if not any(page.repeats for page in pages)]
    confirmed = [page.size or 0 for page in filled if page.size_is_confirmed]
    span = max(*(page.length for page in filled), *confirmed, min(strides, default=0))
    comes_short = any(page.length < span for page in filled[:-1])
    if not comes_short and sum(page.repeats > 0 for page in filled) < 2:
        return False
    if any(offsets):
        return offsets[-1] + span >= total
    size = pages[0].size or span
    return filled[-1].is_numbered and (len(filled) - 1) * size < total <= len(filled) * size


def _short_of_pages(pages: Pages) -> str | None:
    promised = pages[0].total_pages
    read = len(pages) - (pages[-1].length == pages[-1].repeats)
    if promised is None or pages[0].began_midway or _totals(pages) or max(read, 1) >= promised:
        return None
    return f"{read} of the server's {promised} pages came"
