"""OpenTelemetry's httpx instrumentation records whole URLs, and must never get one with a key."""

import httpx
import pytest
import respx
import vcr
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from apim_tools import ApiKey, ClientCredentials, FunctionGenerator, OpenAPI, Route, Router
from tests.call.shop import PATHS, shop
from tests.loopback import describe

KEY = "tiny"  # Too short to be masked, so nothing but its place shows that it is a key.


@pytest.fixture
def traced():
    """Gives a function that lists the URLs of httpx's spans."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    HTTPXClientInstrumentor().instrument(tracer_provider=provider)
    yield lambda: [span.attributes["http.url"] for span in exporter.get_finished_spans()]
    HTTPXClientInstrumentor().uninstrument()


@pytest.mark.parametrize("own_transport", [False, True])
def test_only_a_call_with_a_key_in_its_query_goes_untraced(server, catalog, call, traced, own_transport):
    settings = {"transport": httpx.HTTPTransport()} if own_transport else {}
    for place in ("query", "header"):
        with Router(default=ApiKey(KEY, **{place: "code"}), **settings) as router:
            assert call(router, catalog["list"], {"ids": ["1"]}).ok
    assert server.received[0].target == f"/items?ids=1&code={KEY}"
    assert traced() == [f"{server.url}/items?ids=1"]


def test_a_key_that_is_a_fixed_argument_is_in_no_span(server, call, traced):
    assert call(Router(), shop(server.url, fixed={"key": KEY})["list"]).ok
    assert (server.received[0].query, traced()) == ([("key", KEY)], [])


def test_a_token_urls_query_is_in_no_span(server, other_server, catalog, call, traced):
    other_server.default = {"access_token": "access-token-1"}
    assert call(Router(default=ClientCredentials(f"{other_server.url}?code={KEY}", "id", "s")), catalog["list"]).ok
    assert traced() == [f"{server.url}/items"]


def test_a_signed_download_link_is_in_no_span(server, other_server, catalog, call, traced):
    server.default = (302, "", {"Location": f"{other_server.url}/file?s={KEY}"})
    assert call(Router(default=Route(download_from=["127.0.0.1"])), catalog["list"]).ok
    assert traced() == [f"{server.url}/items"]


def test_a_descriptions_key_is_in_no_span(server, traced):
    server.default = describe(PATHS)
    for source in (f"{server.url}/a?code={KEY}", OpenAPI(f"{server.url}/b", ApiKey(KEY, query="code")), server.url):
        FunctionGenerator(source).generate()
    assert traced() == [server.url]


def test_mocks_still_see_the_key(server, catalog, call, traced, tmp_path):
    auth = ApiKey(KEY, query="code")
    with respx.mock:
        respx.get(f"{server.url}/items", params={"code": KEY}).respond(text="mocked")
        assert call(Router(default=auth), catalog["list"]).text == "mocked"
    with vcr.use_cassette(str(tmp_path / "cassette.yaml")) as cassette:
        call(Router(default=auth), catalog["list"])
        assert cassette.requests[0].query == [("code", KEY)]
    echo = httpx.MockTransport(lambda request: httpx.Response(200, text=str(request.url)))
    assert call(Router(default=auth, transport=echo), catalog["list"]).text.endswith(f"?code={KEY}")
    assert traced() == []
