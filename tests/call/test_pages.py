"""What holds whatever the style: how a list ends, and what a next page can't change."""

import copy
import itertools
import json
import pickle

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apim_tools import ApiKey, Bearer, Route, SettingsError, context
from apim_tools.base.sync_async import ASYNC
from apim_tools.call import paging as loop
from apim_tools.call.router import sender_of
from tests.making import body, parameter, record
from tests.reply.paging.lists import ROWS, WHOLE, Api, listing, onward, query, rows

NUMBERED = listing(query(page=WHOLE))
CURSORED = listing(query("cursor"))
SECRET = "sk-9f86d081884c7d65"


def numbered(asked):
    return rows((int(asked.get("page", 1)) - 1) * 10)


def cursored(asked, prefix="c"):
    at = asked.get("cursor", prefix + "0").removeprefix(prefix)
    return {"items": rows(at), "next_cursor": onward(at) and f"{prefix}{onward(at)}"}


def linked(extra):
    return lambda asked: {"items": rows(at := asked.get("at")), "next": onward(at) and f"?at={onward(at)}&{extra}"}


async def test_async_pages_are_the_same():
    replies = [reply async for reply in Api(numbered).router.apages(NUMBERED, {})]
    assert [item for reply in replies for item in reply.items] == ROWS and not replies[-1].has_more


@pytest.mark.parametrize(
    ("function", "answer", "arguments"),
    [
        (NUMBERED, numbered, {"page": 3}),
        (NUMBERED, lambda asked: {"items": numbered(asked), "total": 35}, {"page": 3}),
        (NUMBERED, lambda asked: {"items": rows(int(asked["page"]) * 10), "total_pages": 4}, {"page": 2}),
        (CURSORED, cursored, {"cursor": "c20"}),
        (listing(query(offset=WHOLE)), lambda asked: {"items": rows(asked["offset"]), "total": 35}, {"offset": 20}),
        (
            listing(query(offset=WHOLE)),
            lambda asked: {"items": rows(at := asked["offset"]), "next": onward(at) and f"?offset={onward(at)}"},
            {"offset": 20},
        ),
    ],
)
def test_a_caller_may_start_midway(function, answer, arguments):
    assert Api(answer).whole_list(function, arguments) == ROWS[20:]


def test_a_page_that_the_server_promises_is_not_fetched_until_it_is_wanted():
    api = Api(cursored)
    assert next(api.router.pages(CURSORED, {})).has_more and len(api.requests) == 1


@pytest.mark.parametrize(("function", "answer"), [(NUMBERED, numbered), (CURSORED, cursored)])
@pytest.mark.parametrize("most", [1, 3, 4, 5])
def test_the_last_reply_says_whether_max_pages_cut_the_list(function, answer, most):
    replies = Api(answer).pages(function, max_pages=most)
    assert (len(replies), replies[-1].has_more) == (min(most, 4), most < 4)


@pytest.mark.parametrize("most", [0, -1, 1.5, None, True])
def test_a_wrong_max_pages_is_refused_at_once(most):
    with pytest.raises(SettingsError, match="max_pages"):
        Api(numbered).router.pages(NUMBERED, {}, max_pages=most)


@pytest.mark.parametrize("first", [ROWS, {"items": ROWS}])
@pytest.mark.parametrize(
    "past", [[], {}, {"items": None}, {"total": 0}, httpx.Response(404), httpx.Response(204), None]
)
def test_a_guess_that_finds_nothing_new_ends_the_list(first, past):
    api = Api(lambda asked: past if "page" in asked and past is not None else first)
    assert api.whole_list(NUMBERED) == ROWS and len(api.requests) <= 3


def test_a_server_that_gives_its_last_page_for_any_later_one():
    assert Api(lambda asked: numbered({"page": min(int(asked.get("page", 1)), 4)})).whole_list(NUMBERED) == ROWS


def test_a_server_that_gives_everything_where_no_page_is_named():
    assert Api(lambda asked: numbered(asked) if "page" in asked else ROWS).whole_list(NUMBERED) == ROWS


def test_a_repeat_is_noticed_though_its_records_changed():
    ticks = iter(range(1000))
    assert len(Api(lambda _: [row | {"seen": next(ticks)} for row in ROWS]).pages(NUMBERED)) == 1


def test_a_cursor_that_loops_ends_the_list_as_a_partial_one():
    following = {"c0": "c10", "c10": "c20", "c20": "c10"}
    api = Api(lambda asked: cursored(asked) | {"next_cursor": following[asked.get("cursor", "c0")]})
    replies = api.pages(CURSORED)
    assert [item for reply in replies for item in reply.items] == ROWS[:30]
    assert replies[-1].has_more and "repeats an earlier one" in replies[-1].text


