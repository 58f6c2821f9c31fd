import copy
import logging
import pickle
import warnings

import httpx
import pytest

from apim_tools import ApiKey, Basic, Bearer, ClientCredentials, FunctionGenerator, Route, Router, SettingsError
from apim_tools.call.router import sender_of
from apim_tools.call.routes import table
from tests.call.shop import PATHS, SECRET, in_turn, shop
from tests.loopback import describe


def verify(router, functions):
    table.verify(sender_of(router).table, list(functions))


def test_each_endpoint_gets_its_own_credential(server, catalog, call):
    router = Router({"weather": ApiKey("w", header="X-Key"), ("Shop", "items"): Bearer("i")})
    assert call(router, catalog["weather"]).ok and call(router, catalog["list"]).ok
    assert [(one.headers["X-Key"], one.headers["Authorization"]) for one in server.received] == [
        ("w", None),
        (None, "Bearer i"),
    ]


def test_the_first_match_wins_and_the_default_takes_the_rest(catalog):
    writes, sales, rest = Route(lambda m: m["method"] != "GET"), Route("$sl_tool_metadata.url.contains('/it')"), Route()
    router = Router([writes, sales], default=rest)
    assert [router.route(catalog[name]) for name in ("add", "list", "weather")] == [writes, sales, rest]
    assert router.route({"name": "another generator's"}) is rest


def test_a_pair_wins_over_a_bare_key(catalog):
    pair = Route()
    assert Router({"items": Route(), ("Shop", "items"): pair}).route(catalog["list"]) is pair


def test_a_predicate_cannot_change_the_function(catalog):
    Router([Route(lambda metadata: metadata["tags"].clear())]).route(catalog["list"])
    assert catalog["list"].sl_tool_metadata["tags"] == ["sales"]


def test_a_call_with_no_route_is_refused(server, catalog, call):
    reply = call(Router({"weather": None}), catalog["list"])
    assert (reply.ok, reply.error, reply.status, server.received) == (False, "no_route", None, [])
    assert '"items"' in reply.text


def test_bad_arguments_are_refused_before_a_credential_is_asked_for(server, catalog, call):
    asked = []
    reply = call(Router(default=Bearer(asked.append)), catalog["add"], {"nam": "x"})
    assert (reply.error, asked, server.received) == ("arguments", [], [])
    assert '"name"' in reply.text


def test_a_routes_base_url_and_headers_win(server, other_server, catalog, call):
    route = Route(base_url=f"{other_server.url}/v2/", headers={"x-key": "ours", "Accept": "text/csv"})
    call(Router(default=route), catalog["list"], {"X_Key": "the model's"})
    (received,) = other_server.received
    assert (received.path, received.headers.get_all("X-Key")) == ("/v2/items", ["ours"])
    assert received.headers.get_all("Accept") == ["text/csv"] and not server.received


def test_a_bare_key_that_matches_in_two_services_raises_when_tools_are_built():
    shops = [*shop(), *shop(service_name="Other")]
    with pytest.raises(SettingsError, match=r'both "Shop" and "Other".*\("Shop", "items"\)'):
        verify(Router({"items": Bearer(SECRET)}), shops)
    verify(Router({"items": Bearer(SECRET), ("Other", "items"): None}), shops)


def test_a_bare_key_stays_with_its_first_service(server, catalog, call):
    router, other = Router({"items": Bearer(SECRET)}), shop(server.url, service_name="Other")
    verify(router, catalog)
    assert call(router, other["list"]).error == "no_route" and not server.received
    with pytest.raises(SettingsError, match="both"):
        verify(router, other)
    assert call(router, catalog["list"]).ok


def test_a_key_that_matches_nothing_warns(catalog):
    with pytest.warns(UserWarning, match='Did you mean "weather"'):
        verify(Router({"wether": None}), catalog)
    with warnings.catch_warnings(action="error"):
        router = Router({"weather": None, ("Shop", "items"): None})
        verify(router, catalog)
        verify(router, [catalog["weather"]])


def test_toolkits_that_share_a_router_warn_only_of_keys_that_none_has_matched():
    toolkit = pytest.importorskip("langchain_apim").APIMToolkit
    generator, router = FunctionGenerator(describe(PATHS)), Router({"weather": None, "items": None})
    with pytest.warns(UserWarning, match="'items' matches none") as caught:
        toolkit(generator.filter(paths="/weather"), router=router).get_tools()
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        toolkit(generator.filter(paths="/items"), router=router).get_tools()
        toolkit(generator.filter(paths="/weather"), router=router).get_tools()


def test_a_key_that_a_call_has_used_does_not_warn(catalog):
    router = Router({"weather": None, "items": None})
    assert router.call(catalog["list"], {}).ok
    with warnings.catch_warnings(action="error"):
        verify(router, [catalog["weather"]])


