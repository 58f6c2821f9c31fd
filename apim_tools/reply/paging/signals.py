"""What a reply says about the rest of its list, in its headers and beside its records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from msgspec import DecodeError, json

from apim_tools.http.headers import HeaderValues
from apim_tools.model.page import Path
from apim_tools.reply.paging import names
from apim_tools.reply.paging.items import beside_rows, is_lone_count, relation_of
from apim_tools.reply.paging.scheme import whole_number
from apim_tools.reply.spelling import plain

_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r""";\s*rel\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;,]*))""", re.IGNORECASE)
_PAGE_RELATIONS = ("next", "prev", "previous", "first", "last")
_NO_RESULTS = re.compile(r"""results\s*=\s*["']?false""")
_RANGE = re.compile(r"(?!bytes)(?:\w+[ =])?(?:\d+-\d+|\*)/(\d{1,18})")
_URL = re.compile(r"https?://|[^?\s]*\?[^=\s]+=")
_INITIALS = re.compile(r"^(x-)?\w{2,3}-(?=after|before)")
_EVERY_REPLY_HAS = {"content-type", "content-length", "transfer-encoding", "connection", "date", "server", "vary"}
_ABOUT_OTHER_THINGS = re.compile("limit|quota|time|duration|cost|total-size")
_PAGE_SIZE = re.compile("(page|pagination)?limit|.*perpage|pagesize|pagelen|maxresults")  # `size` may count this page.
_XML_WRAPPER = re.compile("body|.*(response|result|list)")
_NOTICE = re.compile("warnings?|notices?|notes?|messages?|status|moreresults")
_WAS_CUT = re.compile(
    r"\b(results?|list|response|output) (set )?((is|are|was|were|ha(s|ve) been|may be) )?(truncated|incomplete|capped)"
    r"|\b(partial results|only the first \d)|^(partial|more_results_after_limit)$",
    re.IGNORECASE,
)
_FLAG_WORDS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_COUNTS_OF_THE_LIST = (names.RECORD_TOTAL, names.FILTERED_TOTAL, names.PAGE_COUNT, names.REMAINING)
_LEVELS = 5
_MOST_MEMBERS = 100


class Member(NamedTuple):
    """A header, or a member of the body. `path` holds plain names."""

    path: tuple[str, ...]
    value: Any
    is_header: bool = False

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def number(self) -> int | None:
        """Its value as a count, which may be wrapped, as in `"total": {"value": 35}`."""
        return whole_number(self.value.get("value") if isinstance(self.value, dict) else self.value)

    @property
    def is_next(self) -> bool:
        """Whether it tells where the next page is, as `next_cursor` and `links.next.href` do."""
        return self.value is not True and any(map(names.NEXT.fullmatch, self.path[-2:]))

    @property
    def is_blank(self) -> bool:
        values = self.value.values() if isinstance(self.value, dict) else [self.value]
        zero = (0, "0") if self.is_next or self.name == "cursor" else ()
        return all(value in (None, "", "null", [], -1, *zero) for value in values)

    @property
    def is_link(self) -> bool:
        if not (self.is_next and isinstance(self.value, str)):
            return False
        return bool(_URL.match(self.value) or (names.ADDRESS.fullmatch(self.name) and "/" in self.value))

    @property
    def flag(self) -> bool | None:
        """Its value as a flag, which may be written as a number or a word."""
        if isinstance(self.value, str):
            return _FLAG_WORDS.get(self.value.lower())
        return bool(self.value) if self.value in (0, 1) else None

    @property
    def says_more(self) -> bool | None:
        """None unless it is a flag such as `has_more` or `isLast`."""
        if self.flag is not None and names.MORE.fullmatch(self.name):
            return self.flag
        return not self.value if isinstance(self.value, bool) and names.LAST.fullmatch(self.name) else None