def test_a_server_that_ignores_its_own_cursor_gives_no_duplicates():
    first, last = Api(lambda _: cursored({})).pages(CURSORED)
    assert (first.items, last.items) == (ROWS[:10], []) and last.has_more


def test_an_empty_page_with_a_cursor_is_not_the_end():
    api = Api(lambda asked: cursored(asked) | ({"items": []} if asked.get("cursor") in (None, "c10") else {}))
    assert api.whole_list(CURSORED) == ROWS[20:]


@pytest.mark.parametrize(
    "second",
    [
        httpx.Response(404),
        httpx.Response(200, html="<h1>Sign in</h1>"),
        httpx.Response(200, text='{"items": [{"id'),
        {"ok": False, "error": "ratelimited"},
    ],
)
def test_a_promised_page_that_is_missing_or_broken_is_a_failure(second):
    replies = Api(lambda asked: second if "cursor" in asked else cursored(asked)).pages(CURSORED)
    assert [(reply.ok, reply.has_more, reply.items) for reply in replies] == [
        (True, True, ROWS[:10]),
        (False, True, None),
    ]


def test_a_first_page_that_fails_is_the_only_one():
    [reply] = Api(numbered).pages(NUMBERED, {"page": "x"})
    assert (reply.error, reply.items, reply.has_more) == ("arguments", None, False)


@pytest.mark.parametrize("onward", [{"has_more": True}, {"nextRecordsUrl": "/query/01g-2000"}])
def test_a_next_page_that_cannot_be_reached_leaves_has_more(onward):
    [reply] = Api(lambda _: {"records": ROWS} | onward).pages(listing({}))
    assert reply.has_more and reply.items == ROWS


def test_a_write_is_sent_once():
    api = Api(cursored)
    [reply] = api.pages(listing(body(record(cursor="string")), "post"))
    assert reply.has_more and len(api.requests) == 1


def test_a_next_url_overrides_no_filter_no_fixed_value_and_no_credential():
    function = listing(query("state", "tenant", "since"), fixed={"tenant": "acme"})
    extra = f"state=all&State[]=all&since=1999&tenant=other&Tenant=other&key=theirs&echo={SECRET}"
    api = Api(linked(extra), ApiKey(SECRET, query="key"))
    assert api.whole_list(function, {"state": "open", "since": "2020"}) == ROWS
    for request in api.requests:
        others = sorted(pair for pair in request.url.params.multi_items() if pair[0] != "at")
        assert others == [("key", SECRET), ("since", "2020"), ("state", "open"), ("tenant", "acme")]


def test_a_next_url_may_move_the_one_bound_by_which_it_pages():
    api = Api(lambda asked: {"items": rows(at := asked["since"]), "next": onward(at) and f"?since={onward(at)}"})
    assert api.whole_list(listing(query("since")), {"since": "0"}) == ROWS


def test_a_fixed_page_is_never_turned():
    api = Api(lambda asked: (numbered(asked), {"Link": '<?page=3>; rel="next"'}))
    [reply] = api.pages(listing(query(page=WHOLE), fixed={"page": 2}))
    assert reply.items == ROWS[10:20] and len(api.requests) == 1


def test_every_page_is_for_the_user_who_began():
    api = Api(cursored, Bearer(lambda call: call.context))
    with context("token-of-ann"):
        replies = api.router.pages(CURSORED, {})
    with context("token-of-bob"):
        assert len(list(replies)) == 4
    assert {request.headers["Authorization"] for request in api.requests} == {"Bearer token-of-ann"}


def test_a_cursor_is_followed_though_the_shape_drops_it():
    api = Api(cursored, Route(shape=lambda page: [item["id"] for item in page["items"]]))
    assert api.whole_list(CURSORED) == ROWS


def test_a_cursor_is_followed_though_it_is_masked():
    replies = Api(lambda asked: cursored(asked, SECRET), Bearer(SECRET)).pages(CURSORED)
    assert [item for reply in replies for item in reply.items] == ROWS
    assert SECRET.encode() not in pickle.dumps(replies)


@pytest.mark.parametrize(
    ("function", "answer"),
    [(NUMBERED, numbered), (CURSORED, lambda asked: cursored(asked, SECRET)), (CURSORED, linked(f"key={SECRET}"))],
)
async def test_a_bookmark_holds_no_secret_and_leads_to_the_later_pages(function, answer):
    router = Api(answer, ApiKey(SECRET, query="key")).router
    stored = json.dumps(loop.bookmark_of(await sender_of(router).call(function, {}, None, ASYNC)))

    def send(position):
        return sender_of(router).call(function, {}, None, ASYNC, position)

    later = [item async for reply in loop.pages(send, after=json.loads(stored)) for item in reply.items]
    assert later == ROWS[10:] and SECRET not in stored


