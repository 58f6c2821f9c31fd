"""Where a page is, as a change to the first page's request.

The change is made to the finished request, not to the arguments. So it is the same in both layouts, it can carry a
parameter that the description leaves out, and it can never alter the origin or the path.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, unquote_plus

import httpx
from msgspec import json

from apim_tools.http.urls import pair_name, pairs_without, query_pairs, with_pairs
from apim_tools.model.page import Change, Position
from apim_tools.reply.paging import names
from apim_tools.reply.paging.items import at, with_member
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.paging.scheme import Scheme, Slot, whole_number
from apim_tools.reply.spelling import plain
from apim_tools.request.styles import as_text, escaped, query_string
from apim_tools.schema.argument_names import spells

_TEMPLATE = re.compile(r"\{[?&][^{}]*\}")
_PRESENTATION = re.compile("(sort|order)(by|order)?|direction|fields|select|expand|include|format|(api)?version|v")
_SAFE_IN_QUERY = "%!$&'()*+,/:;=?@[]"


class PageRequest(NamedTuple):
    """What paging keeps of a request."""

    first_url: httpx.URL
    position: Position | None
    values: dict[Slot, Any]
    """The paging arguments that were sent."""
    body_filters: tuple[str, ...] = ()
    """The members of the first page's JSON body that a cursor in the body may stand for."""

    @property
    def size(self) -> int | None:
        sizes = (whole_number(value) for slot, value in self.values.items() if slot.role == "size")
        return next(filter(None, sizes), None)


def change_to(slot: Slot, value: Any) -> Change:
    return Change(location=slot.location, path=slot.path, value=value)


def changes_to(values: dict[Slot, Any]) -> Change:
    """For several arguments of the query."""
    pairs = (query_string([(slot.path[0], escaped(as_text(value)))]) for slot, value in values.items())
    return Change(tuple(pairs), tuple(slot.path[0] for slot in values))


def page_request(
    request: httpx.Request, position: Position | None, scheme: Scheme
) -> tuple[httpx.Request, PageRequest]:
    """The request for the page at `position`, made from the first page's."""
    turned = request if position is None else _changed(request, position, scheme.media_type)
    if not (scheme.slots or scheme.sizes):
        return turned, PageRequest(request.url, position, {})
    return turned, PageRequest(request.url, position, _values(turned, scheme), _body_filters(request, scheme))


def linked_page(link: str, first_url: httpx.URL, scheme: Scheme, credentials: Collection[str]) -> Position | None:
    """Only the link's query is taken, less what the first request settled. None if the rest names no page."""
    query = quote(_TEMPLATE.sub("", link).partition("#")[0].partition("?")[2], _SAFE_IN_QUERY, errors="replace")
    barred = [*scheme.barred, *credentials]
    offered = [pair for pair in query.split("&") if pair and not spells(pair_name(pair), barred)]
    own = {pair_name(pair) for pair in query_pairs(first_url)}
    turning = {name for name in own if _turns_the_page(name, scheme) and not spells(name, barred)}
    pairs = [pair for pair in offered if not spells(pair_name(pair), own - turning)]
    sent = {unquote_plus(pair) for pair in query_pairs(first_url)}
    moved = [pair for pair in offered if pair_name(pair) in own - turning and unquote_plus(pair) not in sent]
    if not any(_is_likely_a_place(pair, scheme) for pair in pairs):
        # The list is paged by narrowing one of the caller's own bounds, such as `since`.
        pairs += [pair for pair in moved if names.AMBIGUOUS.fullmatch(plain(pair_name(pair)))][:1]
    if not any(_may_be_a_place(pair_name(pair)) for pair in pairs):
        return None
    # OData's `$top` bounds the whole list, so its next link says how many records remain.
    pairs += [pair for pair in moved if pair_name(pair) == "$top"]
    change = Change(tuple(pairs), tuple(sorted(turning | own & {*map(pair_name, pairs)})))
    improvised = not set(moved) <= set(pairs) or _leads_elsewhere(link, first_url)
    is_opaque = not any(role_of(pair_name(pair)) in ("page", "offset") for pair in pairs)
    filters = filters_in(first_url, scheme, [*map(pair_name, offered)]) if is_opaque else ()
    return Position("link", change, stated=True, improvised=improvised, filters=filters)


