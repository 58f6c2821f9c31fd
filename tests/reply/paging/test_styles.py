"""Each way of paging gives every record once. The servers are stand-ins, modelled on public APIs."""

import json

import httpx
import pytest

from apim_tools import Router
from tests.making import body, catalog_of, parameter, record
from tests.reply.paging.lists import ROWS, WHOLE, Api, listing, onward, query, rows


def nested(path, value):
    first, _, rest = path.partition("/")
    return {first: nested(rest, value) if rest else value}


def merged(one, other):
    return one | {key: merged(one[key], value) if key in one else value for key, value in other.items()}


@pytest.mark.parametrize("omitted", [True, False], ids=["left out", "null"])
@pytest.mark.parametrize(
    ("argument", "member", "records"),
    [
        ("pageToken", "nextPageToken", "files"),
        ("NextToken", "NextToken", "Reservations"),
        ("Marker", "NextMarker", "Functions"),
        ("Marker", "Marker", "Users"),
        ("continuation-token", "NextContinuationToken", "Contents"),
        ("cursor", "response_metadata/next_cursor", "members"),
        ("cursor", "cursor", "objects"),
        ("cursor", "meta/next", "data"),
        ("cursor", "result_info/cursors/after", "result"),
        ("start_cursor", "next_cursor", "results"),
        ("pagination_token", "meta/next_token", "data"),
        ("after", "paging/next/after", "results"),
        ("after", "paging/cursors/after", "data"),
        ("after", "data/after", "data/children"),
        ("after", "pageInfo/endCursor", "nodes"),
        ("after", "list_metadata/after", "data"),
        ("after", "meta/cursor/after", "meta/components"),
        ("starting_after", "pages/next/starting_after", "conversations"),
        ("page[after]", "meta/after_cursor", "tickets"),
        ("page[cursor]", "meta/page/after", "data"),
        ("pagination.key", "pagination/next_key", "balances"),
        ("offset", "offset", "records"),
        ("offset", "next_page/offset", "data"),
        ("offset", "next_offset", "list"),
        ("page", "next_page", "data"),
        ("cursorMark", "nextCursorMark", "response/docs"),
        ("bookmark", "bookmark", "docs"),
        ("from", "next_batch", "chunk"),
        ("start", "next/start", "instances"),
        ("token", "next_token", "rows"),
        ("position", "nextPosition", "rows"),
        ("stream_position", "next_stream_position", "entries"),
        ("nextPageKey", "nextPageKey", "entities"),
        ("next", "next", "rows"),
        ("max_id", "next_max_id", "items"),
        ("lastKey", "lastKey", "items"),
    ],
)
def test_a_cursor_in_the_body(argument, member, records, omitted):
    def answer(asked):
        start = asked.get(argument, "c+/=0").removeprefix("c+/=")
        cursor = onward(start) and f"c+/={onward(start)}"
        return merged(nested(records, rows(start)), {} if omitted and not cursor else nested(member, cursor))

    api = Api(answer)
    assert api.whole_list(listing(query(argument, limit=WHOLE))) == ROWS and len(api.requests) == 4


@pytest.mark.parametrize(
    ("argument", "location", "header"),
    [
        ("cursor", "query", "X-Next-Cursor"),
        ("after", "query", "CB-AFTER"),
        ("continuationToken", "query", "x-ms-continuationtoken"),
        ("x-ms-continuation", "header", "x-ms-continuation"),
        ("X-Page-Token", "header", "X-Next-Page-Token"),
    ],
)
def test_a_cursor_in_a_header(argument, location, header):
    def answer(asked):
        start = asked.get(argument.lower() if location == "header" else argument, "c0")[1:]
        return rows(start), {header: onward(start) and f"c{onward(start)}", "X-CSRF-Token": "no"}

    assert Api(answer).whole_list(listing({"parameters": [parameter(argument, location)]})) == ROWS


