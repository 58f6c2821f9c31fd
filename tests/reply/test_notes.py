"""A reply must not mislead: what the model reads of headers, cut pages, numbers, encodings and streams."""

import json
import threading
import zlib

import httpx
import pytest

from apim_tools import Bearer, Catalog, Route, Router
from langchain_apim import APIMToolkit
from tests.making import catalog_of, parameter

JSON = {"Content-Type": "application/json"}
ID = {"parameters": [parameter("id", "path", required=True)]}
PATHS = {
    "/things": {
        "get": {
            "operationId": "list",
            "parameters": [parameter("cursor"), parameter("page[size]", schema={"type": "integer"})],
        },
        "post": {"operationId": "create"},
    },
    "/things/{id}": ID
    | {"get": {"operationId": "get"}, "put": {"operationId": "put", "parameters": [parameter("If-Match", "header")]}},
    "/jobs/{id}": ID | {"get": {"operationId": "getJob"}},
    "/settings": {"get": {"operationId": "settings", "responses": {"200": {"headers": {"ETag": {}}}}}},
}
CATALOG = catalog_of(PATHS)


def router(status, headers, content=b"", **route):
    transport = httpx.MockTransport(lambda _: httpx.Response(status, headers=headers, content=content))
    return Router(default=Route(**route), transport=transport)


def reply(name, *response, catalog=CATALOG, **route):
    return router(*response, **route).call(catalog[name], {"id": "7"} if name == "get" else {})


def read(*arguments, **route):
    return reply(*arguments, **route).text


@pytest.mark.parametrize("name", ["list", "create"])
@pytest.mark.parametrize("body", ['[{"id":1},{"id":2}]', '{"items":[1,2],"price":1.5}'])
def test_an_ordinary_reply_stays_as_it_is(name, body):
    headers = {"ETag": 'W/"1"', "X-Total-Count": "2", "X-Request-Id": "9", **JSON}
    assert read(name, 200, headers, body, catalog=catalog_of({"/things": PATHS["/things"]})) == body


@pytest.mark.parametrize("address", ["/things/7", "things/7", "https://backend.invalid/api/v2/things/7?x=1"])
def test_a_created_record_stays_json_and_names_the_tool_that_reads_it(address):
    made = reply("create", 201, {"Location": address, **JSON}, '{"name":"a"}')
    assert json.loads(made.text) == {"name": "a", "_response": {"location": address, "read_with": "get"}}
    assert made.data == {"name": "a"}


def test_a_repeated_header_counts_once_and_every_link_header_counts():
    links = [("Link", '</things?cursor=a>; rel="prev"'), ("Link", '</things?cursor=c>; rel="next"')]
    page = reply("list", 200, [*links, *[("X-Total-Count", "9"), *JSON.items()] * 2], '{"items":[1]}')
    assert json.loads(page.text)["_paging"] == {"prev": "/things?cursor=a", "next": "/things?cursor=c", "total": "9"}
    assert page.has_more and page.headers.get_list("x-total-count") == ["9", "9"]


def test_no_tool_is_named_for_an_address_that_only_ends_like_its_path():
    assert "read_with" not in read("create", 201, {"Location": "/users/1/things/7", **JSON}, "{}")


def test_a_tool_that_is_not_offered_is_not_named():
    response = (201, {"Location": "/things/7"})
    plain = "HTTP 201 Created: no content. Location: /things/7"
    assert read("create", *response) == plain + " Read it with get"
    assert read("create", *response, catalog=catalog_of(PATHS, operations=["create"])) == plain
    [tool] = APIMToolkit(Catalog([CATALOG["create"]]), router=router(*response)).get_tools()
    assert tool.invoke({}) == plain


@pytest.mark.parametrize("header", ["OData-EntityId", "X-Resource-Id"])
def test_an_id_in_a_header_is_shown(header):
    assert "contacts(4711)" in read("create", 204, {header: "contacts(4711)"})


def test_an_accepted_job_shows_its_status_and_where_to_poll():
    text = read("create", 202, {"Operation-Location": "/jobs/77", **JSON}, '["queued"]')
    note = "… response: status=<HTTP 202 Accepted> operation-location=</jobs/77> read_with=<getJob> work=<not done yet>"
    assert json.loads(text) == ["queued", note]


@pytest.mark.parametrize("name", ["settings", "get"])
def test_an_etag_is_shown_where_it_is_declared_or_a_write_takes_it(name):
    assert json.loads(read(name, 200, {"ETag": '"rev-4"', **JSON}, "{}")) == {"_response": {"etag": '"rev-4"'}}


@pytest.mark.parametrize("headers", [{"X-WP-Total": "873"}, {"X-Total-Count": "873"}, {"Content-Range": "0-0/873"}])
def test_a_total_that_differs_from_the_items_is_shown(headers):
    assert json.loads(read("list", 200, headers | JSON, "[1]")) == [1, "… paging: total=<873>"]