class Signals:
    def __init__(
        self, status: int, headers: HeaderValues, data: Any, items_path: Path, declared: dict[str, str]
    ) -> None:
        body = beside_rows(data) if isinstance(data, list) else data
        found = [*_in_body(body, items_path, ()), *_in_headers(headers)]
        found += _in_tallies(found)
        self.is_a_range = status == 206 and not headers.get("content-range", "").startswith("bytes")
        """Whether the status says that these records are a part of the list."""
        self.members = _as_declared(found, data, declared) if declared else found
        self.more: bool | None = None
        """What the first flag such as `has_more` or `isLast` says."""
        self.links: list[str] = []
        self.has_next = may_be_last = False
        for member in self.members:
            if self.more is None:
                self.more = member.says_more
            if member.is_next:
                self.has_next |= not member.is_blank
                if member.is_link:
                    self.links.append(member.value)
                may_be_last = True
            elif member.name in ("prev", "previous", "first", "last") and "link" in member.path[0]:
                may_be_last = True
        self.has_no_next = may_be_last and not self.has_next
        """Whether the next page's place is blank, or there are links to other pages and none to the next."""

    def total(self, on_this_page: int) -> int | None:
        """How many records the whole list has."""
        given = self.numbers(names.FILTERED_TOTAL) or self.numbers(names.TOTAL_COUNT) or self.numbers(names.TOTAL)
        totals = [n for n in given if n >= on_this_page]
        return next(iter(totals or [n for n in self.numbers(names.COUNT) if n > on_this_page]), None)

    def numbers(self, name: re.Pattern[str]) -> list[int]:
        values = (member.number for member in self.members if name.fullmatch(member.name))
        return [value for value in values if value is not None]

    def raised(self, name: re.Pattern[str]) -> str | None:
        """The name of such a flag that is set."""
        given = (member for member in self.members if name.fullmatch(member.name) and member.value)
        return next((member.name for member in given if member.flag is not False and member.value != "0"), None)

    def echo(self, role: names.Role) -> int | None:
        """The size, offset or number that the reply gives for this page itself."""
        for member in self.members:
            is_own = not member.is_next and not any(map(names.BACKWARD.fullmatch, member.path[:-1]))
            is_plain = role != "size" or _PAGE_SIZE.fullmatch(member.name)
            if is_own and is_plain and names.role_of(member.name) == role and member.number is not None:
                return member.number
        return None

    @property
    def total_is_rough(self) -> bool:
        """Whether the total is an estimate, or only a lower bound."""
        return any(
            names.ESTIMATE.fullmatch(one.name) or (one.name, one.value) == ("relation", "gte") for one in self.members
        )

    @property
    def stops_short(self) -> bool:
        """Whether a flag or a count of the remaining records says that the list goes on after this page."""
        is_incomplete = any(one.value is False and names.COMPLETE.fullmatch(one.name) for one in self.members)
        has_remainder = any(self.numbers(names.REMAINING)) or self._has_lone_remainder
        return bool(self.more or is_incomplete or self.raised(names.CUT) or has_remainder)

    @property
    def _has_lone_remainder(self) -> bool:
        """A bare `remaining` may be a quota's, so it counts only where nothing else tells where the list ends."""
        found = next((one for one in self.members if one.name == "remaining" and not one.is_header), None)
        if found is None or not found.number or self.more is False or self.has_no_next or self.numbers(names.TOTAL):
            return False
        beside = [one.name for one in self.members if one.path[:-1] == found.path[:-1] and not one.is_header]
        return not any(map(names.OF_A_QUOTA.fullmatch, [*found.path, *beside]))

    @property
    def warns_of_a_cut(self) -> bool:
        notices = (str(one.value) for one in self.members if _NOTICE.fullmatch(one.name))
        return any(map(_WAS_CUT.search, notices))

    @property
    def failed_parts(self) -> bool:
        """Whether some of the servers that were searched did not answer."""
        return any(
            one.name == "shards" and isinstance(one.value, dict) and one.value.get("failed") for one in self.members
        )


def xml_listing(xml: dict[str, Any]) -> dict[str, Any]:
    """The members of the element that holds an XML document's list, and of the wrappers round it."""
    members: dict[str, Any] = {}
    for name, value in xml.items():
        is_wrapper = len(xml) == 1 or _XML_WRAPPER.fullmatch(plain(name))
        members |= xml_listing(value) if is_wrapper and isinstance(value, dict) else {name: value}
    return members


def links_in(header: str) -> dict[str, str]:
    """The addresses in a `Link` header that lead to other pages, by their relation."""
    links: dict[str, str] = {}
    for url, parameters in _LINK.findall(header):
        relations = _RELATION.search(f";{parameters}")
        words = "".join(relations.groups("")).lower().split() if relations else []
        links |= {word: url for word in words if word in _PAGE_RELATIONS}
    return links


