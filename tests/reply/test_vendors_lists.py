"""Whether a list is whole, over the ways in which different APIs page. The shapes are model-written."""

import re

import pytest

from apim_tools import Workspace
from tests.reply.vendors import BASE, Api, sent

ROWS = [{"id": n, "title": f"Row {n} of a list whose pages are too long for a preview"} for n in range(1, 36)]
TEN = ROWS[:10]


def by(name, wrap, first=0, step=1):
    """A server of ten rows a page. `wrap` gets the rows, where they start, and where the next start, or None."""

    def answer(query):
        start = max(int(query.get(name) or first) - first, 0) * step
        return wrap(ROWS[start : start + 10], start, start + 10 if start + 10 < len(ROWS) else None)

    return answer


def some(**members):
    return {name: value for name, value in members.items() if value is not None}


PAGED = {
    "startAt maxResults": by(
        "startAt", lambda rows, at, _: {"expand": "names", "startAt": at, "maxResults": 10, "total": 35, "issues": rows}
    ),
    "start limit": by(
        "start",
        lambda rows, at, to: {
            "size": len(rows),
            "limit": 10,
            "isLastPage": not to,
            "values": rows,
            "start": at,
            **some(nextPageStart=to),
        },
    ),
    "startIndex count": by(
        "startIndex",
        lambda rows, at, _: {
            "schemas": ["urn:list"],
            "totalResults": 35,
            "startIndex": at + 1,
            "itemsPerPage": len(rows),
            "Resources": rows,
        },
        1,
    ),
    "start rows": by(
        "start",
        lambda rows, at, _: {
            "responseHeader": {"status": 0, "QTime": 1},
            "response": {"numFound": 35, "start": at, "docs": rows},
        },
    ),
    "from size": by(
        "from",
        lambda rows, *_: {
            "took": 1,
            "timed_out": False,
            "_shards": {"total": 1, "failed": 0},
            "hits": {"total": {"value": 35, "relation": "eq"}, "hits": rows},
        },
    ),
    "$skip $top": by(
        "$skip", lambda rows, _, to: {"d": {"results": rows, **some(__next=to and f"{BASE}/things?$skip={to}")}}
    ),
    "$skiptoken": by(
        "$skiptoken",
        lambda rows, _, to: {
            "@odata.context": "c",
            "value": rows,
            **({"@odata.nextLink": f"{BASE}/things?$skiptoken={to}"} if to else {}),
        },
    ),
    "sysparm_offset sysparm_limit": by("sysparm_offset", lambda rows, *_: sent({"result": rows}, X_Total_Count=35)),
    "resultOffset": by(
        "resultOffset",
        lambda rows, _, to: {
            "objectIdFieldName": "id",
            "fields": [{"name": "id"}],
            "features": rows,
            **some(exceededTransferLimit=to and True),
        },
    ),
    "page size": by(
        "page",
        lambda rows, at, to: {
            "content": rows,
            "pageable": {"pageNumber": at // 10, "offset": at},
            "totalElements": 35,
            "totalPages": 4,
            "last": not to,
            "number": at // 10,
            "numberOfElements": len(rows),
        },
        0,
        10,
    ),
    "page[number] page[size]": by(
        "page[number]",
        lambda rows, *_: {"data": rows, "included": [{"id": "u1"}], "meta": {"page": {"total": 35}}},
        1,
        10,
    ),
    "PageNumber PageSize": by(
        "PageNumber",
        lambda rows, at, _: {
            "RequestId": "r",
            "TotalCount": 35,
            "PageNumber": at // 10 + 1,
            "Instances": {"Instance": rows},
        },
        1,
        10,
    ),
    "pageNum pageSize": by(
        "pageNum", lambda rows, *_: {"code": 0, "msg": "ok", "data": {"total": "35", "list": rows}}, 1, 10
    ),
    "page per_page": by("page", lambda rows, *_: sent(rows, X_WP_Total=35, X_WP_TotalPages=4), 1, 10),
    "page count": by(
        "page",
        lambda rows, at, _: {
            "ok": True,
            "files": rows,
            "paging": {"count": 10, "total": 35, "page": at // 10 + 1, "pages": 4},
        },
        1,
        10,
    ),
    "page": by(
        "page",
        lambda rows, at, to: {
            "data": rows,
            "info": {"count": len(rows), "page": at // 10 + 1, "more_records": bool(to)},
        },
        1,
        10,
    ),
    "page limit": by("page", lambda rows, *_: {"total": len(rows), "items": rows}, 1, 10),
    "offset limit": by("offset", lambda rows, *_: {"totalCount": len(rows), "items": rows}),
    "skip take": by("skip", lambda rows, *_: {"count": len(rows), "value": rows}),
    "offset": by("offset", lambda rows, _, to: {"records": rows, **some(offset=to and str(to))}),
    "after": by("after", lambda rows, _, to: {"results": rows, **some(paging=to and {"next": {"after": str(to)}})}),
    "after limit": by(
        "after",
        lambda rows, _, to: {
            "kind": "Listing",
            "data": {"after": to and str(to), "dist": len(rows), "children": rows, "before": None},
        },
    ),
    "after first": by(
        "after",
        lambda rows, at, to: {"nodes": rows, "pageInfo": {"hasNextPage": bool(to), "endCursor": str(at + len(rows))}},
    ),
    "continue limit": by(
        "continue",
        lambda rows, _, to: {
            "kind": "PodList",
            "apiVersion": "v1",
            "metadata": {"resourceVersion": "7", "continue": str(to or "")},
            "items": rows,
        },
    ),
    "NextToken": by("NextToken", lambda rows, _, to: {"Things": rows, **some(NextToken=to and str(to))}),
    "Marker": by("Marker", lambda rows, _, to: {"Users": rows, "IsTruncated": bool(to), **some(Marker=to and str(to))}),
    "pagination_token": by(
        "pagination_token",
        lambda rows, _, to: {"data": rows, "meta": {"result_count": len(rows), **some(next_token=to and str(to))}},
    ),
    "start_cursor": by(
        "start_cursor",
        lambda rows, _, to: {
            "object": "list",
            "results": rows,
            "next_cursor": to and str(to),
            "has_more": bool(to),
            "type": "page",
            "page": {},
        },
    ),
    "bookmark": by("bookmark", lambda rows, at, _: {"docs": rows, "bookmark": str(at + len(rows))}),
    "cursor": by(
        "cursor",
        lambda rows, _, to: {
            "ok": True,
            "members": rows,
            "cache_ts": 1,
            "response_metadata": {"next_cursor": str(to or "")},
        },
    ),
    "continuationToken": by(
        "continuationToken", lambda rows, _, to: sent({"count": len(rows), "value": rows}, x_ms_continuationtoken=to)
    ),
    "starting_after limit": by(
        "starting_after", lambda rows, _, to: {"object": "list", "url": "/things", "has_more": bool(to), "data": rows}
    ),
    "since_id": by("since_id", lambda rows, *_: {"orders": rows}),
    "pageToken": by(
        "pageToken",
        lambda rows, _, to: {
            "kind": "k",
            "etag": "e",
            "timeZone": "UTC",
            "defaultReminders": [{"method": "popup"}],
            "items": rows,
            **(some(nextPageToken=to and str(to)) or {"nextSyncToken": "s"}),
        },
    ),
    "at": by(
        "at",
        lambda rows, _, to: {
            "resourceType": "Bundle",
            "id": "b",
            "type": "searchset",
            "link": [{"relation": "next" if to else "self", "url": f"{BASE}/things?at={to}"}],
            "entry": rows,
        },
    ),
    "pageNo": by("pageNo", lambda rows, *_: {"success": True, "result": {"records": rows}}, 1, 10),
    "current size": by(
        "current",
        lambda rows, at, _: {"records": rows, "total": 35, "size": 10, "current": at // 10 + 1, "pages": 4},
        1,
        10,
    ),
    "pageIndex": by("pageIndex", lambda rows, *_: {"Items": rows}, 0, 10),
    "SkipCount MaxResultCount": by(
        "SkipCount", lambda rows, *_: {"result": {"totalCount": 35, "items": rows}, "success": True, "error": None}
    ),
    "_start _limit": by("_start", lambda rows, *_: rows),
    "first max": by("first", lambda rows, *_: rows),
    "pagination[page]": by(
        "pagination[page]", lambda rows, *_: {"data": rows, "meta": {"pagination": {"pageCount": 4}}}, 1, 10
    ),
    "vidOffset count": by(
        "vidOffset", lambda rows, at, to: {"contacts": rows, "has-more": bool(to), "vid-offset": at + len(rows)}
    ),
    "since_token": by("since_token", lambda rows, _, to: {"chunk": rows, **some(next_batch=to and str(to))}),
    "apcontinue": by(
        "apcontinue",
        lambda rows, _, to: {"query": {"allpages": rows}, **({"continue": {"apcontinue": str(to)}} if to else {})},
    ),
    "p": by(
        "p",
        lambda rows, at, to: {
            "_embedded": {"things": rows},
            "_links": some(next=to and {"href": f"/things?p={at // 10 + 2}"}),
        },
        1,
        10,
    ),
}
PARTIAL = [
    *(
        {"items": TEN, **rest}
        for rest in [
            {"total": "35"},
            {"TotalRecordCount": 35},
            {"total_entries": 35},
            {"nbHits": 35},
            {"estimatedTotalHits": 35},
            {"@odata.count": 35},
            {"hydra:totalItems": 35},
            {"count": 35},
            {"recordsFiltered": 35},
            {"numberMatched": 35, "numberReturned": 10},
            {"total_rows": 35},
            {"found": 35},
            {"totalSize": 35, "done": False},
            {"meta": {"pagination": {"total": 35}}},
            {"result_info": {"total_count": 35}},
            {"page": 1, "last_page": 4},
            {"total_pages": 4},
            {"remaining_count": 25},
            {"metadata": {"remainingItemCount": 25}},
            {"hasMore": "true"},
            {"has-more": True},
            {"more": 1},
            {"moreResults": True},
            {"MoreDataAvailable": True},
            {"additional_data": {"pagination": {"more_items_in_collection": True}}},
            {"isLast": False},
            {"end_of_stream": False},
            {"complete": False},
            {"is_complete": False},
            {"partial": True},
            {"partialResults": True},
            {"incompleteSearch": True},
            {"is_truncated": True},
            {"limit_reached": True},
            {"limitExceeded": True},
            {"capped": True},
            {"terminated_early": True},
            {"_shards": {"total": 5, "successful": 3, "failed": 2}},
            {"unreachable": ["eu-west"]},
            {"errors": [{"message": "A shard is down"}]},
            {"warnings": ["Results truncated to 10 rows"]},
            {"LastEvaluatedKey": {"id": {"N": "10"}}},
            {"nextRecordsUrl": "/query/01g-10"},
            {"next_page": 2},
            {"meta": {"total": 35}},
            {"total_matches": 35},
            {"total_found": 35},
            {"hitCount": 35},
            {"totalNum": 35},
            {"more_results": "MORE_RESULTS_AFTER_LIMIT"},
            {"has_more": "True"},
            {"hasMore": "Y"},
            {"was_truncated": True},
            {"truncated_results": True},
            {"is_partial": True},
            {"timedOut": True},
            {"has_next_page": True},
            {"hasNext": True},
            {"status": "partial"},
            {"exhaustive": False},
            {"omitted": 25},
            {"truncated": 25},
            {"has_additional_results": True},
            {"next": {"offset": 10}},
            {"cursor": {"next": "abc"}},
            {"continue": {"apcontinue": "K", "continue": "-||"}},
            {"@nextLink": "https://example.com/n"},
            {"continuation": "abc"},
            {"meta": {"truncated": True}},
        ]
    ),
    *(
        {name: TEN, **rest}
        for name in ("items", "users")
        for rest in [
            {"stats": {"total": 35}},
            {"statistics": {"totalCount": 35, "elapsed": 3}},
            {"counts": {"total": 35, "returned": 10}},
            {"metadata": {"resultset": {"count": 35}}},
            {"remaining": 25},
            {"meta": {"remaining": 25}},
            {"matches": 35},
            {"hits": 35},
            {"pageCount": 4},
            {"meta": {"num_pages": 4}},
        ]
    ),
    [{"page": 1, "pages": 4, "per_page": "10", "total": 35}, TEN],
    [TEN, {"total": 35}],
    [TEN, 35],
    sent(TEN, 206, Content_Range="0-9/*"),
    sent({"items": TEN}, 206),
    sent(TEN, Content_Range="0-9/35"),
    sent(TEN, 206, Next_Range="id ]10..; max=10"),
    sent(TEN, X_Total="35"),
    sent(TEN, X_Pagination='{"TotalCount": 35, "HasNext": true}'),
    sent(TEN, X_Pagination_Item_Count=35),
    sent(TEN, X_Next_Page=2),
    sent(TEN, X_Has_More="true"),
    sent(TEN, X_Results_Truncated="true"),
    sent(TEN, Link="</other?x=1>; rel=next"),
]
WHOLE = [
    *(
        {"items": TEN, **rest}
        for rest in [
            {},
            {"total": 10},
            {"total": -1},
            {"total": None},
            {"count": 10, "next": None, "previous": None},
            {"has_more": "false"},
            {"truncated": False},
            {"totalSize": 10, "done": True},
            {"next_cursor": ""},
            {"next_cursor": 0, "next_cursor_str": "0"},
            {"nextSyncToken": "s"},
            {"@odata.deltaLink": "https://example.com/d"},
            {"has_more": False, "cursor": "c"},
            {"has_more": False, "quota_max": 300, "quota_remaining": 299},
            {"total_amount": 9900},
            {"total_time_ms": 35},
            {"usage": {"total_tokens": 350}},
            {"unread_count": 3},
            {"rate_limit": {"remaining": 99, "limit": 100}},
            {"recordsTotal": 35, "recordsFiltered": 10},
            {"_shards": {"total": 50, "successful": 50, "failed": 0}},
            {"warnings": ["This version is deprecated"]},
            {"page": 1, "total_pages": 1},
            {"facets": {"colour": {"total": 99}}},
            {"errors": []},
            {"credits_remaining": 5},
            {"complete": True},
            {"message": "Long titles are truncated"},
            {"truncated": "False"},
            {"truncated": "no"},
            {"partial": "0"},
            {"has_more": "N"},
            {"links": {"self": "/things", "next": None, "last": "/things"}},
            {"next_update": "2024-01-01"},
            {"limit": 100, "offset": 0},
            {"stats": {"total": 10, "viewsTotal": 900}},
            {"stats": {"total": 900}, "total": 10},
            {"totals": {"total": 350, "tax": 3}},
            {"remaining": 0},
            {"remaining": 99, "reset": 60},
            {"remaining": 99, "has_more": False},
            {"rateLimitInfo": {"remaining": 99}},
            {"matches": 10},
            {"pageCount": 1},
            {"pageCount": 10},
            {"pageCount": 300, "isbn": "0-00"},
        ]
    ),
    {"matches": TEN},
    [{"page": 1, "pages": 1, "per_page": 50, "total": 10}, TEN],
    [TEN, 10],
    sent(TEN, 206, Content_Range="0-9/10"),
    sent(TEN, X_Remaining=99),
    sent(TEN, Content_Range="0-9/10"),
    sent(TEN, Content_Range="0-9/*"),
    sent(TEN, X_Next_Page="", X_Total=10),
    sent(TEN, X_RateLimit_Remaining=35, X_Total_Time=35),
    [{**row, "truncated": True, "has_more": True} for row in TEN],
]


def named(answer):
    return str(dict(answer.headers) if hasattr(answer, "headers") else answer).replace(str(TEN), "...")[:90]


@pytest.mark.parametrize("arguments", PAGED)
def test_every_page_is_read(arguments):
    assert Api(PAGED[arguments], arguments).pages() == (ROWS, True)
    assert Api(PAGED[arguments], arguments).script("len(all_items('act'))") == "35"


@pytest.mark.parametrize("arguments", PAGED)
def test_all_pages_reads_every_page(arguments):
    tools = Api(PAGED[arguments], arguments).tools(workspace=Workspace(preview_chars=500))
    first = tools["act"].invoke({})
    text = tools["read_reply"].invoke({"handle": re.search(r"ref:\w+", first)[0], "all_pages": True})
    assert "That is all pages" in text and re.search(r"\b35\b", text)


@pytest.mark.parametrize(("length", "has_more"), [(7, False), (20, True), (100, True)])
def test_a_total_that_may_count_only_the_page_is_doubted_at_a_usual_cap(length, has_more):
    rows = [{"id": n} for n in range(length)]
    api = Api(lambda query: {"total": length, "items": rows[int(query.get("offset", 0)) :]}, "offset")
    assert api.call().has_more is has_more
    assert api.pages() == (rows, True)


@pytest.mark.parametrize("arguments", [name for name in PAGED if name not in ("page limit", "offset limit")])
def test_a_first_page_is_not_called_whole(arguments):
    assert Api(PAGED[arguments], arguments).call().has_more


@pytest.mark.parametrize("answer", PARTIAL, ids=named)
def test_a_part_with_no_way_to_the_rest_is_partial(answer):
    assert Api(answer).call().has_more
    assert not Api(answer).pages()[1]


@pytest.mark.parametrize("answer", WHOLE, ids=named)
def test_a_whole_list_is_whole(answer):
    rows, whole = Api(answer).pages()
    assert len(rows) == 10 and whole
    assert not Api(answer).call().has_more


@pytest.mark.parametrize(
    "size",
    [
        "limit",
        "per_page",
        "maxResults",
        "top",
        "count",
        "max_items",
        "top_k",
        "numResults",
        "first",
        "max_records",
        "pageLength",
        "resultCount",
        "n",
        "last",
    ],
)
def test_a_full_page_that_cannot_be_turned_is_partial(size):
    api = Api(lambda query: {"items": ROWS[: int(query[size])]}, size)
    assert api.pages({size: 10}) == (TEN, False)
    assert api.pages({size: 50}) == (ROWS, True)


@pytest.mark.parametrize("line", [{"sku": "a", "price": 7}, {"sku": "a", "price": 3, "quantity": 2}], ids=str)
def test_a_cart_s_total_is_no_count(line):
    assert not Api({"items": [line] * 5, "total": 35}).call().has_more


def test_a_page_that_fills_the_server_s_own_limit_is_partial():
    assert Api({"items": TEN, "limit": 10}).pages() == (TEN, False)


@pytest.mark.parametrize(
    "body",
    [
        [],
        {"items": []},
        {"total": 0, "items": []},
        {"ok": True, "items": [], "error": None},
        {"count": 0, "next": None, "results": []},
    ],
    ids=str,
)
def test_an_empty_list_is_whole(body):
    assert Api(body, "offset limit").pages() == ([], True)


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "total": 35, "items": TEN},
        {"orderId": "o1", "total": 35, "lines": TEN},
        {"number": "INV-1", "customer": "Ada", "total": 350, "currency": "EUR", "items": TEN},
        {"data": {"id": 1, "name": "Cart", "count": 35, "items": TEN}},
        {"customer": "Ada", "total": 35, "tax": 3, "items": TEN},
        {"sha": "ab", "stats": {"total": 35}, "files": TEN},
    ],
    ids=named,
)
def test_a_record_that_holds_a_list_is_no_page(record):
    reply = Api(record).call()
    assert reply.items is None and not reply.has_more


@pytest.mark.parametrize(
    "last",
    [
        {"error": "Result window is too large"},
        sent({}, 400),
        sent("<html><title>Sign in</title></html>", Content_Type="text/html"),
        {"items": [], "total": 35},
        {"message": "Try later"},
    ],
    ids=named,
)
def test_a_list_that_breaks_off_is_partial(last):
    api = Api(lambda query: last if query.get("offset") else {"items": TEN, "total": 35}, "offset limit")
    assert api.pages() == (TEN, False)
    assert re.search("partial|fail|not the whole|incomplete", api.script("len(all_items('act'))"), re.I)


def paired(query):
    number = int(query.get("page", 1))
    return [{"page": number, "pages": 4, "per_page": "10", "total": 35}, ROWS[number * 10 - 10 :][:10] or None]


def test_rows_beside_their_metadata_are_paged():
    assert Api(paired, "page").pages() == (ROWS, True)
    assert Api(paired, "page").script("len(all_items('act'))") == "35"
    assert Api([{"page": 0, "pages": 0, "total": 0}, None], "page").pages() == ([], True)
    tools = Api(paired, "page").tools(workspace=Workspace(preview_chars=500))
    first = tools["act"].invoke({})
    text = tools["read_reply"].invoke({"handle": re.search(r"ref:\w+", first)[0], "all_pages": True})
    assert "That is all pages" in text and re.search(r"\b35\b", text)


def test_long_rows_beside_their_metadata_are_cut_and_not_dropped():
    text = Api([{"total": 3500}, ROWS * 100]).call().text
    assert "Row 2 of" in text and "more of 3500 items" in text


@pytest.mark.parametrize("pair", [ROWS[:2], [[1, 2], [3, 4]], [{"id": 1, "total": 3}, [1]], [[1, 2], 3]], ids=named)
def test_two_records_are_not_taken_for_metadata_and_rows(pair):
    assert Api(pair).pages() == (pair, True)


@pytest.mark.parametrize("past_the_end", [sent([], 206), sent({}, 416)], ids=["empty", "refused"])
def test_ranges_with_no_total_are_read_to_their_end(past_the_end):
    def answer(query):
        start = int(query.get("offset", 0))
        rows = ROWS[start:][:10]
        return sent(rows, 206, Content_Range=f"{start}-{start + len(rows) - 1}/*") if rows else past_the_end

    assert Api(answer, "offset").pages() == (ROWS, True)