@pytest.mark.parametrize(
    "page",
    [
        lambda items, url: {"_embedded": {"orders": items}, "_links": {"next": {"href": url}} if url else {}},
        lambda items, url: {"data": items, "included": ROWS, "links": {"next": url, "prev": "/things?at=0"}},
        lambda items, url: {"@odata.context": "x", "value": items, "@odata.nextLink": url},
        lambda items, url: {"d": {"results": items, "__next": url}},
        lambda items, url: {"count": 35, "next": url, "previous": None, "results": items},
        lambda items, url: {"items": items, "links": [{"rel": "next", "href": url}] if url else []},
        lambda items, url: {"id": "b", "entry": items, "link": [{"relation": "next", "url": url}] if url else []},
        lambda items, url: {"hydra:member": items, "hydra:view": {"hydra:next": url}},
        lambda items, url: {"@id": "/things", "member": items, "view": {"next": url}},
        lambda items, url: {"calls": items, "meta": {"key": "calls", "next_page_url": url}},
        lambda items, url: {"droplets": items, "links": {"pages": {"next": url}}},
        lambda items, url: {"servers": items, "servers_links": [{"rel": "next", "href": url}] if url else []},
        lambda items, url: (items, {"Link": url and f'</things?at=0>; rel="first", <{url}>; rel="next"'}),
        lambda items, url: (items, {"Link": f'<{url or "?at=99"}>; rel="next"; results="{bool(url)}"'.lower()}),
    ],
)
@pytest.mark.parametrize("address", ["http://backend.invalid/internal/things", "/things", ""])
def test_a_next_url(page, address):
    api = Api(lambda asked: page(rows(at := asked.get("at")), onward(at) and f"{address}?at={onward(at)}"))
    assert api.whole_list(listing({})) == ROWS and len(api.requests) == 4


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("total", [{}, {"total": 35}])
@pytest.mark.parametrize("name", ["offset", "skip", "$skip", "start", "startAt", "startIndex", "from", "page[offset]"])
def test_an_offset_from_0_or_1(name, base, total):
    api = Api(lambda asked: {"items": rows(max(int(asked.get(name, 0)) - base, 0))} | total)
    assert api.whole_list(listing(query(**{name: WHOLE, "limit": WHOLE})), {"limit": 50}) == ROWS


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("total", [{}, {"total": 35}, {"total_pages": 4}, {"count": 35}])
@pytest.mark.parametrize("name", ["page", "pageNumber", "page_index", "page[number]", "p"])
def test_a_page_number_from_0_or_1(name, base, total):
    api = Api(lambda asked: {"items": rows(max(int(asked.get(name, 0)) - base, 0) * 10)} | total)
    assert api.whole_list(listing(query(**{name: WHOLE}))) == ROWS


@pytest.mark.parametrize(
    "signal",
    [
        lambda page: ({"has_more": page < 4}, {}),
        lambda page: ({"isLast": page == 4}, {}),
        lambda page: ({"last": page == 4, "number": page, "sort": [], "pageable": {"offset": 0}}, {}),
        lambda page: ({"additional_data": {"pagination": {"more_items_in_collection": page < 4}}}, {}),
        lambda page: ({"meta": {"current_page": page, "last_page": 4}}, {}),
        lambda page: ({"page": page, "pages": 4}, {}),
        lambda page: ({"next_page": page + 1 if page < 4 else None}, {}),
        lambda page: ({"totalResults": "35"}, {}),
        lambda page: ({}, {"X-Total-Count": 35}),
        lambda page: ({}, {"X-WP-TotalPages": 4}),
        lambda page: ({}, {"Content-Range": "items 0-9/35"}),
        lambda page: ({}, {"X-Next-Page": page + 1 if page < 4 else None}),
    ],
)
def test_no_page_is_asked_for_past_the_end_that_the_server_tells(signal):
    def answer(asked):
        members, headers = signal(page := int(asked.get("page", 1)))
        return {"values": rows((page - 1) * 10)} | members, headers

    api = Api(answer)
    assert api.whole_list(listing(query(page=WHOLE | {"default": 1}))) == ROWS and len(api.requests) == 4


