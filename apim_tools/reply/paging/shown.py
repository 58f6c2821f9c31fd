"""A page's records as the model and scripts get them: after the route's `shape`."""

from typing import Any

from apim_tools.model.content import Content, FullContent
from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Page, Path
from apim_tools.reply.decoding import compact, written_data
from apim_tools.reply.paging.items import at, items_of, items_path, path_in_pair, with_member
from apim_tools.reply.paging.repeats import without
from apim_tools.reply.shaping import Shape, shaped_content


def shown_items(outcome: Outcome) -> list[Any] | None:
    """None where what the shape gave holds no list."""
    page = outcome.page
    if outcome.body is None or page is None or not outcome.body.shaped:
        return outcome.items
    data = _shown_content(outcome.body, page).data
    shaped = at(data, page.path or ())
    items = shaped if isinstance(shaped, list) else items_of(data)
    if items is None:
        return [] if page.items == [] else None
    return items


def shaped_without(content: Content, path: Path, shape: Shape, repeats: frozenset[int]) -> Content:
    """A shape may drop or reorder records, so repeats are taken out before it runs."""
    data = written_data(content)
    data = with_member(data, path, without(at(data, path), repeats))
    return shaped_content(content._replace(data=data, text=compact(data)), shape, "")


def _shown_content(body: FullContent, page: Page) -> Content:
    return page.shape_without(page.repeats) if page.repeats and page.shape_without else body.content


def path_to_items(outcome: Outcome) -> Path | None:
    """The keys that lead to the records in the shaped content. A pair's rows have no key, and `items_of` finds them."""
    is_pair = outcome.body is not None and path_in_pair(outcome.body.content.data)
    return None if is_pair else _shown_path(outcome)


def _shown_path(outcome: Outcome) -> Path | None:
    body = outcome.body
    if body is None or outcome.page is None or body.content.kind != "json" or shown_items(outcome) is None:
        return None
    path = outcome.page.path
    if path is not None and isinstance(at(body.content.data, path), list):
        return path
    return path_in_pair(body.content.data) or items_path(body.content.data)


def as_written(outcome: Outcome, items: list[Any]) -> list[Any]:
    """A page's `shown_items`, with the server's own digits."""
    path = _shown_path(outcome)
    if not items or outcome.body is None or outcome.page is None or path is None:
        return items
    written: list[Any] = at(written_data(_shown_content(outcome.body, outcome.page)), path)
    return written if outcome.body.shaped else without(written, outcome.page.repeats)