def test_a_secret_in_a_header_is_masked():
    text = read("create", 201, {"Location": "/things/7?t=sk-9f86d081", **JSON}, "{}", auth=Bearer("sk-9f86d081"))
    assert "/things/7?t=***" in text


@pytest.mark.parametrize("length", [700, 6000])
def test_a_redirect_s_address_is_whole(length):
    url = f"http://127.0.0.1:10/report.csv?X-Amz-Security-Token={'A' * length}&X-Amz-Signature={'0f' * 32}"
    assert url in read("list", 302, {"Location": url}, "Found")


def test_a_write_that_answers_null_shows_its_status():
    assert read("create", 200, JSON, "null") == "HTTP 200 OK: null."


@pytest.mark.parametrize("shape", [None, lambda page: page["items"]])
def test_a_cut_page_says_that_its_cursor_skips_the_rest_and_which_size_would_fit(shape):
    def text_of(size):
        page = {"items": [{"id": n, "text": "x" * 200} for n in range(size)], "next_cursor": "after"}
        return read("list", 200, JSON, json.dumps(page), max_reply_chars=2000, shape=shape)

    shown = json.loads(text := text_of(50))
    *kept, note = shown if shape else shown["items"]
    assert f"{50 - len(kept)} more of 50 items" in note and "skips them" in note and len(text) <= 2000
    assert note.endswith(f"page_size={len(kept)}.") and "truncated" not in text_of(len(kept))


def test_a_cut_text_with_a_next_link_is_warned_of_too():
    assert "skips" in read("list", 200, {"Link": '</things?cursor=b>; rel="next"'}, "a,b\n" * 900, max_reply_chars=900)


@pytest.mark.parametrize("number", ["1.123456789012345678", "19.90", "12345678901234567890.5", "1E-30"])
@pytest.mark.parametrize("route", [{}, {"max_reply_chars": 200}, {"shape": lambda rows: rows[:1]}])
def test_a_number_keeps_its_digits(number, route):
    answer = reply("settings", 200, JSON, "[" + ", ".join([f'{{"caf\\u00e9": {number}}}'] * 50) + "]", **route)
    assert answer.text.startswith(f'[{{"café":{number}}}') and type(answer.data[0]["café"]) is float


def test_xml_is_read_in_its_declared_encoding():
    content = '<?xml version="1.0" encoding="windows-1251"?><name>Евро</name>'.encode("cp1251")
    assert "Евро" in read("list", 200, {"Content-Type": "application/xml"}, content)


def test_text_served_as_binary_is_read_and_its_data_stays_bytes():
    headers = {"Content-Type": "application/octet-stream"}
    answer = reply("list", 200, headers, b"bolt,40,sk-9f86d081", auth=Bearer("sk-9f86d081"))
    assert (answer.text, answer.data) == ("bolt,40,***", b"bolt,40,***")
    assert "binary data" in read("list", 200, headers, b"%PDF-1.7")


@pytest.fixture
def endless(server):
    """Serves the bytes, and then keeps the response open."""
    over = threading.Event()

    def serve(content, headers):
        def chunks():
            yield content
            over.wait(10)

        server.default = lambda _: (200, chunks(), headers)
        return catalog_of(PATHS, base_url=server.url)["list"]

    yield serve
    over.set()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("media_type", "whole"),
    [("text/event-stream", "data: 1\n\ndata: 2\n\n"), ("application/x-ndjson", '{"n":1}\n{"n":2}\n')],
)
def test_a_stream_that_outlasts_the_deadline_gives_what_arrived(endless, call, media_type, whole, zipped):
    content, packer = f"{whole}half".encode(), zlib.compressobj(wbits=31)
    content = packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH) if zipped else content
    function = endless(content, {"Content-Type": media_type, "Content-Encoding": "gzip" if zipped else "identity"})
    answer = call(Router(default=Route(timeout=0.5)), function)
    assert (answer.ok, answer.truncated, answer.data) == (True, True, whole)
    assert answer.text.startswith(whole) and "incomplete" in answer.text


@pytest.mark.parametrize(
    ("media_type", "content"), [("application/json", b'[{"n":1},\n'), ("text/event-stream", b"da")]
)
def test_a_body_of_which_nothing_whole_arrived_is_a_timeout(endless, call, media_type, content):
    assert call(Router(default=Route(timeout=0.3)), endless(content, {"Content-Type": media_type})).error == "timeout"


def test_headers_that_tell_of_no_job_and_no_count_leave_the_text_as_it_is():
    assert read("create", 201, JSON, '{"id":1}') == '{"id":1}'
    assert read("get", 200, {"Content-Type": "text/plain", "X-Total-Size": "900"}, "Hello") == "Hello"