def test_a_cursor_of_any_name_is_known_by_its_description():
    def answer(asked):
        return {"links": rows(at := asked.get("resume")), "next_resume": onward(at)}

    resume = {"type": "string", "description": "The token for fetching the next page."}
    assert Api(answer).whole_list(listing(query(resume=resume))) == ROWS


def test_a_last_page_may_be_counted_from_0():
    api = Api(lambda asked: {"items": rows((page := int(asked.get("page", 0))) * 10), "page": page, "lastPage": 3})
    assert api.whole_list(listing(query(page=WHOLE))) == ROWS and len(api.requests) == 4


def test_a_count_of_the_page_itself_is_no_total():
    api = Api(lambda asked: {"count": len(rows(asked.get("offset"))), "value": rows(asked.get("offset"))})
    assert api.whole_list(listing(query(offset=WHOLE))) == ROWS


NUMBERED = [{"id": n} for n in range(100, 135)]


@pytest.mark.parametrize(
    ("names", "order", "keeps"),
    [
        (["since"], 1, lambda id, asked: id > int(asked.get("since", 0))),
        (["since_id"], 1, lambda id, asked: id > int(asked.get("since_id", 0))),
        (["start_id"], 1, lambda id, asked: id >= int(asked.get("start_id", 0))),
        (["before", "after"], 1, lambda id, asked: int(asked.get("before", 999)) > id > int(asked.get("after", 0))),
        (["before", "after"], -1, lambda id, asked: int(asked.get("before", 999)) > id > int(asked.get("after", 0))),
        (["since_id", "max_id"], -1, lambda id, asked: id < int(asked.get("max_id", 999))),
        (["since_id", "max_id"], -1, lambda id, asked: id <= int(asked.get("max_id", 999))),
    ],
)
def test_the_last_id_in_either_order_whether_or_not_it_is_included(names, order, keeps):
    api = Api(lambda asked: [row for row in NUMBERED[::order] if keeps(row["id"], asked)][:10])
    assert api.whole_list(listing(query(limit=WHOLE, **dict.fromkeys(names, WHOLE)))) == NUMBERED[::order]


def test_a_caller_who_goes_backwards_gets_the_earlier_pages():
    def answer(asked):
        end = int(asked["ending_before"][1:])
        return {"data": ROWS[max(end - 10, 0) : end], "has_more": end > 10}

    items = Api(answer).whole_list(listing(query("starting_after", "ending_before")), {"ending_before": "r25"})
    assert items == ROWS[15:25] + ROWS[5:15] + ROWS[:5]


def test_a_scroll_keeps_one_id_for_all_its_pages():
    starts = iter(range(0, 50, 10))
    api = Api(lambda _: {"data": rows(next(starts)), "scroll_param": "same"})
    assert api.whole_list(listing(query("scroll_param"))) == ROWS


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("operation", "start_of"),
    [
        (body(record(cursor="string")), lambda asked: asked.get("cursor")),
        (body(record(cursor="string"), required=False), lambda asked: asked.get("cursor")),
        (body(record(cursor="string"), "application/x-www-form-urlencoded"), lambda asked: asked.get("cursor")),
        (body(record(page=record(cursor="string"))), lambda asked: asked.get("page", {}).get("cursor")),
        (
            {"parameters": [parameter("page", schema=record(cursor="string", size="integer"), style="deepObject")]},
            lambda asked: asked.get("page[cursor]"),
        ),
        ({"parameters": [parameter("paging", schema=record(cursor="string"))]}, lambda asked: asked.get("cursor")),
    ],
)
def test_the_argument_may_be_in_the_body_or_in_an_object(operation, start_of, grouped):
    api = Api(lambda asked: {"rows": rows(at := start_of(asked)), "next_cursor": onward(at) and str(onward(at))})
    function = listing(operation, "post", reads=["list"], layout="grouped" if grouped else "flat")
    assert api.whole_list(function, {"body": {}} if grouped and "requestBody" in operation else {}) == ROWS