def test_text_is_paged_by_its_link_header():
    def answer(asked):
        link = {"Link": f'<?at={onward(asked.get("at"))}>; rel="next"'} if onward(asked.get("at")) else {}
        return httpx.Response(200, text=f"id\n{asked.get('at', 0)}", headers=link)

    assert [reply.data for reply in Api(answer).pages(listing({}))] == [f"id\n{n}" for n in (0, 10, 20, 30)]


@pytest.mark.parametrize("function", [listing({}), NUMBERED], ids=["plain", "paged"])
@pytest.mark.parametrize(
    "data",
    [
        {"id": 7, "lines": ROWS},
        {"id": 7, "customer": "Ann", "items": ROWS, "total": 99},
        {"name": "a", "tags": ["x"]},
        {"login": "ann", "roles": ["admin"]},
        {"data": {"id": 7, "tags": ["x"]}, "included": ROWS},
        {"id": 7, "tracks": {"items": ROWS, "next": "/tracks?offset=35"}},
        {"id": 7, "next_billing_date": "2027-01-01", "plans": ROWS},
        7,
        "text",
    ],
)
def test_a_single_record_is_no_page(function, data):
    api = Api(lambda _: data)
    [reply] = api.pages(function)
    assert (reply.items, reply.has_more, len(api.requests)) == (None, False, 1)


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        {"users": ROWS},
        {"ok": True, "users": ROWS, "errors": []},
        {"total_count": 35, "incomplete_results": False, "items": ROWS},
        {"took": 3, "hits": {"total": {"value": 35}, "hits": ROWS}},
        {"id": "request-1", "results": ROWS, "has_more": False},
        {"data": {"viewer": {"repositories": {"nodes": ROWS}}}},
        {"requestId": "a", "users": ROWS, "region": "eu", "totalCount": 35},
    ],
)
def test_the_records_of_a_list_are_found_without_any_paging_argument(data):
    reply = Api(lambda _: data).router.call(listing({}), {})
    assert (reply.items, reply.has_more) == (ROWS, False)


@pytest.mark.parametrize(
    ("function", "answer", "more"),
    [
        (NUMBERED, ROWS[:1], True),
        (NUMBERED, [], False),
        (NUMBERED, {"items": ROWS, "total": 35}, False),
        (NUMBERED, {"items": ROWS, "next": None}, False),
        (NUMBERED, (ROWS, {"Link": '<?page=1>; rel="first"'}), False),
        (CURSORED, {"items": ROWS}, False),
        (CURSORED, {"items": ROWS, "next_cursor": "a", "has_more": False}, False),
        (CURSORED, {"items": ROWS, "prev_cursor": "a", "nextSyncToken": "b"}, False),
        (CURSORED, {"next_cursor": "a"}, True),
        (listing(query(limit=WHOLE)), {"items": ROWS, "total": 90}, True),
        (listing(query(after={"type": "string", "format": "date-time"}, limit=WHOLE)), ROWS, False),
    ],
)
def test_a_plain_call_knows_whether_there_may_be_more(function, answer, more):
    api = Api(lambda _: answer)
    reply = api.router.call(function, {})
    assert reply.has_more is copy.deepcopy(reply).has_more is more and len(api.requests) == 1


NAMES = st.sampled_from(
    ["items", "data", "id", "next", "links", "rel", "href", "cursor", "meta", "total", "page", "offset", "has_more"]
)
ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1, 9) | st.text("é\n?=&%/a1[", max_size=6) | st.just(ROWS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=5),
    max_leaves=8,
)
ODDLY_PAGED = [
    NUMBERED,
    listing(query("cursor", "offset", "starting_after", "max_id", limit=WHOLE)),
    listing(query("starting_after", "ending_before")),
    listing({"parameters": [parameter("cursor", "header")]}),
    listing(body(record(cursor={}, offset="integer")), "post", reads="list"),
]


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from(ODDLY_PAGED), st.lists(st.dictionaries(NAMES, ODD) | ODD, min_size=1, max_size=3))
def test_any_series_of_replies_ends_cleanly(function, bodies):
    answers = itertools.cycle(bodies)
    replies = Api(lambda _: next(answers), Route(max_reply_chars=400)).pages(function, max_pages=5)
    assert 1 <= len(replies) <= 5 and all(reply.ok and reply.has_more for reply in replies[:-1])
    assert all(len(reply.text) <= 400 for reply in replies)