def total_in(headers: HeaderValues) -> int | None:
    if "total" not in " ".join(headers) and "content-range" not in headers:
        return None  # Every call comes here, and most have neither.
    totals = (whole_number(member.value) for member in _in_headers(headers) if names.TOTAL.fullmatch(member.name))
    return next((total for total in totals if total is not None), None)


def select(query: str, data: Any) -> tuple[Path | None, Any]:
    """The keys and the value of the last thing that a JSONPath selects."""
    from jsonpath import JSONPathError, finditer  # Few descriptions have a paging extension.

    query = re.sub(r"\(@\.length\s*-\s*1\)", "-1", query).removesuffix("[*]")
    with suppress(JSONPathError):
        for match in reversed([*finditer(query, data)] if query and isinstance(data, dict | list) else []):
            return tuple(map(str, match.parts)), match.obj
    return None, None


def _as_declared(found: list[Member], data: Any, declared: dict[str, str]) -> list[Member]:
    """What a paging extension names comes first. Where it names the next page, only flags count beside that."""
    if declared.keys() & {"link", "cursor"}:
        found = [member for member in found if not member.is_next and isinstance(member.value, bool)]
    named = {"link": "nextlink", "cursor": "nextcursor", "pages": "totalpages"}
    return [Member((named[what],), select(path, data)[1]) for what, path in declared.items() if what in named] + found


def _in_tallies(members: list[Member]) -> list[Member]:
    """The counts of records in an object such as `stats`. A total beside the records outranks them."""
    tallies = [one for one in members if isinstance(one.value, dict) and names.TALLY.fullmatch(one.name)]
    if not tallies or any(one.number is not None and names.RECORD_TOTAL.fullmatch(one.name) for one in members):
        return []
    inner = [one for tally in tallies for one in _in_body(tally.value, (), tally.path)]
    counts = [one for one in inner if any(name.fullmatch(one.name) for name in _COUNTS_OF_THE_LIST)]
    is_a_bill = any(names.OF_A_BILL.fullmatch(one.name) for one in inner if one not in counts)
    return [one for one in counts if not (is_a_bill and one.name == "total")]


def _in_headers(headers: HeaderValues) -> Iterator[Member]:
    for name, value in headers.items():
        if name == "link":
            # Some servers always give a next link, and mark the one that leads to nothing.
            ends = {url for url, rest in _LINK.findall(value) if _NO_RESULTS.search(rest)}
            yield from (
                Member(("link", f"{rel}link" if rel == "next" else rel), None if url in ends else url)
                for rel, url in links_in(value).items()
            )
        elif name == "content-range" and (match := _RANGE.fullmatch(value)):
            yield Member(("total",), match[1], is_header=True)
        elif "pagina" in name and value.startswith("{"):
            with suppress(DecodeError, RecursionError):
                yield from (one._replace(is_header=True) for one in _in_body(json.decode(value), (), ()))
        elif name not in _EVERY_REPLY_HAS and not _ABOUT_OTHER_THINGS.search(name):
            given = {"true": True, "false": False}.get(value.lower(), value)
            yield Member((plain(_INITIALS.sub("", name)),), given, is_header=True)


def _in_body(node: Any, items_path: Path, path: tuple[str, ...]) -> Iterator[Member]:
    """The members on the way to the records, and those of the objects that tell of the list."""
    if not isinstance(node, dict) or len(path) == _LEVELS:
        return
    for key, value in islice(node.items(), _MOST_MEMBERS):
        here = (*path, plain(key))
        if items_path[:1] == (key,):
            yield from _in_body(value, items_path[1:], here)
        elif isinstance(value, list) and here[-1].endswith(("link", "links")):
            for link in (link for link in value if isinstance(link, dict)):
                yield Member((*here, relation_of(link)), link.get("href") or link.get("url") or link.get("uri"))
        elif is_lone_count(key, value) and names.LONE_TOTAL.fullmatch(here[-1]):
            yield Member((*path, "totalmatches"), value)
        else:
            yield Member(here, value)
            if names.HOLDER.fullmatch(here[-1]):
                yield from _in_body(value, (), here)
