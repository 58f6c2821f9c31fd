import pytest

from apim_tools import Bearer, FunctionGenerator, Route, Router, SettingsError
from apim_tools.toolset.registry import Registry
from apim_tools.toolset.settings import checked_settings
from tests.generate.projects.portal import api
from tests.loopback import Server

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def generator(portal, other_server):
    portal.publish(
        Orders=api("items", "admin", url=f"{other_server.url}/orders"),
        Store=api("items", url=f"{other_server.url}/store"),
    )
    return FunctionGenerator(portal.project(), refresh=0)


def token_sent(router, function, server):
    assert router.call(function, {}).error is None
    return server.received[-1].headers.get("Authorization", "").removeprefix("Bearer ")


def test_a_key_that_names_the_service_comes_before_a_bare_one(generator, other_server):
    router = Router({"items": Bearer("bare"), ("Orders", "*"): Bearer("all"), ("Orders", "admin"): Bearer("exact")})
    Registry([generator], checked_settings(router=router)).current()
    sent = {function.name: token_sent(router, function, other_server) for function in generator.generate()}
    assert sent == {"Orders_items": "all", "Orders_admin": "exact", "Store_items": "bare"}


@pytest.mark.parametrize(
    ("key", "advice"), [(("Stoer", "*"), 'Did you mean "Store"'), ("admin", r'\("Orders", "admin"\)')]
)
def test_a_key_that_is_never_used_is_warned_of(generator, key, advice):
    with pytest.warns(UserWarning, match=advice):
        Registry(
            [generator], checked_settings(router=Router({("Orders", "*"): Bearer("a"), key: Bearer("b")}))
        ).current()


def test_there_is_no_key_for_every_service():
    with pytest.raises(SettingsError, match="default="):
        Router({("*", "items"): Bearer("a")})


def test_a_services_credential_follows_a_redirect_only_within_it(generator, portal, other_server):
    portal.publish(Root=api("items", "more", url=other_server.url))
    router = Router({(name, "*"): Bearer(name) for name in ("Orders", "Store", "Root")})
    catalog = generator.generate()
    for tool, target, token in [
        ("Orders_items", "/orders/admin", "Orders"),
        ("Orders_items", "/store/items", ""),
        ("Root_items", "/more", "Root"),
        ("Root_items", "/store/items", ""),
    ]:
        other_server.routes = {catalog[tool].request({}).url.path: (307, "", {"Location": target})}
        assert token_sent(router, catalog[tool], other_server) == token


@pytest.mark.parametrize(
    ("own", "other", "target", "token"),
    [
        ("/orders", "/orders/archive", "/orders/archive/boxes", ""),
        ("/orders", "/orders/more", "/orders/more/boxes", ""),
        ("/orders", "/orders/archive", "/orders/moved", "secret"),
        ("/orders/new", "/orders", "/orders/new/moved", "secret"),
        ("/api", "/api", "/api/boxes", ""),
        ("/api", "/api", "/api/more", "secret"),
        ("", "/archive", "/archive/boxes", ""),
    ],
)
def test_a_credential_follows_no_redirect_into_a_service_at_or_below_its_base(
    portal, other_server, own, other, target, token
):
    portal.publish(Orders=api("items", "more", url=other_server.url + own))
    generator = FunctionGenerator(portal.project(services="*"))
    function = generator.generate()["Orders_items"]
    portal.publish(Archive=api("boxes", url=other_server.url + other))
    generator.generate()
    other_server.routes = {f"{own}/items": (307, "", {"Location": target})}
    assert token_sent(Router({("Orders", "*"): Bearer("secret")}), function, other_server) == token
    assert token_sent(Router(default=Bearer("shared")), function, other_server) == "shared"


def test_a_later_service_at_a_new_origin_gets_a_credential_only_from_a_route_that_names_it(generator, portal):
    generator.generate()
    with Server() as elsewhere:
        portal.publish(Late=api("take", url=elsewhere.url))
        secret = Bearer("secret")
        for function in (generator.generate()["Late_take"], generator.filter(paths="/take").generate()["Late_take"]):
            for router in [
                Router(default=secret),
                Router(default=Route(headers={"X-Key": "secret"})),
                Router({"take": secret}),
                Router([Route("$sl_tool_metadata.service_name != 'Orders'", auth=secret)]),
                Router([Route(lambda metadata: metadata["service_name"].startswith("La"), auth=secret)]),
            ]:
                reply = router.call(function, {})
                assert (reply.error, '("Late", "*")' in reply.text) == ("auth", True)
        assert elsewhere.received == []
        named = [Route("$sl_tool_metadata.service_name == 'Late'", auth=secret)]
        for routes in (named, {("Late", "*"): secret}, {("Late", "take"): secret}):
            assert token_sent(Router(routes), function, elsewhere) == "secret"
        assert token_sent(Router(), function, elsewhere) == ""


def test_a_service_that_returns_at_another_origin_is_refused(generator, portal, server):
    generator.generate()
    del portal.services["Store"]
    generator.generate()
    portal.publish(Store=api("items", url=server.url))
    assert Router({("Store", "*"): Bearer("secret")}).call(generator.generate()["Store_items"], {}).error == "auth"


def test_a_service_without_an_address_stops_no_other(generator, portal):
    portal.publish(Lost=api("a", url="{nowhere}"))
    assert len(Registry([generator], checked_settings(router=None)).current().tools) == 4
    assert "gives no address" in Router().call(generator.generate()["Lost_a"], {}).text
