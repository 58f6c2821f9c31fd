"""A page's records as the model and scripts get them: after the route's `shape`."""

from typing import Any

from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Path
from apim_tools.reply.decoding import written_data
from apim_tools.reply.paging.items import at, items_of, items_path


def shown_items(outcome: Outcome) -> list[Any] | None:
    """None where what the shape gave holds no list."""
    page = outcome.page
    if outcome.body is None or page is None or not outcome.body.shaped:
        return outcome.items
    data = outcome.body.content.data
    shaped = at(data, page.path or ())
    items = shaped if isinstance(shaped, list) else items_of(data)
    if items is None:
        return [] if page.items == [] else None
    first_is_a_repeat = page.items != page.raw_items and len(items) == len(page.raw_items or ())
    return items[1:] if first_is_a_repeat else items


def path_to_items(outcome: Outcome) -> Path | None:
    """Where the records are in the shaped content."""
    body = outcome.body
    if body is None or outcome.page is None or body.content.kind != "json" or shown_items(outcome) is None:
        return None
    path = outcome.page.path
    if path is not None and isinstance(at(body.content.data, path), list):
        return path
    return items_path(body.content.data)


def as_written(outcome: Outcome, items: list[Any]) -> list[Any]:
    """A page's items with the server's own digits. Paging may have dropped a first one that repeats the page before."""
    path = path_to_items(outcome)
    if not items or outcome.body is None or path is None:
        return items
    written: list[Any] = at(written_data(outcome.body.content), path)
    return written[-len(items) :]
