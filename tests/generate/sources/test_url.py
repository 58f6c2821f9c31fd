import copy
import gzip
import json
import logging
import pickle
import time
import traceback
from email.utils import formatdate

import pytest

from apim_tools import ApiKey, Bearer, FunctionGenerator, OpenAPI, Router, SettingsError, SourceError
from apim_tools.base import limits
from apim_tools.generate.sources import remote
from tests.generate.sources.samples import COLOUR, closed_url, generate, in_turn, names, referring, shop, write

SECRET = "s3cret-value-9"


def conditional(server, validator, condition):
    """Serves `state["document"]`, or a 304 where the condition holds the validator's value."""
    state = {"document": shop("hats"), "headers": validator}

    def route(request):
        unchanged = request.headers[condition] in state["headers"].values()
        return (304, b"") if unchanged else (200, state["document"], state["headers"])

    server.default = route
    return state


def test_a_relative_server_is_resolved_against_the_url(server):
    server.routes["/docs/api.json"] = shop("hats", url="../v1")
    assert generate(f"{server.url}/docs/api.json")["hats"].sl_tool_metadata["url"] == f"{server.url}/v1/hats"


@pytest.mark.parametrize(
    ("header", "condition", "old", "new"),
    [
        ("ETag", "If-None-Match", '"1"', '"2"'),
        ("Last-Modified", "If-Modified-Since", formatdate(1e9, usegmt=True), formatdate(1.1e9, usegmt=True)),
    ],
)
def test_a_refresh_is_conditional(server, header, condition, old, new):
    state = conditional(server, {header: old}, condition)
    generator = FunctionGenerator(server.url)
    assert generator.generate() is generator.generate()
    assert server.received[1].headers[condition] == old
    state.update(document=shop("caps"), headers={header: new})
    assert names(generator.generate()) == ["caps"]


@pytest.mark.parametrize("condition", ["If-Modified-Since", "If-None-Match"])
def test_a_second_change_within_one_second_is_seen(server, condition):
    now = int(time.time()) + 60
    etag = {"ETag": f'"{now:x}-5a"'} if condition == "If-None-Match" else {}
    state = conditional(server, {"Last-Modified": formatdate(now, usegmt=True), **etag}, condition)
    generator = FunctionGenerator(server.url)
    generator.generate()
    state["document"] = shop("caps")
    assert names(generator.generate()) == ["caps"]


def test_a_validator_holds_only_for_the_url_that_gave_it(server):
    for name in ("hats", "caps"):
        server.routes[f"/{name}"] = lambda request, name=name: (
            (304, b"") if "If-None-Match" in request.headers else (200, shop(name), {"ETag": '"1"'})
        )
    server.routes["/latest"] = in_turn((302, b"", {"Location": "/hats"}), (302, b"", {"Location": "/caps"}))
    generator = FunctionGenerator(f"{server.url}/latest")
    assert [names(generator.generate()) for _ in range(2)] == [["hats"], ["caps"]]


def test_the_same_body_with_a_new_etag_is_not_parsed_again(server):
    server.default = in_turn((200, shop("hats"), {"ETag": '"1"'}), (200, shop("hats"), {"ETag": '"2"'}))
    generator = FunctionGenerator(server.url)
    assert generator.generate() is generator.generate() is generator.generate()
    assert server.received[2].headers["If-None-Match"] == '"2"'


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_legacy_charset_is_honoured_unless_it_is_wrong(server, encoding):
    body = json.dumps(shop("hats", info={"title": "Café", "version": "1"}), ensure_ascii=False).encode(encoding)
    server.default = (200, body, {"Content-Type": "text/plain; charset=ISO-8859-1"})
    assert generate(server.url)["hats"].sl_tool_metadata["title"] == "Café"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((401, "no"), r"refused access \(401 Unauthorized\).*OpenAPI\(url, auth="),
        ((403, "no"), r"refused access \(403 Forbidden\).*auth="),
        ((404, "no"), r"404 Not Found.*Check the URL"),
        ((503, "no"), r"503 Service Unavailable.*Try again later"),
        ((429, "no", {"Retry-After": "3600"}), r"throttling.*Try again later"),
        ((200, b""), r"empty reply"),
        ((304, b""), r"empty reply \(304\)"),
        ((302, b"", {"Location": "/api.json"}), r"redirects in a loop"),
        ((200, b'{"open', {"Content-Length": "99", "Connection": "close"}), r"connection failed.*server is up"),
        ((200, gzip.compress(b"{}" * 99)[:-9], {"Content-Encoding": "gzip"}), r"damaged"),
        (None, r"connection failed"),
    ],
)
def test_a_failure_names_the_source_the_cause_and_the_fix_but_no_secret(server, reply, words):
    server.default = reply
    url = server.url.replace("//", f"//me:{SECRET}@") + f"/api.json?sig={SECRET}"
    with pytest.raises(SourceError, match=f"^{server.url}/api.json.*{words}") as caught:
        generate(url)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_refused_connection_says_so():
    with pytest.raises(SourceError, match=r"127\.0\.0\.1.*could not connect.*server is up"):
        generate(closed_url())


