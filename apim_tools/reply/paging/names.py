"""The names that APIs give to the parts of paging. Every pattern is for a name in its `plain` form."""

import re
from functools import lru_cache
from typing import Literal

from apim_tools.reply.spelling import plain

Role = Literal["size", "page", "offset", "cursor", "after", "before"]
"""What an argument is for. `after` and `before` take an item's id, or a cursor."""

_PAGE = "(pag(e|ing|ination|eable))"
_THINGS = "(items?|results?|records?|rows?|entries|elements|hits|keys|objects)"
_ROLES: dict[Role, str] = {
    "size": rf"{_PAGE}?(size|top|take|count|rows|len|length|max|per)|num|.*(limit|pagesize|perpage|batchsize)"
    rf"|(max|num|numberof){_THINGS}?(count)?",
    "page": rf"{_PAGE}?(current|start)?page(number|num|no|nr|index|idx)?|{_PAGE}(number|num|no|index)|p|pg",
    "offset": rf"(?!.*(utc|tz|time|zone)).*offset|{_PAGE}?(skip(count|{_THINGS})?|first{_THINGS}"
    rf"|start(at|index|position|{_THINGS})|(start|from))",
    "before": rf"{_PAGE}?((ending|end)?before(id|cursor)?|(max|until)id|id(lt|before)|olderthan(id)?)",
    "after": rf"{_PAGE}?((starting|start)?after(id)?|since|(since|min|from|last|lastseen|start)id|id(gt|after))",
    "cursor": r"(?!.*(prev|sync|delta))(.*(cursor(mark|id)?|continu(e|ation)(token|key)?|marker|bookmark|searchafter"
    rf"|scroll(id|param|token)|({_PAGE}|next|skip|start|starting|since|resume|resumption|last|lastevaluated)(token|key|handle))"
    rf"|next({_PAGE}|batch)?|pageinfo|pageid|token|iterator|(stream)?position)",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}

AMBIGUOUS = re.compile(
    "start|from|first|(since|min)id|since|after|before|until|end|to|last|token|position|.*(time|date).*"
)
"""Names that page one API and filter another."""
NEXT = re.compile(
    rf"(?!.*(sync|delta|backward)).*next({_PAGE}|{_THINGS}|batch|set)?"
    r"(link|url|uri|href|path|.*token|.*cursor.*|.*marker|offset|skip|start.*|from|after|key|(max|min|since)?id"
    r"|number|num|no|index|.*position|params|range)?"
)
BACKWARD = re.compile(".*(prev|before|backward|sync|delta|refresh).*|(first|self|current).*|startcursor|last")
ADDRESS = re.compile(".*(link|url|uri|href|path)")
MORE = re.compile(
    rf"(?!.*(prev|before))(.*has(more.*|next(page)?|additional{_THINGS})|more({_THINGS}|data|pages)?(available|incollection)?)|istruncated|next"
)
LAST = re.compile("(is)?(last|final)(page)?|done|endof(stream|list|results)|nomore.*")
_COUNT = rf"(odata|hit|match|(pagination)?{_THINGS})?count"
_MATCHES = "(num|total)?found|nbhits|(num|number|total)match(ed|es)"
_TOTAL = rf"total(count|size|num|number|{_THINGS}(count|size|available)?)?"
TOTAL = re.compile(rf"(?!sub|grand|amount|price|cost).*{_TOTAL}|{_THINGS}total|{_MATCHES}")
TOTAL_COUNT = re.compile(rf"(hydra)?total(count|{_THINGS}(count)?)")
"""Totals that can only be a number of records, where others may be a price or a size."""
HITS = re.compile("numfound|nbhits|numbermatched|odatacount|total(hits|size)")
ESTIMATE = re.compile(".*(estimat|approx).*")
RECORD_TOTAL = re.compile(rf"(wp|pagination|hydra|list)?{_TOTAL}|{_THINGS}total|{_MATCHES}|{_COUNT}")
"""Totals that are sure enough to contradict a list which has ended."""
FILTERED_TOTAL = re.compile(rf"({_THINGS}|total)filtered|filtered(count|total|{_THINGS})")
CUT = re.compile(
    rf"(is|was|{_THINGS})?(truncated|capped)({_THINGS})?|exceeded.*limit|.*limit(exceeded|reached)|overflow"
)
"""Flags that say that the reply stops short of the list's end."""
OF_A_BILL = re.compile("quantity|qty|.*(amount|total)|currency(code)?|tax|shipping|discount")
"""Members that show that a `total` beside them may be a price."""
COMPLETE = re.compile("(is)?(complete|exhaustive)")
REMAINING = re.compile(rf"(remaining|omitted)(count|{_THINGS}(count)?)|{_THINGS}(remaining|omitted)|omitted")
CONTINUATION = re.compile("continu(e|ation)(token|key)?|lastevaluatedkey|resumptiontoken")
"""Cursors that are given only where there is more."""
INCOMPLETE = re.compile(
    rf"(is|has)?(incomplete|partial)({_THINGS}|search|data|response)?|(search)?timedout|terminatedearly|unreachable"
)
"""Members that say that records may be missing anywhere in the list."""
LONE_TOTAL = re.compile("match(es|ed|ing)|hits")
"""Totals where they are numbers. As lists, they are the records."""
COUNT = re.compile(rf"{_COUNT}|num{_THINGS}")
"""The length of the whole list in one API, and of the page in another."""
PAGE_COUNT = re.compile(r".*total(pages?|pagecount)|.*pages?count|(num|nb|numberof|max)?pages|pagestotal")
LAST_PAGE = re.compile("lastpage(number)?")
HOLDER = re.compile(
    r".*(meta|pag(e|ing|ination)|link|cursor|continu|next|info|additional|context|navigation|summary).*|total|(hydra)?view"
)
"""Objects in a reply that tell of the list, and are not part of it."""
TALLY = re.compile(
    rf"(search|query|list|{_THINGS})?(stats|statistics|counts?|counters|totals|metrics)|resultset|search|(response)?header"
)
"""Objects that may count the list's records, among figures about other things."""
OF_A_QUOTA = re.compile(".*(quota|credit|rate(limit|info)|reset|balance|budget).*|used|usage.*")
"""Members that show that a `remaining` in or beside them counts no records."""


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(plain(name))), None)
