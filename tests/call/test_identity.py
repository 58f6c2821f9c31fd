"""An agent acts for a signed-in person, usually with a gateway's key as well."""

import asyncio
import logging
import pickle
import threading
from urllib.parse import parse_qsl

import httpx
import pytest
from pydantic import SecretStr

from apim_tools import (
    ApiKey,
    Basic,
    Bearer,
    ClientCredentials,
    FunctionGenerator,
    OpenAPI,
    Route,
    Router,
    SettingsError,
    SignInRequired,
    SourceError,
    TokenExchange,
)
from tests.call.shop import PATHS, SECRET, in_turn, shop
from tests.loopback import describe

KEY = ApiKey("gateway-key-1", header="X-Key")


def giving(*tokens):
    left = list(tokens)
    return lambda call: left.pop(0)


def bearers(server):
    return [f"{one.method} {one.path} {one.headers['Authorization'][7:]}" for one in server.received]


def only(token):
    return lambda received: {} if received.headers["Authorization"] == f"Bearer {token}" else (401, {})


@pytest.mark.parametrize("make", [lambda both: Router(default=both), lambda both: Router({"items": Route(auth=both)})])
def test_a_list_of_credentials_is_all_sent_and_all_masked(server, catalog, call, make):
    server.default = lambda received: {"saw": [received.headers["X-Key"], received.headers["Authorization"]]}
    reply = call(make([KEY, Bearer(lambda call: call.context)]), catalog["list"], {"X_Key": "mine"}, "user-token-1")
    [headers] = [one.headers for one in server.received]
    assert (headers.get_all("X-Key"), headers["Authorization"]) == (["gateway-key-1"], "Bearer user-token-1")
    assert "key-1" not in reply.text and "token-1" not in reply.text


def test_a_token_server_gets_none_of_the_other_credentials(server, other_server, catalog, call):
    other_server.default = {"access_token": "access-token-1"}
    both = [KEY, ClientCredentials(other_server.url, "id", SECRET), ApiKey("query-key-1", query="key")]
    assert call(Router(default=both), catalog["list"]).ok
    assert (other_server.received[0].target, other_server.received[0].headers["X-Key"]) == ("/", None)
    assert (server.received[0].target, server.received[0].headers["X-Key"]) == (
        "/items?key=query-key-1",
        "gateway-key-1",
    )


def test_two_keys_without_a_place_take_the_descriptions_two(server, call):
    schemes = {name: {"type": "apiKey", "in": "header", "name": name} for name in ("App", "Key")}
    catalog = shop(server.url, {"components": {"securitySchemes": schemes}, "security": [{"App": [], "Key": []}]})
    call(Router(default=[ApiKey("first"), ApiKey("second")]), catalog["weather"])
    assert (server.received[0].headers["App"], server.received[0].headers["Key"]) == ("first", "second")


def test_a_description_is_fetched_with_a_list_and_a_provider(server):
    server.default = describe(PATHS)
    FunctionGenerator(OpenAPI(server.url, auth=[KEY, Bearer(lambda: "docs-token")])).generate()
    assert bearers(server) == ["GET / docs-token"] and server.received[0].headers["X-Key"] == "gateway-key-1"


@pytest.mark.parametrize(
    ("auth", "cause"), [([Bearer("a"), Basic("b", "c")], "same place"), ([KEY, "token"], "not a str")]
)
def test_a_list_that_cannot_work_is_refused(auth, cause):
    with pytest.raises(SettingsError, match=cause):
        Router(default=auth)


def test_a_list_is_neither_shown_nor_pickled():
    route = Route(auth=[KEY, httpx.BasicAuth("user", "hidden-password")])
    assert "key-1" not in repr(route) + repr(route.auth)
    with pytest.raises(SettingsError, match="pickled"):
        pickle.dumps(Route(auth=[KEY, Bearer("token")]))


def test_a_header_may_be_a_function_of_the_call(server, catalog, call):
    server.default = lambda received: {"saw": [received.headers[name] for name in ("X-Tenant", "X-Proof")]}
    headers = {"X-Tenant": lambda call: call.context, "X-Proof": lambda: SecretStr("plain-looking")}
    router = Router(default=Route(headers=headers))
    assert call(router, catalog["list"], context=10002345).data == {"saw": ["10002345", "***"]}
    for unusable in (None, "a\r\nX-Admin: 1"):
        assert call(router, catalog["list"], context=unusable).error == "auth"
    assert len(server.received) == 1