def test_a_first_fetch_outlasts_a_hiccup_and_a_refresh_asks_only_once(server):
    server.default = in_turn((503, ""), None, shop("hats"), (503, ""))
    generator = FunctionGenerator(server.url)
    assert names(generator.generate()) == ["hats"]
    with pytest.raises(SourceError, match="503"):
        generator.generate()
    assert len(server.received) == 4


def test_half_a_body_is_not_kept_for_its_etag(server):
    whole, etag = json.dumps(shop("caps")), {"ETag": '"2"'}

    def healed(request):
        return (304, b"") if request.headers["If-None-Match"] == '"2"' else (200, whole, etag)

    server.default = in_turn(shop("hats"), (200, whole[:60], etag), healed)
    generator = FunctionGenerator(server.url)
    generator.generate()
    with pytest.raises(SourceError):
        generator.generate()
    assert names(generator.generate()) == ["caps"]


def test_a_dripping_body_ends_at_the_deadline(server, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT", 0.3)
    server.default = lambda _: (200, (time.sleep(0.02) or b" " for _ in range(10_000)))
    with pytest.raises(SourceError, match=r"timed out.*0\.3 s"):
        generate(server.url)


@pytest.mark.parametrize("compressed", [False, True])
def test_the_size_limit_holds_on_the_wire_and_after_decompression(server, monkeypatch, compressed):
    monkeypatch.setattr(limits, "MAX_DESCRIPTION_BYTES", 2**20)
    bomb = (200, gzip.compress(b" " * 2**22), {"Content-Encoding": "gzip"})
    server.default = bomb if compressed else (200, iter(lambda: b" " * 2**16, None))
    with pytest.raises(SourceError, match="larger than the limit for a description, 1 MiB"):
        generate(server.url)


def test_the_sources_credential_never_goes_out_with_a_call(server):
    server.routes["/api.json"] = shop("hats", url="/")
    catalog = generate(OpenAPI(f"{server.url}/api.json", auth=Bearer(SECRET)))
    with Router() as router:
        router.call(catalog["hats"], {})
    assert [request.headers["Authorization"] for request in server.received] == [f"Bearer {SECRET}", None]


def test_a_credential_follows_a_redirect_only_within_its_origin(server, other_server):
    server.routes = {"/a": (302, b"", {"Location": "/b"}), "/b": (302, b"", {"Location": f"{other_server.url}/c"})}
    other_server.routes = {"/c": referring("colour.json"), "/colour.json": COLOUR}
    catalog = generate(OpenAPI(f"{server.url}/a", auth=ApiKey(SECRET, header="X-Key")))
    assert list(catalog["find"].json_schema["properties"]) == ["colour"]
    assert [request.headers["X-Key"] for request in server.received] == [SECRET, SECRET]
    assert [request.headers["X-Key"] for request in other_server.received] == [None, None]


def test_a_refusal_after_a_redirect_says_that_the_credential_stayed_behind(server, other_server):
    server.default, other_server.default = (301, b"", {"Location": other_server.url}), (401, "")
    with pytest.raises(SourceError, match=f"redirects to {other_server.url}, which gets no credential"):
        generate(OpenAPI(server.url, auth=Bearer(SECRET)))


def test_a_file_of_the_same_origin_is_fetched_with_the_credential(server):
    server.routes = {"/v1/api.json": referring("../colour.json"), "/colour.json": COLOUR}
    catalog = generate(server.url.replace("//", "//me:pw@") + "/v1/api.json")
    assert list(catalog["find"].json_schema["properties"]) == ["colour"]
    assert [request.headers["Authorization"] for request in server.received] == ["Basic bWU6cHc="] * 2


@pytest.mark.parametrize("reference", ["{other}/c", "//{host}/c", "{own}@{host}/c", "/away", "{uri}", "{path}"])
def test_a_fetched_description_reaches_no_other_origin_and_no_file(server, other_server, tmp_path, reference):
    path, other = write(tmp_path / "colour.json", COLOUR), other_server.url
    reference = reference.format(other=other, host=other[7:], own=server.url, uri=path.as_uri(), path=path)
    server.routes = {"/api.json": referring(reference), "/away": (302, b"", {"Location": f"{other}/c"})}
    server.default, other_server.default = (404, ""), COLOUR
    catalog = generate(f"{server.url}/api.json")
    assert catalog["find"].json_schema["properties"] == {}
    assert catalog.warnings
    assert other_server.received == []


def test_no_secret_of_the_url_shows_anywhere(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.default = shop("hats", url="/")
    source = OpenAPI(server.url.replace("//", f"//me:{SECRET}@") + f"/api.json?sig={SECRET}")
    generator = FunctionGenerator(source)
    catalog = generator.generate()
    assert server.received[0].query == [("sig", SECRET)]
    seen = [source, source.fetch(None), generator, catalog.definitions(), pickle.dumps(catalog), caplog.text]
    assert SECRET not in repr(seen)
    with pytest.raises(TypeError, match="may hold a secret"):
        pickle.dumps(source)
    assert names(generate(copy.deepcopy(source))) == ["hats"]


def test_a_source_without_a_secret_can_be_pickled(server):
    server.default = shop("hats")
    assert names(generate(pickle.loads(pickle.dumps(OpenAPI(server.url))))) == ["hats"]


def test_a_bare_token_is_no_credential(server):
    with pytest.raises(SettingsError, match=r"auth= must be Bearer\(...\).*not a str"):
        OpenAPI(server.url, auth=SECRET)