def test_a_cursor_may_be_an_object_and_the_rest_of_the_body_holds():
    def answer(asked):
        at = asked.get("ExclusiveStartKey", {}).get("n")
        return {"Items": rows(at), "Count": 10} | ({"LastEvaluatedKey": {"n": onward(at)}} if onward(at) else {})

    api, function = Api(answer), listing(body(record(Table="string", ExclusiveStartKey="object")), "post", reads="list")
    assert api.whole_list(function, {"Table": "a"}) == ROWS
    assert {json.loads(request.content)["Table"] for request in api.requests} == {"a"}


def declared(kind, role, **outputs):
    inputs = [{"name": "w", "in": "parameters", "type": role}] if role else []
    return query("w", page=WHOLE) | {"x-speakeasy-pagination": {"type": kind, "inputs": inputs, "outputs": outputs}}


@pytest.mark.parametrize(
    ("operation", "answer"),
    [
        (declared("offsetLimit", "offset", results="$.b"), lambda w: {"data": [1], "b": rows(w)}),
        (
            declared("offsetLimit", "page", results="$.b", numPages="$.n"),
            lambda w: {"b": rows((int(w or 1) - 1) * 10), "n": 4},
        ),
        (
            declared("cursor", "cursor", nextCursor="$.x.y", results="$.b"),
            lambda w: {"b": rows(w), "x": {"y": onward(w)}, "next_cursor": "decoy", "next": "/things?page=9"},
        ),
        (declared("cursor", "cursor", nextCursor="$[(@.length-1)].id"), lambda w: rows(w and int(w[1:]) + 1)),
        (declared("url", None, nextUrl="$.go"), lambda w: {"b": rows(w), "go": onward(w) and f"?w={onward(w)}"}),
        (
            query(page=WHOLE) | {"x-ms-pageable": {"nextLinkName": "a.go", "itemName": "b"}},
            lambda w: {"value": [1], "b": rows(w), "a.go": onward(w) and f"?w={onward(w)}"},
        ),
    ],
)
def test_an_extension_overrides_the_guess(operation, answer):
    api = Api(lambda asked: answer(asked.get("w")))
    assert api.whole_list(listing(operation)) == ROWS
    assert not any("page" in request.url.params for request in api.requests)


def test_an_extension_may_say_that_there_is_one_page():
    api = Api(lambda _: {"value": ROWS, "nextLink": "/things?page=2"})
    assert api.whole_list(listing(query(page=WHOLE) | {"x-ms-pageable": {"nextLinkName": None}})) == ROWS
    assert len(api.requests) == 1


@pytest.mark.parametrize("length", [11, 21, 31])
def test_an_offset_from_1_reaches_a_last_page_of_one_record(length):
    api = Api(lambda asked: {"items": ROWS[:length][int(asked.get("offset", 1)) - 1 :][:10], "total": length})
    assert api.whole_list(listing(query(offset=WHOLE)), {"offset": 1}) == ROWS[:length]


def test_an_offset_that_is_described_as_a_page_number_counts_pages():
    api = Api(lambda asked: rows(int(asked.get("offset", 0)) * 10))
    assert api.whole_list(listing(query(offset=WHOLE | {"description": "The page number."}))) == ROWS


@pytest.mark.parametrize("aside", [{"num_results": 10}, {"has_more_before": False}])
def test_what_is_said_of_this_page_or_earlier_ones_does_not_end_the_list(aside):
    api = Api(lambda asked: {"results": rows(asked.get("offset"))} | aside)
    assert api.whole_list(listing(query(offset=WHOLE))) == ROWS