def test_a_provider_of_no_arguments_gives_the_token(server, catalog, call):
    from azure.core.credentials import AccessToken
    from azure.identity import get_bearer_token_provider

    class Credential:
        def get_token(self, *scopes, **_):
            return AccessToken("provided-token", 2**32)

    assert call(Router(default=Bearer(get_bearer_token_provider(Credential(), "api://orders"))), catalog["list"]).ok
    assert bearers(server) == ["GET /items provided-token"]


async def test_a_provider_may_be_async_and_a_blocking_one_stays_off_the_loop(server, catalog):
    async def provider():
        return "async-token"

    for function in (provider, lambda: threading.current_thread().name):
        await Router(default=Bearer(function)).acall(catalog["list"], {})
    assert bearers(server) == ["GET /items async-token", "GET /items apim-tools"]


@pytest.mark.parametrize(
    ("tokens", "status", "sent"),
    [(["old", "new"], 200, 2), (["old", "old"], 401, 1), (["old", "older", "new"], 401, 2), (["old"], 401, 1)],
)
def test_after_a_401_the_function_is_asked_once_more(server, catalog, call, tokens, status, sent):
    server.default = only("new")
    assert call(Router(default=[Bearer(giving(*tokens)), KEY]), catalog["add"], {"name": "a"}).status == status
    assert [(one.json(), one.headers["X-Key"]) for one in server.received] == [({"name": "a"}, "gateway-key-1")] * sent


def test_a_description_is_fetched_again_with_a_new_token_after_a_401(server):
    server.default = in_turn((401, {}), describe(PATHS))
    tokens = ["old", "new"]
    assert FunctionGenerator(OpenAPI(server.url, auth=[Bearer(lambda: tokens.pop(0)), KEY])).generate()
    assert bearers(server) == ["GET / old", "GET / new"]


@pytest.mark.parametrize(
    ("tokens", "sent"), [(["old", "old"], 1), (["old", None], 1), (["old"], 1), (["old", "older", "new"], 2)]
)
def test_a_descriptions_401_stands_without_a_token_that_works(server, tokens, sent):
    server.default = (401, {})
    with pytest.raises(SourceError, match="401"):
        FunctionGenerator(OpenAPI(server.url, auth=Bearer(lambda: tokens.pop(0)))).generate()
    assert len(server.received) == sent


def test_a_401_after_a_redirect_never_repeats_the_write(server, catalog, call):
    server.routes = {"/items": (303, b"", {"Location": "/items/7"}), "/items/7": only("new")}
    assert call(Router(default=Bearer(giving("old", "new"))), catalog["add"], {}).ok
    assert bearers(server) == ["POST /items old", "GET /items/7 old", "GET /items/7 new"]


@pytest.mark.parametrize("expired", [False, True])
def test_the_model_is_told_where_the_user_signs_in(server, catalog, call, expired):
    tokens = ["old"] * expired

    def token(call):
        if not tokens:
            raise SignInRequired("https://example.com/connect?app=orders")
        return tokens.pop()

    server.default = (401, {})
    reply = call(Router(default=Bearer(token)), catalog["list"])
    assert reply.error == "auth" and reply.text.endswith("https://example.com/connect?app=orders")
    assert len(server.received) == expired


def test_a_sign_in_after_a_write_does_not_say_that_nothing_was_done(server, catalog, call):
    def token(call):
        if server.received:
            raise SignInRequired("https://example.com/connect")
        return "old"

    server.routes = {"/items": (303, b"", {"Location": "/items/7"}), "/items/7": (401, {})}
    text = call(Router(default=Bearer(token)), catalog["add"]).text
    assert text.startswith("The write may have been applied") and text.endswith("https://example.com/connect")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("vague", [(401, b""), (401, {"error": "invalid_client"}), (400, {"error": "invalid_request"})])
def test_the_token_servers_own_error_is_reported_whichever_way_it_takes_the_secret(other_server, catalog, vague, order):
    router = Router(default=exchanging(other_server))
    other_server.default = in_turn(*[(400, {"error": "invalid_grant"}), vague][::order])
    assert router.call(catalog["list"], {}, "user-token").text.endswith("HTTP 400 (invalid_grant).")


