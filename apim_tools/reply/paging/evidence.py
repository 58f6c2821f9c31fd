"""What one page shows of whether its list is whole. Nothing is decided here."""

from typing import Any
from urllib.parse import parse_qsl

from apim_tools.model.page import Evidence
from apim_tools.reply.paging import names
from apim_tools.reply.paging.items import tells_of_the_list
from apim_tools.reply.paging.names import role_of
from apim_tools.reply.paging.position import PageRequest
from apim_tools.reply.paging.scheme import Scheme, Slot, whole_number
from apim_tools.reply.paging.signals import Signals
from apim_tools.reply.spelling import plain

_PLACE: tuple[names.Role, ...] = ("size", "page", "offset")


def evidence_of(
    scheme: Scheme, asked: PageRequest, signals: Signals, items: list[Any] | None, complains: bool, dead_end: str | None
) -> Evidence:
    """`complains` says that the reply reports errors beside its records."""
    if items is None or not (signals.members or scheme.is_paged or asked.position):
        return Evidence(length=len(items or ()), says_more=bool(signals.more), dead_end=dead_end)
    numbers = _numbers_asked(asked)
    return Evidence(
        length=len(items),
        offset=numbers.get("offset"),
        number=numbers.get("page"),
        began_midway=asked.position is None and any(_skips_records(*sent) for sent in asked.values.items()),
        size=size_of(scheme, asked, signals),
        size_is_confirmed=signals.echo("size") is not None,
        total=_total(scheme, asked, signals, items),
        total_pages=_total_pages(scheme, signals, len(items)),
        says_more=signals.stops_short,
        doubt=_doubt(signals, complains),
        dead_end=dead_end,
    )


def size_of(scheme: Scheme, asked: PageRequest, signals: Signals) -> int | None:
    return signals.echo("size") or asked.size or (scheme.size.default if scheme.size else None) or None


def _numbers_asked(asked: PageRequest) -> dict[names.Role | None, int]:
    """The offset or page number in the request, also where only the server's link named it."""
    linked = parse_qsl("&".join(asked.position.change.pairs)) if asked.position else []
    sent = [
        *((role_of(name), value) for name, value in linked),
        *((slot.role, value) for slot, value in asked.values.items()),
    ]
    numbers = ((role, whole_number(value)) for role, value in sent if role in ("page", "offset"))
    return {role: number for role, number in numbers if number is not None}


def _skips_records(slot: Slot, value: Any) -> bool:
    if slot.role == "size":
        return slot.name == "top"  # It bounds the whole list.
    if slot.name in ("since", "token"):
        return False  # These are more often a filter and a credential.
    first = 0 if 0 in (slot.default, slot.minimum) or slot.name in ("offset", "skip") else 1
    return str(value) not in ("", "*", "0", str(first))


def _total(scheme: Scheme, asked: PageRequest, signals: Signals, items: list[Any]) -> int | None:
    """None unless the number counts the list's records. A bare `total` may be a price."""
    total = signals.total(len(items))
    if total is None or total not in signals.numbers(names.RECORD_TOTAL) + signals.numbers(names.FILTERED_TOTAL):
        # An estimate can't contradict a list that was paged to its end, but it does one that can't be paged.
        return total if signals.total_is_rough and not (scheme.slots or asked.position) else None
    in_a_header = any(member.is_header and member.number == total for member in signals.members)
    tells_of_paging = signals.more is not None or signals.has_no_next or any(map(signals.echo, _PLACE))
    is_a_count = signals.numbers(names.TOTAL_COUNT) or signals.numbers(names.HITS)
    if scheme.is_paged or asked.position or in_a_header or tells_of_paging or is_a_count:
        return total
    return None if _may_be_a_sum(total, items, signals) else total


def _may_be_a_sum(total: int, items: list[Any], signals: Signals) -> bool:
    """Whether the reply reads like a bill, or the total is what one field of its records adds up to."""
    records = [item for item in items if isinstance(item, dict)]
    if not records:
        return bool(items) and all(type(item) in (int, float) for item in items)
    beside = [member.name for member in signals.members if member.name != "total"]
    if any(map(names.OF_A_BILL.fullmatch, [*beside, *map(plain, records[0])])):
        return True
    columns = ([record.get(key) for record in records] for key in records[0] if key != "id")
    return any(sum(value for value in column if isinstance(value, int)) == total for column in columns)


def _total_pages(scheme: Scheme, signals: Signals, length: int) -> int | None:
    """`page_count` may count this page's records, and `pages` those of a document."""
    pages = next(iter(signals.numbers(names.PAGE_COUNT)), None)
    number = signals.echo("page")
    if pages is None and number == 1:
        return next(iter(signals.numbers(names.LAST_PAGE)), None)
    is_paged = scheme.is_paged or number is not None or any(one.name == "totalpages" for one in signals.members)
    return pages if (is_paged or _has_lone_page_count(signals)) and pages != length else None


def _has_lone_page_count(signals: Signals) -> bool:
    """Whether the reply counts pages, and has no field of a document whose pages those could be."""
    counts = [one for one in signals.members if names.PAGE_COUNT.fullmatch(one.name) and one.name != "pages"]
    fields = [one.name for one in signals.members if len(one.path) == 1 and not one.is_header]
    return bool(counts) and all(map(tells_of_the_list, fields))


def _doubt(signals: Signals, complains: bool) -> str | None:
    flag = signals.raised(names.INCOMPLETE)
    if flag:
        return f"the server marks its results as incomplete ({flag})"
    if signals.warns_of_a_cut:
        return "the server warns that it cut the results"
    return "the server reports errors beside the records" if complains or signals.failed_parts else None