def test_building_tools_needs_an_address_and_a_place_for_each_key(catalog):
    nowhere = FunctionGenerator(describe(PATHS, servers=[])).generate()
    with pytest.raises(SettingsError, match="base_url"):
        verify(Router(), nowhere)
    verify(Router(default=Route(base_url="http://127.0.0.1:9")), nowhere)
    with pytest.raises(SettingsError, match="header="):
        verify(Router(default=ApiKey(SECRET)), catalog)


def test_a_later_description_cannot_move_a_call(server, other_server, call):
    description = describe(PATHS, server.url)
    generator = FunctionGenerator(description)
    generator.generate()
    description["servers"] = [{"url": other_server.url}]
    moved = generator.generate()["list"]
    assert call(Router(default=Bearer(SECRET)), moved).error == "auth"
    assert call(Router(default=Route(auth=Bearer(SECRET), base_url=server.url)), moved).ok
    assert (len(server.received), other_server.received) == (1, [])


async def _async(_):
    return True


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: Router(Bearer(SECRET)), "default="),
        (lambda: Router(SECRET), "default="),
        (lambda: Router({"items": SECRET}), "Bearer"),
        (lambda: Router({("a", "b", "c"): None}), "pair"),
        (lambda: Router(default=("user", SECRET)), "Basic"),
        (lambda: Router(default=Route("true")), "when"),
        (lambda: Router(transport=httpx.AsyncHTTPTransport(verify=False)), "sync"),
        (lambda: Router().call("list", {}), "Function"),
        (lambda: Router([Route(lambda _: 1 / 0)]).route(shop()["list"]), "ZeroDivisionError"),
        (lambda: Router([Route(lambda metadata: _async(metadata))]).route(shop()["list"]), "coroutine"),
        (lambda: Route(_async), "not async"),
        (lambda: Route(shape="items"), "shape"),
        (lambda: Route(auth=SECRET), "Bearer"),
        (lambda: Route(base_url="example.com"), "whole URL"),
        (lambda: Route(base_url="https://user:c0ffee@example.com"), "Basic"),
        (lambda: Route(base_url="https://example.com?key=c0ffee"), "ApiKey"),
        (lambda: Route(headers={"X-Key": f"{SECRET}\r\nA: b"}), "one line"),
        (lambda: Route(headers={f"X-Key: {SECRET}": ""}), "name"),
        (lambda: Route(timeout=0), "timeout"),
        (lambda: Route(timeout=float("nan")), "timeout"),
        (lambda: Route(retries=-1), "retries"),
        (lambda: Route(max_reply_chars="100"), "max_reply_chars"),
        (lambda: Bearer(None), "None"),
        (lambda: Bearer(" "), "empty"),
        (lambda: Bearer(f"{SECRET}\nA: b"), "line break"),
        (lambda: ApiKey(SECRET, header="A", query="b"), "only one"),
        (lambda: ApiKey(f"{SECRET}; a=b", cookie="c"), "cookie"),
        (lambda: Basic("a:b", SECRET), "colon"),
        (lambda: ClientCredentials("/token", "id", SECRET), "token_url"),
    ],
)
def test_a_malformed_setting_names_the_fix_and_no_secret(make, advice):
    with pytest.raises(SettingsError, match=advice) as caught:
        make()
    assert "c0ffee" not in str(caught.value)


def test_copies_share_the_router():
    router = Router(default=Bearer(SECRET))
    assert copy.deepcopy({"router": router})["router"] is router


def token_of(call):
    return call.context


def test_a_router_without_secrets_can_be_pickled(server, catalog):
    router = Router([Route("$name == 'list'", auth=Bearer(token_of), headers={"X-Tenant": "acme"})])
    router.call(catalog["list"], {}, SECRET)
    stored = pickle.dumps(router)
    assert b"c0ffee" not in stored
    assert pickle.loads(stored).call(catalog["list"], {}, "other").ok
    assert server.received[-1].headers["Authorization"] == "Bearer other"


def test_each_call_writes_one_log_line(server, catalog, call, caplog, quick_retries):
    server.default = in_turn((503, b""), {"ok": True})
    router = Router({"items": Route(name="stock")})
    with caplog.at_level(logging.INFO):
        call(router, catalog["list"], {"key": "private"})
        call(router, catalog["weather"])
    sent, refused = caplog.messages
    assert sent.startswith("tool=list endpoint=items route=stock status=200 error=- attempts=2 duration=")
    assert refused.startswith("tool=weather endpoint=weather route=- status=- error=no_route attempts=0")
    assert (caplog.records[0].tool, caplog.records[0].attempts) == ("list", 2)
