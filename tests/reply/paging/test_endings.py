"""Whether a list is called whole, in the shapes of public APIs. The servers are stand-ins."""

# ruff: noqa: E501 - Each shape is easiest to compare on a line of its own.

import json

import httpx
import pytest

from apim_tools import Route, Router
from apim_tools.base.sync_async import BLOCKING, blocking
from apim_tools.call.router import page_outcomes
from apim_tools.reply.paging.shown import as_written, shown_items
from tests.making import catalog_of, parameter
from tests.reply.paging.lists import ROWS, WHOLE, Api, listing, onward, query, rows

OFFSET = listing(query(offset=WHOLE, limit=WHOLE))
NUMBERED = listing(query(page=WHOLE, per_page=WHOLE))
CURSORED = listing(query("cursor", "status", "tenant"), fixed={"tenant": "acme"})


def read(api, function, arguments=None):
    """The records, and why they may not be all."""
    replies = api.pages(function, arguments)
    last = replies[-1]
    assert last.ok, last.text
    return [item for reply in replies for item in reply.items or ()], last.text if last.has_more else None


def token(at):
    return onward(at) and f"t{onward(at)}"


# Each has the argument that turns the page, and makes a page from its records, its offset and the list's total.
OFFSETS = [
    ("startAt", lambda items, at, n: {"expand": "names", "startAt": at, "maxResults": 10, "total": n, "issues": items}),
    ("start", lambda items, at, n: {"size": len(items), "limit": 10, "start": at, "totalSize": n, "results": items}),
    ("start", lambda items, at, n: {"responseHeader": {"status": 0}, "response": {"numFound": n, "start": at, "docs": items}}),
    ("start", lambda items, at, n: {"draw": 1, "recordsTotal": 900, "recordsFiltered": n, "data": items}),
    ("start", lambda items, at, n: {"elements": items, "paging": {"start": at, "count": 10, "total": n, "links": []}}),
    ("from", lambda items, at, n: {"timed_out": False, "_shards": {"total": 5, "failed": 0}, "hits": {"total": {"value": n, "relation": "eq"}, "hits": items}}),
    ("offset", lambda items, at, n: {"href": "/x", "items": items, "limit": 10, "offset": at, "total": n}),
    ("offset", lambda items, at, n: {"incidents": items, "limit": 10, "offset": at, "total": n, "more": bool(items) and at + 10 < 35}),
    ("offset", lambda items, at, n: {"members": items, "list_id": "a", "total_items": n, "_links": []}),
    ("offset", lambda items, at, n: {"count": len(items), "totalResults": n, "offset": at, "items": items}),
    ("offset", lambda items, at, n: {"code": 200, "status": "Ok", "data": {"total": n, "count": len(items), "results": items}}),
    ("offset", lambda items, at, n: {"data": items, "pagination": {"total_count": n, "count": len(items)}, "meta": {"status": 200, "msg": "OK"}}),
    ("offset", lambda items, at, n: (items, {"Content-Range": f"{at}-{at + 9}/{n}"})),
    ("sysparm_offset", lambda items, at, n: ({"result": items}, {"X-Total-Count": n})),
    ("$skip", lambda items, at, n: {"@odata.count": n, "value": items}),
    ("skip", lambda items, at, n: {"total_rows": n, "offset": at, "rows": items}),
    ("page", lambda items, at, n: {"success": True, "errors": [], "result": items, "result_info": {"page": at // 10 + 1, "per_page": 10, "count": len(items), "total_count": n}}),
    ("page", lambda items, at, n: {"page": at // 10 + 1, "results": items, "total_pages": 4, "total_results": n}),
    ("page", lambda items, at, n: {"data": items, "meta": {"current_page": at // 10 + 1, "from": at + 1, "per_page": 10, "total": n}}),
    ("page", lambda items, at, n: {"hits": items, "nbHits": n, "hitsPerPage": 10, "exhaustiveNbHits": True}),
    ("page", lambda items, at, n: {"found": n, "out_of": 900, "page": at // 10 + 1, "hits": items}),
    ("page", lambda items, at, n: {"ok": True, "files": items, "paging": {"count": 10, "total": n, "page": at // 10 + 1, "pages": 4}}),
    ("page", lambda items, at, n: {"stat": "ok", "photos": {"page": at // 10 + 1, "pages": 4, "perpage": 10, "total": str(n), "photo": items}}),
    ("page", lambda items, at, n: {"status": "ok", "totalResults": n, "articles": items}),
    ("page", lambda items, at, n: (items, {"X-WP-Total": n, "X-WP-TotalPages": 4})),
    ("p", lambda items, at, n: {"paging": {"pageIndex": at // 10 + 1, "pageSize": 10, "total": n}, "effortTotal": 900, "components": items}),
]  # fmt: skip


@pytest.mark.parametrize("reachable", [35, 20])
@pytest.mark.parametrize(("name", "page"), OFFSETS)
def test_a_counted_list_is_whole_only_where_it_reaches_its_total(name, page, reachable):
    def answer(asked):
        at = max(int(asked.get(name, 1)) - 1, 0) * 10 if name in ("page", "p") else int(asked.get(name, 0))
        return page(ROWS[:reachable][at:][:10], at, 35)

    found, why = read(Api(answer), listing(query(**{name: WHOLE, "limit": WHOLE})))
    assert found == ROWS[:reachable] and (why is None) == (reachable == 35), why


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("pageToken", lambda items, on: {"summary": "Team", "updated": "2024", "defaultReminders": [{"minutes": 5}], "items": items, "nextPageToken": on}),
        ("pageToken", lambda items, on: {"messages": items, "nextPageToken": on, "resultSizeEstimate": 201}),
        ("pageToken", lambda items, on: {"files": items, "nextPageToken": on, "incompleteSearch": False}),
        ("pageToken", lambda items, on: {"instances": items, "nextPageToken": on, "unreachable": []}),
        ("cursor", lambda items, on: {"items": items, "next_cursor": on, "estimated_total": 90}),
        ("cursor", lambda items, on: {"items": items, "next_cursor": on, "total": len(items)}),
        ("cursor", lambda items, on: {"items": items, "next_cursor": on, "total": 35 - ROWS.index(items[0])}),
        ("cursor", lambda items, on: {"items": items, "next_cursor": on, "total_amount": 900}),
        ("cursor", lambda items, on: {"ok": True, "members": items, "warning": "charset", "response_metadata": {"next_cursor": on or ""}}),
        ("Marker", lambda items, on: {"Keys": items, "Truncated": bool(on), "NextMarker": on}),
        ("NextToken", lambda items, on: {"Items": items, "Count": len(items), "ScannedCount": 90, "NextToken": on}),
        ("page_token", lambda items, on: {"code": 0, "msg": "success", "data": {"has_more": bool(on), "page_token": on, "total": 35, "items": items}}),
        ("next_page_token", lambda items, on: {"page_count": 4, "page_size": 10, "total_records": 35, "next_page_token": on or "", "users": items}),
        ("pagination_token", lambda items, on: {"data": items, "meta": {"result_count": len(items), "next_token": on}}),
        ("startFileName", lambda items, on: {"files": items, "nextFileName": on}),
        ("from", lambda items, on: {"chunk": items, "start": "s1", "end": on}),
    ],
)  # fmt: skip
def test_an_honest_list_of_cursors_is_whole(name, page):
    api = Api(lambda asked: page(rows(at := asked.get(name, "t0")[1:]), token(at)))
    assert read(api, listing(query(name))) == (ROWS, None)


@pytest.mark.parametrize(
    ("beside", "word"),
    [
        ({"incompleteSearch": True}, "incomplete"),
        ({"unreachable": ["europe-west1"]}, "incomplete"),
        ({"meta": {"partial_results": True}}, "incomplete"),
        ({"_shards": {"total": 5, "failed": 1}}, "errors"),
        ({"errors": [{"message": "One region is down"}]}, "errors"),
        ({"exceededTransferLimit": True}, "more"),
        ({"has_more": False, "total_count": 35}, "total is 35"),
        ({"next": None, "count": 35}, "total is 35"),
        ({"limit": 10, "estimatedTotalHits": 35}, "total is 35"),
        ({"page": 1, "total_pages": 4}, "4 pages"),
    ],
)
def test_what_stands_beside_a_single_page_may_make_it_partial(beside, word):
    api = Api(lambda _: {"items": rows(0)} | beside)
    found, why = read(api, listing({}))
    assert found == rows(0) and word in json.loads(why)["_list"]["may be incomplete"]
    assert api.router.call(listing({}), {}).has_more


def test_a_total_is_held_against_a_list_that_began_midway():
    api = Api(lambda asked: {"items": ROWS[:30][(int(asked["page"]) - 1) * 10 :][:10], "total": 90})
    found, why = read(api, NUMBERED, {"page": 2})
    assert found == ROWS[10:30] and "total is 90" in why


def test_a_full_page_whose_total_equals_it_may_have_more():
    assert Api(lambda _: {"items": rows(0), "total": 10}).router.call(OFFSET, {"limit": 10}).has_more


def test_the_reason_fits_in_the_route_s_limit():
    found, why = read(Api(lambda _: {"items": ROWS, "timed_out": True}, Route(max_reply_chars=450)), OFFSET)
    assert found == ROWS and len(why) <= 450 and "_list" in json.loads(why)


def test_a_total_that_counts_only_the_page_does_not_end_the_list():
    assert read(Api(lambda asked: {"items": (page := rows(asked.get("offset"))), "total": len(page)}), OFFSET) == (
        ROWS,
        None,
    )


def test_a_list_as_long_as_its_total_is_whole_though_the_next_page_is_out_of_range():
    api = Api(lambda asked: httpx.Response(400) if "page" in asked else {"items": rows(0), "total": 10})
    assert read(api, NUMBERED) == (rows(0), None) and not api.router.call(NUMBERED, {}).has_more


@pytest.mark.parametrize("function", [OFFSET, listing(query(limit=WHOLE))], ids=["ignored", "missing"])
def test_a_full_page_with_no_way_onward_is_partial(function):
    found, why = read(Api(lambda _: rows(0)), function, {"limit": 10})
    assert found == rows(0) and "full" in why


def test_a_cursor_that_sticks_without_a_flag_is_partial():
    found, why = read(Api(lambda asked: {"items": rows(asked.get("cursor")), "next_cursor": "10"}), CURSORED)
    assert found == ROWS[:20] and "repeats" in why


@pytest.mark.parametrize("echo", [{}, {"per_page": 10}])
def test_numbered_pages_that_span_a_total_with_hidden_rows_are_whole(echo):
    visible = [row for index, row in enumerate(ROWS) if index % 4]

    def answer(asked):
        return {
            "items": [row for row in rows((int(asked.get("page", 1)) - 1) * 10) if row in visible],
            "total": 35,
        } | echo

    assert read(Api(answer), NUMBERED, {"page": 1, "per_page": 10}) == (visible, None)


@pytest.mark.parametrize("record", [{"level": "info"}, 7])
@pytest.mark.parametrize(("function", "name"), [(CURSORED, "cursor"), (OFFSET, "offset")])
def test_equal_records_without_ids_all_come(record, function, name):
    def answer(asked):
        at = asked.get(name)
        return {"items": [record] * len(rows(at)), "total": 35} | (
            {"next_cursor": onward(at)} if name == "cursor" else {}
        )

    assert read(Api(answer), function) == ([record] * 35, None)


def test_records_with_a_name_and_no_id_come_once():
    named = [{"sku": row["id"]} for row in ROWS]
    api = Api(lambda asked: named[max(int(asked.get("offset", 0)) - 2, 0) :][:10])
    assert read(api, OFFSET) == (named, None)


def test_a_repeat_is_taken_out_before_a_shape_reorders_the_page():
    route = Route(shape=lambda items: [item["id"] for item in reversed(items)])
    api = Api(lambda asked: ROWS[max(int(asked.get("offset", 0)) - 2, 0) :][:10], route)
    outcomes = blocking(page_outcomes(api.router, OFFSET, {}, None, 100, BLOCKING))
    shown = [name for outcome in outcomes for name in as_written(outcome, shown_items(outcome))]
    assert sorted(shown) == sorted(row["id"] for row in ROWS)


def test_filters_are_dropped_only_beside_a_cursor_that_refuses_them_and_fixed_values_never():
    def answer(asked):
        if "cursor" in asked and "status" in asked:
            return httpx.Response(400, json={"error": "status can't be used with a cursor"})
        return {"items": rows(at := asked.get("cursor", "t0")[1:]), "next_cursor": token(at)}

    api = Api(answer)
    assert read(api, CURSORED, {"status": "open"}) == (ROWS, None) and len(api.requests) == 5
    assert {request.url.params["tenant"] for request in api.requests} == {"acme"}


def test_filters_are_never_dropped_beside_a_page_number():
    api = Api(
        lambda asked: (
            httpx.Response(400, text="status") if "page" in asked else (rows(0), {"Link": "<?page=2>; rel=next"})
        )
    )
    assert not api.pages(listing(query("status")), {"status": "open"})[-1].ok and len(api.requests) == 2


@pytest.mark.parametrize(
    "page",
    [
        httpx.Response(200, text="id\n1\n2\n", headers={"Content-Type": "text/csv"}),
        httpx.Response(200, text="<Rows><Row>1</Row></Rows>", headers={"Content-Type": "text/xml"}),
        {"r1": {"size": 1}, "r2": {"size": 2}},
    ],
)
def test_a_page_whose_records_cannot_be_counted_is_not_called_whole(page):
    assert "can't be counted" in read(Api(lambda _: page), OFFSET)[1]


def test_xml_is_paged_by_its_cursor():
    def answer(asked):
        at = asked.get("Marker", "t0")[1:]
        rest = f"<Marker>{token(at)}</Marker>" if token(at) else ""
        result = f"<Users><member>{at}</member></Users><IsTruncated>{bool(rest)}</IsTruncated>{rest}"
        text = f"<ListResponse><ListResult>{result}</ListResult><ResponseMetadata/></ListResponse>"
        return httpx.Response(200, text=text, headers={"Content-Type": "text/xml"})

    assert [reply.has_more for reply in Api(answer).pages(listing(query("Marker")))] == [True, True, True, False]


@pytest.mark.parametrize("link", ['<?at=10>; rel="next last"', '<?at=10>; rel=next, <?at=30>; rel="next-archive"'])
def test_a_link_s_relations_are_whole_words(link):
    assert read(Api(lambda asked: rows(asked["at"]) if "at" in asked else (rows(0), {"Link": link})), listing({})) == (
        ROWS[:20],
        None,
    )


def test_a_page_in_the_path_is_said_to_have_more():
    page = parameter("page", "path", required=True, schema=WHOLE)
    function = catalog_of({"/things/{page}": {"get": {"operationId": "list", "parameters": [page]}}})["list"]
    [reply] = Router(transport=httpx.MockTransport(lambda _: httpx.Response(200, json=ROWS))).pages(
        function, {"page": 1}
    )
    assert reply.has_more and "in the path" in reply.text


def test_a_dotted_pageable_name_is_a_path_where_it_is_no_key():
    function = listing({"x-ms-pageable": {"itemName": "a.rows", "nextLinkName": "a.go"}})
    api = Api(lambda asked: {"a": {"rows": rows(at := asked.get("at")), "go": onward(at) and f"?at={onward(at)}"}})
    assert read(api, function) == (ROWS, None)


@pytest.mark.parametrize("refuses", [True, False])
def test_a_body_s_filters_are_left_out_only_where_they_are_refused_and_never_a_fixed_one(refuses):
    text = {"type": "string"}
    schema = {"type": "object", "properties": {"cursor": text, "colour": text, "tenant": text}}
    operation = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    function = listing(operation, "post", reads=["list"], fixed={"tenant": "acme"})

    def answer(asked):
        if refuses and "cursor" in asked and "colour" in asked:
            return httpx.Response(400, json={"message": "colour can't be given with a cursor"})
        start = int(asked.get("cursor", "t0")[1:])
        return {"items": rows(start), "next_cursor": token(start)}

    api = Api(answer)
    assert api.whole_list(function, {"colour": "red"}) == ROWS
    bodies = [json.loads(request.content) for request in api.requests]
    assert all(body["tenant"] == "acme" for body in bodies)
    assert ("colour" in bodies[-1]) is not refuses