def test_a_cursor_may_lie_in_an_object_of_continuation_arguments():
    def answer(asked):
        following = onward(at := asked.get("apcontinue"))
        return {"query": {"allpages": rows(at)}} | ({"continue": {"apcontinue": following}} if following else {})

    assert Api(answer).whole_list(listing(query("apcontinue"))) == ROWS


def test_the_last_id_may_be_named_for_its_record():
    orders = [{"order_id": row["id"], "user_id": 1} for row in NUMBERED]
    api = Api(lambda asked: [row for row in orders if row["order_id"] > int(asked.get("after_id", 0))][:10])
    assert api.whole_list(listing(query(after_id=WHOLE))) == orders


@pytest.mark.parametrize("name", ["since", "last"])
def test_a_next_link_moves_the_bound_that_the_caller_began_at(name):
    def answer(asked):
        following = onward(asked[name])
        return rows(asked[name]), {"Link": following and f'</things?{name}={following}&v=2>; rel="next"'}

    assert Api(answer).whole_list(listing(query(name)), {name: "5"}) == ROWS[5:]


def test_odatas_top_bounds_the_whole_list():
    def answer(asked):
        skip, top = int(asked.get("$skip", 0)), int(asked["$top"])
        link = f"/things?$skip={skip + 10}&$top={top - 10}" if top > 10 else None
        return {"value": rows(skip)[:top], "@odata.nextLink": link}

    assert Api(answer).whole_list(listing(query(**{"$top": WHOLE, "$skip": WHOLE})), {"top": 25}) == ROWS[:25]


@pytest.mark.parametrize(
    "page",
    [
        {"items": rows(0), "next": "/things/pages/2?limit=10&sort=name&api-version=2024-01-01"},
        {"items": rows(0), "total_count": 35},
        (rows(0), {"X-Total-Count": 35}),
        (rows(0), {"Content-Range": "0-9/35"}),
        (rows(0), {"Next-Range": "id ]r9..; max=10"}),
    ],
)
def test_a_list_whose_rest_cannot_be_asked_for_is_not_called_whole(page):
    api = Api(lambda asked: page)
    assert [reply.has_more for reply in api.pages(listing({}))] == [True] and len(api.requests) == 1


def test_an_empty_page_with_a_last_evaluated_key_is_not_the_end():
    def answer(asked):
        at = int(asked.get("lastEvaluatedKey", 0))
        return {"Items": [] if at == 10 else rows(at), "LastEvaluatedKey": onward(at) and str(onward(at))}

    assert Api(answer).whole_list(listing(query("lastEvaluatedKey"))) == ROWS[:10] + ROWS[20:]


def test_a_cursor_may_stay_the_same_while_the_total_is_not_reached():
    starts = iter(range(0, 40, 10))
    api = Api(lambda asked: {"next-cursor": "same", "total-results": 35, "items": rows(next(starts))})
    assert api.whole_list(listing(query("cursor")), {"cursor": "*"}) == ROWS


def test_the_parts_of_a_marker_go_together():
    def answer(asked):
        at = int(asked.get("key-marker", 0)) + int(asked.get("version-id-marker", 0))
        following = {"NextKeyMarker": str(at + 7), "NextVersionIdMarker": "3"} if onward(at) else {}
        return {"Versions": rows(at), "IsTruncated": bool(following), **following}

    assert Api(answer).whole_list(listing(query("key-marker", "version-id-marker"))) == ROWS


def test_the_forward_token_is_followed_and_not_the_backward_one():
    def answer(asked):
        at = int(asked.get("nextToken", "f0")[1:])
        return {"events": rows(at), "nextBackwardToken": "b0", "nextForwardToken": f"f{min(at + 10, 35)}"}

    assert Api(answer).whole_list(listing(query("nextToken"))) == ROWS


