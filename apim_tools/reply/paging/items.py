"""Finds a page's records in its JSON, and tells a page from a single record that holds a list."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from apim_tools.model.page import Path
from apim_tools.reply.envelope import envelope_of
from apim_tools.reply.paging import names
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.spelling import plain

_LEVELS = 4
_MOST_MEMBERS = 60  # An object with more is a map of records, or one wide record.
_LIST = re.compile(
    "data|items?|results?|values?|records|entries|elements|content|rows|hits|list|objects|resources|edges|nodes"
    "|docs|matches|collection|(hydra)?member|features|entry|ids"
)
_ASIDE = re.compile(
    "included?s?|errors?|warnings?|links?|schemas|facets|aggregations|sort|order|columns|fields|filters?|context"
    "|meta(data)?|.*pag(ing|ination)"
)
_WRAPPER = re.compile("d|embedded|.*(response|results?)|payload|body|feed")
_IDENTITY = re.compile("id|uuid|guid|gid|sid|key|sha|slug|login|username|name|title|email|(created|updated)(at|on)?")
_ID = re.compile("id|uuid|guid|gid|sid|key|sha|slug|login|username|email")
_ABOUT_THE_REPLY = re.compile(
    "ok|success|status(code)?|code|msg|message|object|kind|type|(api)?version|url|uri|href|self|etag|took|time(dout)?"
    "|timestamp|requestid|query|end|empty|shards|maxscore|odata.*|prev.*|first.*|last.*"
)
_FLAGS = (names.LAST, names.CUT, names.INCOMPLETE)
_SIGNALS = (names.NEXT, names.MORE, names.PAGE_COUNT)


def items_of(data: Any) -> list[Any] | None:
    """The records of a list or a page. None for a single record, even one that holds a list."""
    path = path_in_pair(data) or items_path(data)
    return None if path is None else at(data, path)


def items_path(data: Any, noun: str = "", *, is_paged: bool = False) -> Path | None:
    """The keys that lead to the records. `noun` may name them, and `is_paged` says that a list is to be expected."""
    if not isinstance(data, dict):
        return () if isinstance(data, list) else None
    found = [*_lists(data, noun, is_paged, _LEVELS)]
    if not found and is_paged and not _is_record(data):
        # The records themselves may be what other APIs put beside theirs, such as links or filters.
        lists = [key for key, value in data.items() if _holds_things(value) and not key.startswith("error")]
        found = [(key,) for key in lists if not _fields_beside(data, key)]
    return max(found, key=lambda path: _likelihood(path, at(data, path), noun), default=None)


def at(data: Any, path: Path) -> Any:
    for key in path:
        if isinstance(data, dict):
            data = data.get(key)
        elif _is_index(key, data):
            data = data[int(key)]
        else:
            return None
    return data


def _is_index(key: str, node: Any) -> bool:
    return isinstance(node, list) and key.isdecimal() and int(key) < len(node)


def beside_rows(array: list[Any]) -> dict[str, Any] | None:
    """What a pair such as `[metadata, rows]` or `[rows, total]` says of its rows. None for an array of records."""
    path = path_in_pair(array)
    if not path:
        return None
    other = array[1 - int(path[0])]
    return other if isinstance(other, dict) else {"totalcount": other}


def path_in_pair(data: Any) -> Path:
    """The index of the rows in a pair such as `[metadata, rows]`. Empty for any other data."""
    if not isinstance(data, list) or len(data) != 2:
        return ()
    first, second = data
    if isinstance(second, list | None) and _is_metadata(first):
        return ("1",)
    if not isinstance(first, list):
        return ()
    is_counted = type(second) is int and all(isinstance(row, dict) for row in first)
    return ("0",) if is_counted or _is_metadata(second) else ()


def _is_metadata(node: Any) -> bool:
    if not isinstance(node, dict) or _is_record(node):
        return False
    return _has_total(node) or _goes_on(node) or any(role_of(key) in ("page", "offset") for key in node)


def is_lone_count(key: str, value: Any) -> bool:
    """Whether this is a number such as `matches` or `remaining`, whose name alone would not show that it is a count."""
    return type(value) is int and (plain(key) == "remaining" or bool(names.LONE_TOTAL.fullmatch(plain(key))))


def with_member(node: Any, path: Path, value: Any) -> Any:
    """A copy of the node with this value at the path."""
    if not path:
        return value
    if _is_index(path[0], node):
        index = int(path[0])
        return [*node[:index], with_member(node[index], path[1:], value), *node[index + 1 :]]
    members = node if isinstance(node, dict) else {}
    return members | {path[0]: with_member(members.get(path[0]), path[1:], value)}


def is_bare_envelope(data: Any) -> bool:
    """Whether this is a page with its list left out, as many servers send an empty one."""
    if isinstance(data, list):
        return not at(data, path_in_pair(data))
    if not isinstance(data, dict):
        return data is None
    return not _is_a_complaint(data) and all(
        not value or tells_of_the_list(plain(key)) or (_is_wrapper(plain(key)) and _is_flat_envelope(value))
        for key, value in data.items()
    )


def is_keyed_list(data: Any) -> bool:
    """Whether this is, or wraps, an object whose members are records of one shape, as where they are keyed by id."""
    if not isinstance(data, dict) or _is_record(data):
        return False
    nodes = [data, *(value for value in data.values() if isinstance(value, dict))]
    shapes = ([tuple(one) if isinstance(one, dict) else () for one in node.values()] for node in nodes)
    return any(len(found) > 1 and len(set(found)) == 1 and found[0] for found in shapes)


def _is_a_complaint(data: dict[str, Any]) -> bool:
    is_only_a_message = bool(data.get("message")) and data.keys() <= {"message", "code", "status"}
    return is_only_a_message or envelope_of(data).tells_of_failure


def _is_flat_envelope(data: Any) -> bool:
    return isinstance(data, dict) and all(not value or tells_of_the_list(plain(key)) for key, value in data.items())


def _lists(node: Any, noun: str, is_paged: bool, levels: int) -> Iterator[Path]:
    if not isinstance(node, dict) or not levels or len(node) > _MOST_MEMBERS:
        return
    for key, value in node.items():
        if isinstance(value, list) and _may_be_records(node, key, noun, is_paged):
            yield (key,)
        elif isinstance(value, dict) and _may_wrap_records(node, key, is_paged):
            yield from ((key, *path) for path in _lists(value, noun, is_paged or _goes_on(node), levels - 1))


def _may_be_records(node: dict[str, Any], key: str, noun: str, is_paged: bool) -> bool:
    name = plain(key)
    if _ASIDE.fullmatch(name) and name != noun:
        return False
    is_named = name == noun or bool(_LIST.fullmatch(name))
    is_record = _is_record(node)
    if is_record and not (is_named or is_paged):
        return False
    others = _fields_beside(node, key)
    if is_record:  # It takes two signs to show that this is a page which has an id or a name.
        has_place = any(role_of(other) in ("size", "page", "offset") for other in node)
        is_titled = is_named and not any(_ID.fullmatch(plain(other)) for other in node)
        is_counted = has_place or is_titled or name == noun or (is_named and len(others) == 1 and _has_total(node))
        return _goes_on(node) or (is_paged and is_counted)
    if is_paged or name == noun or not others or _goes_on(node):
        return True
    if is_named:
        is_a_bill = "total" in node and any(names.OF_A_BILL.fullmatch(plain(other)) for other in others)
        return (_has_total(node) and not is_a_bill) or not any(isinstance(node[other], str) for other in others)
    return _has_total(node) and "total" not in node  # A bare `total` is as often a price.


def _may_wrap_records(node: dict[str, Any], key: str, is_paged: bool) -> bool:
    name = plain(key)
    if _is_record(node):
        return name == "embedded" and _goes_on(node)
    if _ASIDE.fullmatch(name) and name != "meta":
        return False
    return is_paged or _is_wrapper(name) or not _fields_beside(node, key)


def _fields_beside(node: dict[str, Any], key: str) -> list[str]:
    others = (other for other in node if other != key and not tells_of_the_list(plain(other)))
    return [other for other in others if not (is_lone_count(other, node[other]) or _is_tally(other, node[other]))]


def _is_tally(key: str, value: Any) -> bool:
    return isinstance(value, dict) and bool(names.TALLY.fullmatch(plain(key))) and _has_total(value)


def _is_record(node: dict[str, Any]) -> bool:
    return any(isinstance(node[key], str | int) for key in filter(_identifies, node))


@lru_cache(maxsize=4096)
def _identifies(key: str) -> bool:
    return not key.startswith("@") and bool(_IDENTITY.fullmatch(plain(key)))


def _holds_things(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and "rel" not in value[0]


def _is_wrapper(name: str) -> bool:
    return bool(_WRAPPER.fullmatch(name) or _LIST.fullmatch(name))


def _has_total(node: dict[str, Any]) -> bool:
    return any(names.TOTAL.fullmatch(plain(key)) or names.COUNT.fullmatch(plain(key)) for key in node)


def _goes_on(node: dict[str, Any]) -> bool:
    """Whether the object has a place for saying that there is another page."""
    holders = [value for key, value in node.items() if names.HOLDER.fullmatch(plain(key))]
    keys = [key for holder in (node, *holders) if isinstance(holder, dict) for key in islice(holder, _MOST_MEMBERS)]
    links = [link for holder in holders if isinstance(holder, list) for link in holder[:_MOST_MEMBERS]]
    if "next" in map(relation_of, links):
        return True
    return any(signal.fullmatch(plain(key)) for key in keys if key != "pages" for signal in _SIGNALS)


def relation_of(link: Any) -> str:
    return plain(str(link.get("rel") or link.get("relation") or "")) if isinstance(link, dict) else ""


@lru_cache(maxsize=4096)
def tells_of_the_list(name: str) -> bool:
    patterns = (_ABOUT_THE_REPLY, _ASIDE, names.HOLDER, names.TOTAL, names.COUNT, names.REMAINING, *_SIGNALS, *_FLAGS)
    return any(pattern.fullmatch(name) for pattern in patterns) or role_of(name) is not None


def _likelihood(path: Path, items: list[Any], noun: str) -> tuple[bool, bool, bool, int]:
    name = plain(path[-1])
    is_named = name == noun or bool(_LIST.fullmatch(name))
    return is_named, name in (noun, "ids"), bool(items) and isinstance(items[0], dict), len(items) - len(path)
