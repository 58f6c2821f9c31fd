"""Fitting a reply into so many characters. JSON stays valid, loses whole items, and says how many."""

import re
from itertools import islice
from typing import Any

from apim_tools.reply.decoding import compact

_ESSENTIAL = re.compile(
    r"next|prev|cursor|continu|pag(e|ing|ination)|link|total|count$|more|offset|after|marker|bookmark|scroll|token"
    r"|^meta|^(error|message|detail)",
    re.IGNORECASE,
)
_MAX_DEPTH = 16
_MANY = 10
_USEFUL = 80  # Less room than this shows nothing of a value but the note that it was cut.
_GLANCE = 500  # How many values are looked at to guess which part of a reply is the largest.


def shorten_text(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    kept = room - len(_text_note(len(text)))
    return text[:kept] + _text_note(len(text) - kept) if kept > 0 else f"{text[: max(room - 1, 0)]}…"[: max(room, 0)]


def shorten_json(value: Any, room: int, depth: int = 0, size: int | None = None) -> str:
    """Empty where not even a placeholder fits. `size` is the length of the value's compact text, if it is known."""
    size = size or len(compact(value))
    text = '"…"'
    if size <= room:
        return compact(value)
    if isinstance(value, str):
        text = _string(value, room)
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        text = _array(value, room, depth + 1, size)
    elif isinstance(value, dict) and value and depth < _MAX_DEPTH:
        text = _object(value, room, depth + 1, size)
    return next((candidate for candidate in (text, '"…"') if len(candidate) <= room), "")


def _text_note(missing: int) -> str:
    return f"… [truncated: {missing} more characters]"


def missing_note(missing: int, total: int, noun: str) -> str:
    return f'"… truncated: {missing} more of {total} {noun} not shown"'


def _string(value: str, room: int) -> str:
    length = room - 2
    while len(text := compact(shorten_text(value, length))) > room and length > 0:
        length = min(length - 1, length * room // len(text))  # Escapes take more room than their characters.
    return text


def _array(items: list[Any], room: int, depth: int, size: int) -> str:
    total = len(items)
    left = room - 2 - (len(missing_note(total, total, "items")) if total > 1 else 0)
    sizes = _sizes(items, size - total - 1) if 0 < total <= _MANY else (len(compact(item)) for item in items)
    kept: list[str] = []
    for item, item_size in zip(items, sizes, strict=True):
        if item_size >= left:
            is_rows_of_a_pair = total == 2 and isinstance(item, list) and isinstance(items[0], dict)
            if (not kept or is_rows_of_a_pair) and left > _USEFUL:
                kept.append(shorten_json(item, left - 1, depth, item_size))
            break
        kept.append(compact(item))
        left -= item_size + 1
    notes = [missing_note(total - len(kept), total, "items")] if len(kept) < total else []
    return f"[{','.join(kept + notes)}]"


def _object(members: dict[str, Any], room: int, depth: int, size: int) -> str:
    """Paging links and error messages come first; then small members stay whole, and large ones share the rest."""
    total = len(members)
    most = max(room // 4, _GLANCE)
    if total > 2 * most:  # Few of so many can be shown, and paging members are at one end or the other.
        members = {key: members[key] for key in [*islice(members, most), *[*islice(reversed(members), most)][::-1]]}
        size = len(compact(members))
    key_costs = sum(map(_key_cost, members))
    sizes = dict(zip(members, _sizes(list(members.values()), size - key_costs - 1), strict=True))
    kept = {key: compact(members[key]) for key in _vital(sizes, room * 3 // 4)}
    rest = sorted((key for key in sizes if key not in kept), key=sizes.__getitem__)
    left = room - 2 - key_costs - sum(map(len, kept.values()))
    if sum(min(sizes[key], _USEFUL) for key in rest) > left or _is_collection(members):
        return _some_members(members, sizes, kept, room, depth, total)
    for done, key in enumerate(rest):
        share = max(left // (len(rest) - done), min(sizes[key], _USEFUL))
        kept[key] = shorten_json(members[key], share, depth, sizes[key])
        left -= len(kept[key])
    return _joined({key: kept[key] for key in members})


def _sizes(values: list[Any], total: int) -> list[int]:
    """The length of each value's text. The largest is found by subtraction, or each level would encode it again."""
    weights = [_weight(value, _GLANCE // len(values)) for value in values]
    largest = max(range(len(values)), key=weights.__getitem__, default=None)
    sizes = [0 if index == largest else len(compact(value)) for index, value in enumerate(values)]
    return [size or total - sum(sizes) for size in sizes]


def _weight(value: Any, steps: int) -> int:
    """A guess at a value's size, from its first few parts. A wrong guess costs only time."""
    parts = [value]
    for part in parts:
        if isinstance(part, list | dict) and len(parts) < steps:
            parts += islice(part.values() if isinstance(part, dict) else part, steps - len(parts))
    return sum(
        len(part) * (1 if isinstance(part, str) else 20) for part in parts if isinstance(part, str | list | dict)
    )


def _vital(sizes: dict[str, int], room: int) -> list[str]:
    chosen = []
    for key in sorted(filter(_ESSENTIAL.search, sizes), key=sizes.__getitem__):
        room -= _key_cost(key) + sizes[key]
        if room >= 0:
            chosen.append(key)
    return chosen


def _is_collection(members: dict[str, Any]) -> bool:
    """Records keyed by id are cut like an array's items: a few whole ones are of more use than a scrap of each."""
    return len(members) > _MANY and all(isinstance(value, dict) for value in members.values())


def _some_members(
    members: dict[str, Any], sizes: dict[str, int], vital: dict[str, str], room: int, depth: int, total: int
) -> str:
    kept = dict(vital)
    left = room - len(_joined(kept | {"…": missing_note(total, total, "members")}))
    bulk = max(sizes, key=sizes.__getitem__)
    share = left // 2 - _key_cost(bulk)
    # A member that is most of the reply gets half the room, so that many small ones can't crowd it out.
    if bulk not in kept and share > _USEFUL and 2 * sizes[bulk] > sum(sizes.values()):
        kept[bulk] = shorten_json(members[bulk], share, depth, sizes[bulk])
        left -= _key_cost(bulk) + len(kept[bulk])
    for key in members:
        if key not in kept and (cost := _key_cost(key) + sizes[key]) <= left:
            kept[key] = compact(members[key])
            left -= cost
    first = next((key for key in members if key not in kept), None)
    if first is not None and len(kept) == len(vital) and left - _key_cost(first) > _USEFUL // 2:
        kept[first] = shorten_json(members[first], left - _key_cost(first), depth, sizes[first])
    note = {"…": missing_note(total - len(kept), total, "members")} if len(kept) < total else {}
    return _joined({key: kept[key] for key in members if key in kept} | note)


def _key_cost(key: str) -> int:
    return len(compact(key)) + len(":,")


def _joined(texts: dict[str, str]) -> str:
    return "{" + ",".join(f"{compact(key)}:{text}" for key, text in texts.items()) + "}"