def test_a_path_that_ends_in_a_verb_still_names_the_list():
    function = catalog_of({"/things/get": {"get": {"operationId": "list", **query(offset=WHOLE)}}})["list"]
    page = httpx.Response(200, json={"accounts": ROWS, "things": ROWS[:2]})
    assert Router(transport=httpx.MockTransport(lambda _: page)).call(function, {}).items == ROWS[:2]


@pytest.mark.parametrize(
    "totals", [lambda page: {"billable_total": 20, "total_count": 35}, lambda page: {"totalResults": len(page)}]
)
def test_a_total_of_something_else_does_not_end_the_list(totals):
    api = Api(lambda asked: {"data": (page := rows(asked.get("offset"))), **totals(page)})
    assert api.whole_list(listing(query(offset=WHOLE, limit=WHOLE)), {"limit": 10}) == ROWS


def test_a_flag_may_be_text():
    def answer(asked):
        at = int(asked.get("cursor", 0))
        return {"entries": rows(at), "cursor": str(at + 10), "has_more": json.dumps(bool(onward(at)))}

    api = Api(answer)
    assert api.whole_list(listing(query("cursor"))) == ROWS and len(api.requests) == 4


def test_a_next_link_may_move_one_bound_and_add_the_other():
    def answer(asked):
        following = onward(asked["since"])
        return rows(asked["since"]), {
            "Link": following and f'<?since={following}&until=99>; title="rel=last"; rel=next'
        }

    assert Api(answer).whole_list(listing(query("since")), {"since": "5"}) == ROWS[5:]


@pytest.mark.parametrize("arguments", [query("where", offset=WHOLE), query("where", "cursor")])
@pytest.mark.parametrize("link", ["/things/pages/2", "/things?where=id>9&search-id=7"])
def test_a_repeat_is_no_end_where_the_next_link_could_not_be_followed_as_it_stands(link, arguments):
    api = Api(lambda asked: {"items": rows(0), "next": link, "has_more": True})
    *pages, last = api.pages(listing(arguments), {"where": "id>0"})
    assert [page.items for page in pages] == [rows(0)] and not last.ok and last.has_more and "repeats" in last.text


@pytest.mark.parametrize(
    "second",
    [
        {"code": 99991400, "msg": "Too often"},
        {"code": 50011, "msg": "Too often", "data": None},
        {"status": "error", "code": 429},
        {"status": "OVER_QUERY_LIMIT", "data": []},
        httpx.Response(200),
    ],
)
def test_a_later_page_that_fails_with_http_200_is_not_the_end(second):
    api = Api(lambda asked: second if "offset" in asked else {"data": rows(0), "total": 35})
    assert [(page.ok, page.has_more) for page in api.pages(listing(query(offset=WHOLE)))] == [(1, 1), (0, 1)]


@pytest.mark.parametrize("last", [{"code": 0, "msg": "No data"}, {"code": 10000, "msg": "success", "data": None}])
def test_an_empty_page_with_a_code_of_success_is_the_end(last):
    api = Api(lambda asked: last if "offset" in asked else {"data": rows(0)})
    assert api.whole_list(listing(query(offset=WHOLE))) == rows(0)


def test_an_empty_page_that_says_there_is_more_is_not_called_the_end():
    api = Api(lambda asked: {"data": [] if "offset" in asked else rows(0), "has_more": True})
    assert [page.has_more for page in api.pages(listing(query(offset=WHOLE)))] == [True, True]


@pytest.mark.parametrize(("argument", "member"), [("from", "end"), ("startFileName", "nextFileName")])
def test_a_cursor_whose_name_tells_nothing_can_be_declared(argument, member):
    inputs = [{"name": argument, "in": "parameters", "type": "cursor"}]
    declared = {
        "x-speakeasy-pagination": {"type": "cursor", "inputs": inputs, "outputs": {"nextCursor": f"$.{member}"}}
    }
    api = Api(lambda asked: {"chunk": rows(at := asked.get(argument)), member: onward(at) and str(onward(at))})
    assert api.whole_list(listing(query(argument) | declared)) == ROWS
