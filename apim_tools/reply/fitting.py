"""The fit step: a response's status, headers and content become a text of limited length for the model."""

import html
import re
from dataclasses import replace
from math import ceil

import httpx

from apim_tools.http.headers import HeaderValues
from apim_tools.http.retry import retry_after
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import compact, parse, written_data
from apim_tools.reply.notes import INCOMPLETE, addition, as_sentences, status_line, with_addition, worded
from apim_tools.reply.paging.items import at, items_path
from apim_tools.reply.paging.page import PageReader
from apim_tools.reply.shortening import missing_note, shorten_json, shorten_text

_MAX_ERROR_CHARS = 4000
_MAX_PAGE_CHARS = 200_000
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.IGNORECASE | re.DOTALL)


def fit_success(
    content: Content,
    response: httpx.Response,
    headers: HeaderValues,
    notes: dict[str, str],
    page: PageReader,
    room: int,
) -> tuple[str, bool]:
    """The text, and whether it was cut. `headers` are the response's, masked."""
    if content.kind in ("empty", "binary") or (content.text == "null" and "status" in notes):
        others = {name: value for name, value in notes.items() if name != "status"}
        place = {"location": headers["location"]} if "location" in headers else {}
        text = f"{status_line(response)}: {_unreadable(content)}.{as_sentences(place | others)}"
        return shorten_text(text, room), len(text) > room
    note = addition(notes, headers, content, room)
    text, truncated = _fitted_page(content, page, room - len(note))
    return with_addition(text, note), truncated or INCOMPLETE in notes


def fit_failure(
    content: Content, response: httpx.Response, headers: HeaderValues, room: int, why: str, *, may_be_applied: bool
) -> tuple[str, bool]:
    """`why` says what belies a status of success."""
    status = f"HTTP {response.status_code}, but {why}" if why else status_line(response)
    status += _advice(response, headers, may_be_applied)
    address = len(headers["location"]) if response.has_redirect_location else 0
    text, truncated = _failure(status, content, min(room, _MAX_ERROR_CHARS + address))
    return shorten_text(text, room), truncated or len(text) > room


def with_remark(outcome: Outcome, why_partial: str) -> Outcome:
    """The last page of a list, saying why that is partial. Its text keeps its form and its limit."""
    outcome = replace(outcome, has_more=True, why_partial=why_partial)
    remark = f"The list may be incomplete: {why_partial}."
    body = outcome.body
    if body is None or body.content.kind in ("empty", "binary"):
        text = with_addition("[]", "," + compact(f"… {remark}")) if body is None else f"{outcome.text} {remark}"
        return replace(outcome, text=shorten_text(text, body.max_chars) if body else text)
    note = worded("list", {"may be incomplete": why_partial}, body.content)
    if len(outcome.text) + len(note) <= body.max_chars:
        return replace(outcome, text=with_addition(outcome.text, note))
    if 2 * len(note) > body.max_chars:
        return outcome
    text, _ = _fitted(body.content, body.max_chars - len(note))
    return replace(outcome, text=with_addition(text, note), truncated=True)


def hides_a_write(response: httpx.Response) -> bool:
    """Whether this failure may follow a write that was applied. After a redirect, it is that of a later request."""
    return response.status_code in (302, 303) or response.is_server_error or response.request.method == "GET"


def _fitted(content: Content, room: int) -> tuple[str, bool]:
    if len(content.text) <= room:
        return content.text, False
    try:
        shortened = content.kind == "json" and shorten_json(written_data(content), room)
        return shortened or shorten_text(content.text, room), True
    except RecursionError:
        return shorten_text(content.text, room), True


def _fitted_page(content: Content, page: PageReader, room: int) -> tuple[str, bool]:
    """A model that follows the cursor of a page that was cut would never see the rest of it, so it is warned."""
    if len(content.text) <= room or not (page.has_more or (page.items and page.scheme.size)):
        return _fitted(content, room)
    reserve = len(_warning(page, len(page.items or ())))
    if room < 2 * reserve:
        return _fitted(content, room)
    text, _ = _fitted(content, room - reserve)
    if content.kind != "json":
        return text + _warning(page, 0), True
    path = page.path if isinstance(at(content.data, page.path or ()), list) else items_path(content.data, is_paged=True)
    if path is None or not (items := at(content.data, path)):
        return text, True
    try:
        shown = at(parse(text), path)
    except (ValueError, RecursionError):  # JSON that is too deep to shorten was cut as text.
        return text, True
    kept = len(shown) - 1 if isinstance(shown, list) else 0
    note = missing_note(len(items) - kept, len(items), "items")
    fitting = min(kept, len(items) * room // len(content.text)) or 1
    return text.replace(note, note[:-1] + compact(_warning(page, fitting))[1:], 1), True


def _warning(page: PageReader, fitting: int) -> str:
    size = page.scheme.size.label if page.scheme.size else None
    skips = " The next page's cursor, link or number skips them." if page.has_more else ""
    if not fitting:
        return f".{skips} Ask for a smaller page{f' with {size}' if size else ''}."
    return f".{skips} A page of {fitting} would fit{f': call again with {size}={fitting}' if size else ''}."


def _advice(response: httpx.Response, headers: HeaderValues, may_be_applied: bool) -> str:
    notes = []
    if response.has_redirect_location:
        notes.append(f"the redirect to {headers['location']} was not followed")
    if wait := retry_after(response):
        notes.append(f"retry after {ceil(min(wait, 10**9))} s")
    if may_be_applied:
        notes.append("the write may have been applied, so check before repeating it")
    return f" ({'; '.join(notes)})" if notes else ""


def _failure(status: str, content: Content, room: int) -> tuple[str, bool]:
    if content.kind == "empty" or len(status) + 2 >= room:
        return status, content.kind != "empty"
    if content.kind == "binary":
        return f"{status}: {_unreadable(content)}", False
    if content.kind == "text" and "html" in content.media_type:
        words = html.unescape(_MARKUP.sub(" ", content.text[:_MAX_PAGE_CHARS])).split()
        content = content._replace(text=" ".join(words))
    text, truncated = _fitted(content, room - len(status) - 2)
    return f"{status}: {text}", truncated


def _unreadable(content: Content) -> str:
    if content.kind != "binary":
        return content.text or "no content"
    return f"{content.media_type[:100] or 'unknown type'}, {len(content.data)} bytes of binary data"
