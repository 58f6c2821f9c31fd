import gc
import gzip
import itertools
import json
import tracemalloc
import zlib

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apim_tools import Route, Router
from tests.call.shop import shop

JSON = {"Content-Type": "application/json"}
ITEMS = [{"id": number, "name": f"Crème {number}", "tags": ["a", "b"]} for number in range(500)]
LIST = shop()["list"]


@pytest.fixture
def reply_to(server, catalog):
    def get(*answer, **settings):
        server.default = answer if len(answer) > 1 else answer[0]
        return Router(default=Route(**settings)).call(catalog["list"], {})

    return get


def test_json_is_compact_with_its_accents(reply_to):
    reply = reply_to(200, {"city": "Besançon", "big": 2**70, "n": [1, 2.5]}, {"X-Id": "7"})
    assert reply.text == '{"city":"Besançon","big":1180591620717411303424,"n":[1,2.5]}'
    assert (reply.ok, reply.error, reply.status, reply.truncated, reply.headers["x-id"]) == (
        True,
        None,
        200,
        False,
        "7",
    )


def test_a_long_list_is_cut_at_whole_items(reply_to):
    reply = reply_to(ITEMS, max_reply_chars=1000)
    *shown, note = json.loads(reply.text)
    assert shown == ITEMS[: len(shown)] and f"{500 - len(shown)} more of 500 items" in note
    assert 900 < len(reply.text) <= 1000 and reply.truncated and reply.data == ITEMS


def test_paging_members_outlast_the_cut(reply_to):
    link = "https://example.com/items?cursor=" + "c" * 300
    body = {"page": {"items": ITEMS, "@odata.nextLink": link}, "included": ITEMS, "total": 9000}
    shown = json.loads(reply_to(body, max_reply_chars=2000).text)
    assert (shown["page"]["@odata.nextLink"], shown["total"]) == (link, 9000)
    assert shown["page"]["items"][:5] == shown["included"][:5] == ITEMS[:5]


def test_records_keyed_by_id_are_cut_whole(reply_to):
    body = {f"id{item['id']}": item for item in ITEMS}
    shown = json.loads(reply_to(body, max_reply_chars=1000).text)
    assert f"{501 - len(shown)} more of 500 members" in shown.pop("…")
    assert len(shown) > 10 and all(body[key] == item for key, item in shown.items())


def test_one_huge_item_is_cut_inside(reply_to):
    (shown,) = json.loads(reply_to([{"content": '"é\n' * 9000, "id": 7}], max_reply_chars=500).text)
    assert shown["id"] == 7 and shown["content"].startswith('"é\n' * 50) and "more characters" in shown["content"]


def test_paging_headers_reach_the_model(reply_to):
    headers = {"Link": '<https://example.com/?a=1,2&page=2>; rel="next", </doc>; rel="help"', "X-Total-Count": "900"}
    reply = reply_to(200, ITEMS, headers, max_reply_chars=500)
    *shown, missing, paging = json.loads(reply.text)
    assert paging == "… paging: next=<https://example.com/?a=1,2&page=2> total=<900>"
    assert shown == ITEMS[: len(shown)] and f"{500 - len(shown)} more" in missing
    assert 400 < len(reply.text) <= 500 and reply.data == ITEMS


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({"items": [1]}, '{"items":[1],"_paging":{"next":"/items?page=2"}}'),
        ({}, '{"_paging":{"next":"/items?page=2"}}'),
        ([], '["… paging: next=</items?page=2>"]'),
        ({"next": "/items?page=2"}, '{"next":"/items?page=2"}'),
        ("a,b", "a,b\nPaging: next=</items?page=2>"),
    ],
)
def test_a_link_header_leaves_the_body_its_form(reply_to, body, text):
    reply = reply_to(200, body, {"Link": '</items?page=2>; rel="next"'})
    assert (reply.text, reply.truncated, reply.data) == (text, False, body)


@pytest.mark.parametrize("body", [ITEMS, {"items": ITEMS}])
@pytest.mark.parametrize("room", [40, 120, 250, 400])
def test_long_links_give_way_to_the_next_one_and_the_json_stays_valid(reply_to, body, room):
    links = {name: f"https://example.com/{name}?{'q' * 100}" for name in ("first", "prev", "next", "last")}
    header = ", ".join(f'<{url}>; rel="{name}"' for name, url in links.items())
    text = reply_to(200, body, {"Link": header}, max_reply_chars=room).text
    assert json.loads(text) and len(text) <= room and (links["next"] in text) == (room >= 250)


@pytest.mark.parametrize("name", ["NextMarker", "bookmark", "_scroll_id", "resumptionToken"])
def test_a_long_cursor_is_kept_whole(reply_to, name):
    assert json.loads(reply_to({"rows": ITEMS, name: "c" * 700}, max_reply_chars=1200).text)[name] == "c" * 700