def test_the_log_says_where_a_function_raised_but_not_what_it_said(catalog, call, caplog):
    def from_the_vault(call):
        raise PermissionError(call.context)

    with caplog.at_level(logging.DEBUG):
        reply = call(Router(default=Bearer(from_the_vault)), catalog["list"], context=SECRET)
    [record] = [record for record in caplog.records if record.name == "apim_tools.credentials"]
    assert "PermissionError" in record.message and "in from_the_vault" in record.message
    assert record.exception.get_secret_value().args == (SECRET,)
    assert SECRET not in caplog.text + reply.text + str(record.exception) + repr(vars(record))


def exchanging(issuer, **options):
    def answer(received):
        form = dict(parse_qsl(received.body.decode()))
        return {"access_token": f"for-{form.get('subject_token') or form['assertion']}", "expires_in": 3600}

    issuer.default = answer
    return TokenExchange(f"{issuer.url}/token", "agent", SECRET, lambda call: call.context, **options)


async def test_many_users_at_once_each_get_their_own_exchanged_token(server, other_server, catalog, caplog):
    router, users = Router(default=exchanging(other_server)), [f"user-token-{n:03}" for n in range(50)] * 4
    server.default = lambda received: {"echo": received.headers["Authorization"]}
    with caplog.at_level(logging.DEBUG):
        replies = await asyncio.gather(*(router.acall(catalog["list"], {"key": user[-3:]}, user) for user in users))
    assert all(one.headers["Authorization"] == f"Bearer for-user-token-{one.query[0][1]}" for one in server.received)
    assert (len(server.received), len(other_server.received)) == (200, 50)
    assert "user-token" not in caplog.text + "".join(reply.text for reply in replies)


def test_exchanged_tokens_are_kept_within_a_bound(other_server, catalog, monkeypatch):
    monkeypatch.setattr("apim_tools.call.auth.tokens._MAX_CLIENTS", 4)
    router = Router(default=exchanging(other_server))
    for user in "abcdeea":
        assert router.call(catalog["list"], {}, user).ok
    assert len(other_server.received) == 6


def test_the_entra_flow_sends_what_msal_sends(other_server, catalog):
    msal = pytest.importorskip("msal")
    posted = {}

    class Recorder:
        """Takes the place of MSAL's HTTP client, so that nothing leaves the process."""

        def get(self, url, **_):
            base = "https://login.microsoftonline.com/tenant"
            endpoints = {"token_endpoint": f"{base}/token", "authorization_endpoint": f"{base}/authorize"}
            return httpx.Response(200, json={**endpoints, "issuer": f"{base}/v2.0"})

        def post(self, url, data, **_):
            posted.update(data)
            return httpx.Response(200, json={"access_token": "a"})

    authority, scope = "https://login.microsoftonline.com/tenant", "api://orders/.default"
    app = msal.ConfidentialClientApplication("agent", SECRET, authority, http_client=Recorder())
    app.acquire_token_on_behalf_of("user-token", [scope])
    assert (
        Router(default=exchanging(other_server, flow="entra", scopes=scope)).call(catalog["list"], {}, "user-token").ok
    )
    [ours] = other_server.received
    # MSAL also asks for an id token and a refresh token, which a call has no use for.
    assert set(posted.pop("scope").split()) - {"openid", "profile", "offline_access"} == {scope}
    posted = {name: value for name, value in posted.items() if name != "client_info"}
    assert dict(parse_qsl(ours.body.decode())) == {**posted, "scope": scope} and "Authorization" not in ours.headers


def of_a_scope(scope="api"):
    return f"for-{scope}"


def of_any_scope(scope: str | None = None):
    return f"for-{scope or 'api'}"


@pytest.mark.parametrize(
    "token", [of_a_scope, of_any_scope, lambda c=None: f"for-{c.context}", lambda call="": f"for-{call.context}"]
)
def test_a_parameter_that_is_not_for_the_call_keeps_its_default(server, catalog, call, token):
    call(Router(default=Bearer(token)), catalog["list"], {}, "api")
    assert server.received[0].headers["Authorization"] == "Bearer for-api"
