"""Pairs a value in a reply with the argument that takes it: a cursor that the server gave, or an item's id."""

import re
from typing import Any, NamedTuple

from apim_tools.reply.paging import names
from apim_tools.reply.paging.items import at
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.paging.scheme import Scheme, Slot, whole_number
from apim_tools.reply.paging.signals import Member
from apim_tools.reply.spelling import plain

_ALSO_ON_THE_LAST_PAGE = re.compile("last(?!evaluated)|end|scroll")
_DATE = re.compile(r"\d{4}-\d\d")
_ID_KEYS = ("id", "uuid", "guid", "gid", "sid")
_LIST_ORDER = ("before", "endingbefore", "beforeid", "pagebefore")
"""Where ids don't decide, these mean "earlier in the list"; `max_id` always means "older"."""


class Cursor(NamedTuple):
    slot: Slot
    value: Any
    promises_more: bool = False


def given_cursor(members: list[Member], scheme: Scheme, sent: dict[Slot, Any]) -> Cursor | None:
    pairs = [
        ((member.is_next, fit), Cursor(slot, member.value, not _ALSO_ON_THE_LAST_PAGE.match(member.name)))
        for member in members
        if _may_be_cursor(member)
        for slot in scheme.slots
        if (fit := _fit(member, slot)) and (member.is_next or not _is_echo(member, slot, sent.get(slot)))
    ]
    return max(pairs, key=lambda pair: pair[0])[1] if pairs else _named_start(members, scheme)


def _named_start(members: list[Member], scheme: Scheme) -> Cursor | None:
    """A value such as `nextFileName`, for an argument such as `startFileName`."""
    for slot in scheme.starts:
        wanted = {f"next{slot.name}", re.sub("^(start(ing)?|from|after)", "next", slot.name)}
        for member in members:
            if member.name in wanted and isinstance(member.value, str | int) and not member.is_blank:
                return Cursor(slot, member.value, promises_more=True)
    return None


def markers(members: list[Member], scheme: Scheme) -> dict[Slot, Any]:
    """Some lists have a place in several parts, such as a key's marker and a version's, which must go together."""
    given = {member.name: member.value for member in members if member.name.endswith("marker") and not member.is_blank}
    slots = (slot for slot in scheme.slots if slot.location == "query")
    return {slot: given[name] for slot in slots if (name := f"next{slot.name}") in given}


def _may_be_cursor(member: Member) -> bool:
    if member.is_blank or member.is_link or isinstance(member.value, bool):
        return False
    return not any(map(names.BACKWARD.fullmatch, member.path)) or bool(names.NEXT.fullmatch(member.name))


def _fit(member: Member, slot: Slot) -> int:
    """How likely the argument is to take this member's value, with 0 for not at all."""
    is_number = whole_number(member.value) is not None
    if slot.is_number and not is_number:
        return 0
    if isinstance(member.value, dict | list) and not (slot.location == "json" and "string" not in slot.types):
        return 0
    if (member.name, slot.name, slot.role) == ("end", "from", "cursor"):
        return int(not is_number and not _DATE.match(str(member.value)))
    name = member.name.rpartition("next")[2]
    role = role_of(name) or role_of(name.removeprefix("page"))
    if slot.name in (member.name, name, f"page{name}", f"next{name}"):
        return 5 if member.is_next or slot.role != "before" else 0
    if role == "size" or (name in ("token", "position") and not member.is_next):
        return 0
    if role == slot.role and (member.is_next or role in ("cursor", "after")):
        return 4
    if not names.NEXT.fullmatch(member.name) and role not in ("cursor", "after"):
        return 0
    if slot.role in ("page", "offset"):
        return int(member.is_next and (not is_number or role != "page"))
    return {"cursor": 3, "after": 2, "before": int(member.is_next)}.get(slot.role or "", 0)


def _is_echo(member: Member, slot: Slot, sent: Any) -> bool:
    """Whether a member with an argument's name repeats this page's place, rather than giving the next one's."""
    number = whole_number(member.value)
    if number is not None and slot.role in ("page", "offset"):
        return slot.role == "page" or number <= (whole_number(sent) or 0) + (sent is None or whole_number(sent) == 0)
    return str(member.value) == str(sent) and "scroll" not in slot.name


def id_cursor(
    items: list[Any], scheme: Scheme, sent: dict[Slot, Any], more: bool | None, used: Slot | None
) -> Cursor | None:
    """The id at this page's far end, for an argument such as `starting_after` or `max_id`. `used` took the last one."""
    slots = [slot for slot in scheme.slots if _takes_id(slot, scheme, more)]
    after = next((slot for slot in slots if slot.role != "before"), None)
    before = next((slot for slot in slots if slot.role == "before"), None)
    first, last = _end_ids(items)
    if not slots or first is None or last is None:
        return None
    low = whole_number(first)
    high = whole_number(last)
    descending = None if low is None or high is None or low == high else low > high
    slot = used or _direction(after, before, sent, descending if more is None else None) or slots[0]
    if slot is before:
        backwards = slot.name in _LIST_ORDER and after is not None and (more is not None or descending is None)
        return Cursor(slot, first if backwards or descending is False else last)
    by_age = slot.name.startswith(("since", "min")) or (more is None and before is not None)
    return Cursor(slot, first if descending and by_age else last)


def _direction(after: Slot | None, before: Slot | None, sent: dict[Slot, Any], descending: bool | None) -> Slot | None:
    if after is None or before is None:
        return after or before
    if before.name not in _LIST_ORDER:
        return after if descending is False else before
    if after in sent or before in sent:
        return after if after in sent else before
    return before if descending else after


def _takes_id(slot: Slot, scheme: Scheme, more: bool | None) -> bool:
    if slot.role == "cursor":
        return slot.mentions_id and "last" in slot.about.lower()
    if slot.role not in ("after", "before") or slot.mentions_time:
        return False
    if slot.mentions_id or more:
        return True
    if slot.name == "since":
        return slot.is_number
    return not slot.mentions_cursor and (slot.name not in ("after", "before") or scheme.size is not None)


def _end_ids(items: list[Any]) -> list[Any]:
    """What marks the first item and the last: its cursor, its id, or a first member such as `order_id`."""
    ends = [items[0], items[-1]]
    ids = [at(item, ("cursor",)) or id_of(item) for item in ends]
    key = next(iter(items[0]), "") if isinstance(items[0], dict) else ""
    if None in ids and key.endswith(("_id", "Id", "ID")):
        values = [at(item, (key,)) for item in items]
        if all(isinstance(value, str | int) for value in values) and len(set(values)) == len(values):
            return [values[0], values[-1]]
    return ids


def id_of(item: Any, *, nested: bool = True) -> str | int | None:
    """An item's id; or, for one such as a membership, the id of the only thing in it that has one."""
    if not isinstance(item, dict):
        return item if nested and isinstance(item, str | int) else None
    if isinstance(usual := item.get("id"), str | int):
        return usual
    ids = {plain(key): value for key, value in item.items() if isinstance(value, str | int)}
    if own := [ids[key] for key in _ID_KEYS if key in ids]:
        return own[0]
    inner = [found for value in item.values() if nested and (found := id_of(value, nested=False)) is not None]
    return inner[0] if len(inner) == 1 else None