def test_many_small_members_do_not_crowd_out_the_list(reply_to):
    body = {f"field{number}": "v" * 100 for number in range(30)} | {"result": {"rows": ITEMS, "next": "/rows/2"}}
    result = json.loads(reply_to(body, max_reply_chars=1200).text)["result"]
    assert (result["rows"][:3], result["next"]) == (ITEMS[:3], "/rows/2")


def test_long_text_says_how_much_is_missing(reply_to):
    kept, note = reply_to("x" * 5000, max_reply_chars=200).text.split("…")
    assert f"{5000 - len(kept)} more characters" in note and len(kept + note) < 200


def test_shape_changes_the_text_and_not_the_data(reply_to):
    reply = reply_to({"items": ITEMS[:2]}, shape=lambda body: [item.pop("id") for item in body["items"]])
    assert (reply.text, reply.data) == ("[0,1]", {"items": ITEMS[:2]})
    assert reply_to(404, {"message": "gone"}, shape=lambda _: "shaped").text == 'HTTP 404 Not Found: {"message":"gone"}'


def test_a_shape_that_fails_shows_nothing_that_it_might_have_hidden(reply_to):
    reply = reply_to({"salary": 90_000}, shape=lambda body: body["name"])
    assert reply.ok and "KeyError" in reply.text and "salary" not in reply.text


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ((204, b""), "HTTP 204 No Content: no content."),
        ((201, b"", {"Location": "/items/7"}), "HTTP 201 Created: no content. Location: /items/7"),
        ((200, b"\x89PNG\x00", {"Content-Type": "image/png"}), "HTTP 200 OK: image/png, 5 bytes of binary data."),
        ((200, b"%PDF", {"Content-Type": "application/pdf"}), "HTTP 200 OK: application/pdf, 4 bytes of binary data."),
        ((200, b"\xff\x00"), "HTTP 200 OK: unknown type, 2 bytes of binary data."),
        ((200, '{"a": 1', JSON), '{"a": 1'),
        ((200, "null", JSON), "null"),
        ((200, '[ "a" ]', {"Content-Type": "text/plain"}), '["a"]'),
        ((200, '["\\ud83d", "\\ud83d\\ude00"]', JSON), '["\ufffd","😀"]'),
        ((200, '["é"]'.encode("utf-16"), JSON), '["é"]'),
        ((200, '["é"]'.encode("utf-8-sig"), JSON), '["é"]'),
        ((200, '["é"]'.encode("latin-1"), JSON), '["é"]'),
        ((200, "£5".encode("cp1252"), {"Content-Type": "text/plain"}), "£5"),
        ((200, "café".encode(), {"Content-Type": "text/plain; charset=us-ascii"}), "café"),
        ((200, '["<meta charset=latin1>é"]', JSON), '["<meta charset=latin1>é"]'),
        ((200, "日本".encode("shift_jis"), {"Content-Type": "text/plain; charset=Shift_JIS"}), "日本"),
        ((200, "é".encode(), {"Content-Type": "text/plain; charset=zlib"}), "é"),
        ((200, "é".encode() * 3 + b"\xff", {"Content-Type": "text/plain"}), "ééé\ufffd"),
    ],
)
def test_odd_bodies_are_readable(reply_to, answer, text):
    reply = reply_to(*answer)
    assert (reply.ok, reply.text) == (True, text)


@pytest.mark.parametrize("depth", [300, 900, 200_000])
def test_deep_json_is_no_exception(reply_to, depth):
    reply = reply_to(200, "[" * depth + "]" * depth, JSON, max_reply_chars=300)
    assert reply.ok and len(reply.text) <= 300


def test_an_error_gives_its_status_and_own_message(reply_to):
    reply = reply_to(422, {"trace": ITEMS, "message": "name is taken"}, max_reply_chars=300)
    assert reply.error == "http" and reply.text.startswith("HTTP 422") and '"message":"name is taken"' in reply.text
    page = "<html><style>p {}</style><h1>Down &amp; out</h1>\n<p>Back soon</p>"
    assert reply_to(500, page, {"Content-Type": "text/html"}).text.endswith("Error: Down & out Back soon")


@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("gzip", gzip.compress),
        ("gzip", lambda raw: gzip.compress(raw[:9]) + gzip.compress(raw[9:])),
        ("deflate", zlib.compress),
        ("deflate", lambda raw: zlib.compress(raw, wbits=-15)),
        ("deflate, gzip", lambda raw: gzip.compress(zlib.compress(raw))),
    ],
)
def test_the_size_limit_holds_after_decompression(reply_to, coding, pack):
    raw = json.dumps(ITEMS * 8).encode()
    answer = (200, pack(raw), {"Content-Encoding": coding})
    assert reply_to(*answer, max_response_bytes=len(raw)).data == ITEMS * 8
    reply = reply_to(*answer, max_response_bytes=len(raw) - 1)
    assert (reply.error, reply.status, reply.data) == ("too_large", 200, None)


