"""What token servers differ in, and clients that have an assertion in place of a secret."""

import itertools
import pickle
from base64 import b64encode
from urllib.parse import parse_qs

import httpx
import httpx2
import pytest

from apim_tools import ClientCredentials, FunctionGenerator, OpenAPI, Route, Router, SettingsError, TokenExchange
from tests.call.shop import PATHS, in_turn
from tests.loopback import describe

pytestmark = pytest.mark.usefixtures("quick_retries")
TOKEN = {"access_token": "access-token-1"}


@pytest.fixture
def issuer(other_server):
    other_server.default = TOKEN
    return other_server


@pytest.fixture
def assertion():
    numbers = itertools.count(1)
    return lambda: f"signed.assertion.{next(numbers)}"


def sent(issuer, field):
    return [value for one in issuer.received for value in parse_qs(one.body.decode()).get(field, [])]


def test_entras_numbers_are_reported_without_its_prose(issuer, catalog, call):
    issuer.default = (401, {"error": "invalid_client", "error_description": "prose", "error_codes": [7000222, "prose"]})
    reply = call(Router(default=ClientCredentials(issuer.url, "id", "secret-1")), catalog["list"])
    assert "HTTP 401 (invalid_client, code 7000222)" in reply.text and "prose" not in reply.text
    assert len(issuer.received) == 2  # Plain Basic would be the same as the first request.


def test_plain_basic_is_tried_last_and_remembered(issuer, catalog, call):
    plain = "Basic " + b64encode(b"id:a+b/c=d").decode()
    issuer.default = lambda got: TOKEN | {"expires_in": 0} if got.headers["Authorization"] == plain else (401, {})
    router = Router(default=ClientCredentials(issuer.url, "id", "a+b/c=d"))
    assert call(router, catalog["list"]).ok and call(router, catalog["list"]).ok
    assert [one.headers["Authorization"] == plain for one in issuer.received] == [False, False, True, True]


@pytest.mark.parametrize("kind", ["DPoP", "PoP", "MAC"])
def test_a_token_that_needs_a_proof_is_refused_by_name(server, issuer, catalog, call, kind):
    issuer.default = TOKEN | {"token_type": kind.lower()}
    reply = call(Router(default=ClientCredentials(issuer.url, "id", "secret-1")), catalog["list"])
    assert f"a {kind} token" in reply.text and server.received == []


@pytest.mark.parametrize("kind", ["bearer", "BearerToken", "", None])
def test_bearer_may_be_spelled_in_any_way(issuer, catalog, kind):
    issuer.default = TOKEN | {"token_type": kind}
    assert Router(default=ClientCredentials(issuer.url, "id", "secret-1")).call(catalog["list"], {}).ok


def test_a_list_repeats_its_field(issuer, catalog):
    auth = ClientCredentials(issuer.url, "id", "secret-1", params={"resource": ["urn:a", "urn:b"]})
    Router(default=auth).call(catalog["list"], {})
    assert sent(issuer, "resource") == ["urn:a", "urn:b"]


def test_each_token_request_has_a_fresh_assertion_and_all_are_masked(server, issuer, catalog, call, assertion):
    issuer.default = in_turn((503, ""), TOKEN)
    server.default = lambda _: {"seen": sent(issuer, "client_assertion")}
    router = Router(default=ClientCredentials(issuer.url, "id", assertion=assertion))
    assert call(router, catalog["list"]).data == {"seen": ["***", "***"]}
    assert call(router, catalog["list"]).ok
    assert sent(issuer, "client_assertion") == ["signed.assertion.1", "signed.assertion.2"]
    assert assertion() == "signed.assertion.3"
    assert not sent(issuer, "client_secret") and "Authorization" not in issuer.received[0].headers


async def test_an_assertion_may_be_an_async_function_of_the_call(issuer, catalog):
    async def of_the_tenant(call):
        return f"signed.for.{call.context}"

    auth = TokenExchange(issuer.url, "id", subject="users-token", assertion=of_the_tenant, flow="entra")
    assert (await Router(default=auth).acall(catalog["list"], {}, "acme")).ok
    assert (sent(issuer, "assertion"), sent(issuer, "client_assertion")) == (["users-token"], ["signed.for.acme"])


@pytest.mark.parametrize("failing", [lambda: None, lambda: {}["signed.assertion"]])
def test_an_assertion_that_fails_refuses_the_call(server, issuer, catalog, call, failing):
    reply = call(Router(default=ClientCredentials(issuer.url, "id", assertion=failing)), catalog["list"])
    assert reply.error == "auth" and "assertion" in reply.text and "signed" not in reply.text
    assert issuer.received == server.received == []


async def test_an_assertion_serves_without_a_router(server, issuer, assertion):
    server.default = describe(PATHS)
    FunctionGenerator(OpenAPI(server.url, ClientCredentials(issuer.url, "id", assertion=assertion))).generate()
    async with httpx.AsyncClient(auth=ClientCredentials(issuer.url, "id", assertion=assertion)) as client:
        await client.get(server.url)
    assert sent(issuer, "client_assertion") == ["signed.assertion.1", "signed.assertion.2"]


def from_a_file():
    return "signed.assertion.1"


def test_a_client_with_an_assertion_can_be_pickled(issuer, catalog):
    router = Router(default=ClientCredentials(issuer.url, "id", assertion=from_a_file))
    assert router.call(catalog["list"], {}).ok
    assert pickle.loads(pickle.dumps(router)).call(catalog["list"], {}).ok


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "client_secret is None"),
        ({"assertion": "a.b.c"}, "must be a function"),
        ({"client_secret": "s", "assertion": from_a_file}, "not both"),
        ({"client_secret": "s", "params": {"resource": [1]}}, "params must"),
    ],
)
def test_a_mistake_in_a_grant_is_named(settings, said):
    with pytest.raises(SettingsError, match=said):
        ClientCredentials("https://login.example.com/token", "id", **settings)


@pytest.mark.parametrize(
    "make",
    [
        lambda auth, _: Router(default=auth),
        lambda auth, _: Router({"items": auth}),
        lambda auth, _: Route(auth=[auth]),
        lambda auth, _: OpenAPI("https://example.com", auth),
        lambda _, transport: Router(transport=transport),
        lambda _, transport: Router(async_transport=transport),
        lambda _, transport: OpenAPI("https://example.com", transport=transport),
    ],
)
def test_httpx2_is_named_with_a_way_out(make):
    with pytest.raises(SettingsError, match=r"builds on httpx2.*httpx\.(Auth|HTTPTransport)"):
        make(httpx2.BasicAuth("a", "b"), httpx2.MockTransport(print))