def filters_in(first_url: httpx.URL, scheme: Scheme, kept: Collection[str] = ()) -> tuple[str, ...]:
    """The query parameters that the caller chose to narrow or order the list by, less those that are `kept`."""
    held = [*kept, *scheme.barred, *scheme.required, "api-version"]
    given = dict.fromkeys(map(pair_name, query_pairs(first_url)))
    return tuple(name for name in given if not spells(name, held) and role_of(name) not in ("size", "cursor"))


def _body_filters(request: httpx.Request, scheme: Scheme) -> tuple[str, ...]:
    paging = {slot.path[0] for slot in (*scheme.slots, *scheme.sizes) if slot.location == "json"}
    body = _json_body(request) if paging else None
    if not isinstance(body, dict):
        return ()
    return tuple(name for name in body if name not in paging and not spells(name, scheme.barred))


def _leads_elsewhere(link: str, first_url: httpx.URL) -> bool:
    """A gateway and its backend differ in how a path begins, but not in how it ends."""
    ending = link.partition("?")[0].rstrip("/").rpartition("/")[2]
    return bool(ending) and unquote(ending) != first_url.path.rstrip("/").rpartition("/")[2]


def _turns_the_page(name: str, scheme: Scheme) -> bool:
    role = next((slot.role for slot in scheme.slots if slot.path == (name,)), None)
    if role in ("page", "offset"):
        return True
    if plain(name) in ("after", "before"):
        return role is not None
    role = role or role_of(name)
    return role not in (None, "size") and not names.AMBIGUOUS.fullmatch(plain(name))


def _is_likely_a_place(pair: str, scheme: Scheme) -> bool:
    name = pair_name(pair)
    value = unquote_plus(pair.partition("=")[2])
    is_unknown = _may_be_a_place(name) and not names.AMBIGUOUS.fullmatch(plain(name))
    return _turns_the_page(name, scheme) or (is_unknown and any(map(str.isdigit, value)))


def _may_be_a_place(name: str) -> bool:
    """True for `page` and `at`, and false for `limit` and `sort`."""
    return role_of(name) != "size" and not _PRESENTATION.fullmatch(plain(name))


def _changed(request: httpx.Request, position: Position, media_type: str) -> httpx.Request:
    change = position.change
    url = (
        with_pairs(request.url, pairs_without(request.url, position.filters)) if position.drops_filters else request.url
    )
    headers = request.headers.copy()
    content = request.content
    pair = query_string([(name, escaped(as_text(change.value))) for name in change.path[:1]])
    match change.location:
        case "":
            url = with_pairs(url, [*pairs_without(url, change.without), *change.pairs])
        case "query":
            url = with_pairs(url, [*pairs_without(url, change.path), pair])
        case "header":
            headers[change.path[0]] = as_text(change.value)
        case "form":
            others = [one for one in content.decode().split("&") if one and pair_name(one) not in change.path]
            content = "&".join([*others, pair]).encode()
        case "json":
            body = with_member(_json_body(request), change.path, change.value)
            dropped = position.body_filters if position.drops_filters else ()
            content = json.encode({name: value for name, value in body.items() if name not in dropped})
    if change.location in ("form", "json"):
        headers.setdefault("Content-Type", media_type)
        headers.pop("Content-Length", None)
    return httpx.Request(request.method, url, headers=headers, content=content or None)


def _json_body(request: httpx.Request) -> Any:
    with suppress(ValueError):
        return json.decode(request.content)
    return None


def _values(request: httpx.Request, scheme: Scheme) -> dict[Slot, Any]:
    def sent_in(location: str) -> Any:
        if location == "json":
            return _json_body(request)
        if location == "header":
            return {slot.path[0]: request.headers.get(slot.path[0]) for slot in slots}
        return dict(parse_qsl((request.url.query if location == "query" else request.content).decode()))

    slots = (*scheme.slots, *scheme.sizes)
    sent = {location: sent_in(location) for location in {slot.location for slot in slots}}
    return {slot: value for slot in slots if (value := at(sent[slot.location], slot.path)) is not None}