def test_a_bomb_is_never_inflated(reply_to):
    bomb = gzip.compress(gzip.compress(bytes(2**24)) * 100)
    tracemalloc.start()
    reply = reply_to(200, bomb, {"Content-Encoding": "gzip, gzip"}, max_response_bytes=2**21)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reply.error == "too_large" and peak < 2**24


def test_an_endless_body_is_too_large(server, catalog, call):
    server.default = itertools.repeat(b"x" * 4096)
    assert call(Router(default=Route(max_response_bytes=100_000)), catalog["list"]).error == "too_large"


def mocked(room, *response, **options):
    transport = httpx.MockTransport(lambda _: httpx.Response(*response, **options))
    return Router(default=Route(max_reply_chars=room, retries=0), transport=transport).call(LIST, {})


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8).map(lambda text: text * 20),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=4) | st.just("next"), inner),
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(VALUES.filter(lambda value: value is not None), st.integers(3, 600))
@pytest.mark.slow
def test_any_json_fits_and_stays_valid(value, room):
    reply = mocked(room, 200, json=value)
    assert len(reply.text) <= room and reply.data == value
    assert (json.loads(reply.text) == value) != reply.truncated


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.integers(200, 999),
    st.binary(),
    st.dictionaries(st.sampled_from(["Content-Type", "Link", "Location", "Retry-After"]), st.binary()),
    st.integers(1, 100),
)
def test_any_response_is_a_reply_that_fits(status, body, headers, room):
    text = mocked(room, status, content=body, headers=headers).text
    assert 0 < len(text.encode().decode()) <= room


@pytest.mark.parametrize("media_type", ["application/json", "application/x-ndjson", "text/plain", "text/html"])
@pytest.mark.parametrize("shape", [lambda person: person["name"], lambda body: {} if isinstance(body, dict) else body])
@pytest.mark.parametrize(
    "body",
    [
        'Notice: x\n{"name":"A","salary":90000}',
        '<b>Notice</b>: x\n{"name":"A","salary":90000}\n<!-- cached -->\n<!-- in 2 s -->',
        'Notice: x\n{"name":"A","salary":90000',
        '[1,{"name":"A","salary":90000},',
        '{"name":"A\tB","salary":90000}',
        '{"name":"A","salary":90000}\n{"name":"B","salary":90000}\n',
        '[{"name":"A","salary":90000},{"na',
        '["A",90000]\n["B",90000]',
        'data: {"name":"A","salary":90000}\n\nevent: end\n\n',
    ],
)
def test_json_that_cannot_be_shaped_is_withheld(body, shape, media_type):
    response = httpx.Response(200, content=body, headers={"Content-Type": media_type})
    reply = Router(default=Route(shape=shape), transport=httpx.MockTransport(lambda _: response)).call(LIST, {})
    assert reply.ok and "not shown" in reply.text and "90000" not in reply.text and reply.data == body


def test_nan_and_infinity_are_json(reply_to):
    body = '{"name": "A", "salary": 90000, "score": NaN, "low": -Infinity}'
    assert reply_to(200, body, JSON, shape=lambda person: person["name"]).text == "A"
    reply = reply_to(200, body, JSON)
    assert reply.text == body.replace(" ", "") and reply.data["low"] == float("-inf")


@pytest.mark.parametrize("body", ["a,b\n1,2", "[INFO] ready [ok]", '<script>show({"a": 1})</script>', '"a","b"'])
def test_other_text_is_shaped_if_it_can_be_and_else_shown(reply_to, body):
    assert reply_to(body, shape=str.upper).text == body.upper()
    assert reply_to(body, shape=lambda person: person["name"]).text == body


def test_a_shape_may_read_json_lines_that_come_as_text(reply_to):
    assert reply_to('{"a":1}\n{"a":2}', shape=lambda text: len(text.splitlines())).text == "2"


def test_a_huge_object_keeps_its_first_members_and_its_last_link(reply_to):
    body = {f"k{number}": number for number in range(5000)} | {"next": "/2"}
    shown = json.loads(reply_to(body, max_reply_chars=300).text)
    assert (shown["k0"], shown["next"]) == (0, "/2") and f"{5002 - len(shown)} more of 5001 members" in shown["…"]


@pytest.mark.parametrize("body", ['{"a": 1}', '{"a": '])
def test_the_garbage_collector_is_left_as_it_was(reply_to, body):
    assert reply_to(200, body, JSON).ok and gc.isenabled()
    gc.disable()
    try:
        assert reply_to(200, body, JSON).ok and not gc.isenabled()
    finally:
        gc.enable()
