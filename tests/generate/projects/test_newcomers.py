"""A service that joins a project later gets a credential only where the program names it."""

import pytest
from pydantic import SecretStr

from apim_tools import Bearer, FunctionGenerator, Kong, Route, Router
from tests.generate.projects.portal import api
from tests.generate.sources.kong_stand_in import Konnect
from tests.loopback import describe
from tests.making import body, parameter, record

SECRET = Bearer("secret")


class Gateway(Konnect):
    """A Konnect that takes any token, and whose APIs are all served by one backend."""

    def __init__(self, server, backend):
        super().__init__(server)
        self.backend = backend
        self.apis = []

    def answer(self, request):
        request.headers.replace_header("Authorization", "Bearer kpat-of-the-test")
        return super().answer(request)

    def publish(self, name, version="1"):
        self.add(name, {version: api("items", url=f"{self.backend.url}/{name}")})
        return self.apis[-1]["id"]

    def start(self, cache=None, token="first", **selection):
        generator = FunctionGenerator(Kong(self.server.url, Bearer(token)).project(None, **selection), cache=cache)
        generator.generate()
        return generator


@pytest.fixture
def gateway(server, other_server):
    gateway = Gateway(server, other_server)
    gateway.publish("Orders")
    return gateway


def refused(generator, router=None):
    router = router or Router(default=SECRET)
    return sorted(function.name for function in generator.generate() if router.call(function, {}).error == "auth")


@pytest.mark.parametrize(
    "route",
    [
        SECRET,
        Route(headers={"X-Key": "secret"}),
        Route(headers={"X-User": lambda call: "ann"}),
        Route(auth=SECRET, base_url="http://127.0.0.1:9"),
    ],
)
def test_a_newcomer_is_refused_with_the_way_to_name_it(gateway, route):
    generator = gateway.start()
    gateway.publish("Late")
    reply = Router(default=route).call(generator.generate()["Late_items"], {})
    assert (reply.error, gateway.backend.received) == ("auth", [])
    assert '("Late", "*")' in reply.text
    assert 'services="*"' in reply.text


@pytest.mark.parametrize(
    ("services", "router"),
    [
        ("*", None),
        (["Orders", "La*"], None),
        (["Orders", "Late"], None),
        (None, Router({("Late", "*"): SECRET}, default=SECRET)),
        (None, Router(default=Route(headers={"Accept-Language": "de"}))),
    ],
)
def test_a_newcomer_is_called_where_it_is_named_or_nothing_is_secret(gateway, services, router):
    generator = gateway.start(services=services)
    gateway.publish("Late")
    assert refused(generator, router) == []
    assert len(gateway.backend.received) == 2


def test_the_first_services_are_remembered_whatever_the_credential_and_even_in_an_outage(gateway, tmp_path):
    gateway.start(tmp_path)
    gateway.publish("Late")
    for _ in range(2):
        assert refused(gateway.start(tmp_path, token="second")) == ["Late_items"]
    gateway.server.default = 500, {}
    assert refused(gateway.start(tmp_path, token="second")) == ["Late_items"]


def test_a_sibling_filter_knows_the_first_services_too(gateway):
    base = FunctionGenerator(Kong(gateway.server.url, SECRET).project(None))
    base.filter(methods="GET").generate()
    gateway.publish("Late")
    assert refused(base.filter(paths="/items")) == ["Late_items"]


def test_a_renamed_service_is_no_newcomer_after_a_restart(gateway, tmp_path):
    gateway.start(tmp_path)
    gateway.apis[0]["name"] = "Sales"
    assert refused(gateway.start(tmp_path)) == []


@pytest.mark.parametrize("services", [None, "Orders"])
def test_a_namesake_inherits_nothing_until_its_id_is_given(gateway, tmp_path, services):
    running = gateway.start(tmp_path, services=services)
    namesake = {**gateway.apis[0], "id": "namesake"}
    gateway.versions["namesake"] = gateway.versions[gateway.apis[0]["id"]]
    gateway.apis = [namesake]
    router = Router({("Orders", "*"): SECRET})
    assert refused(running, router) == refused(gateway.start(tmp_path, services=services), router) == ["Orders_items"]
    assert refused(gateway.start(tmp_path, services="namesake"), router) == []


def test_a_higher_version_from_another_api_of_that_name_is_a_namesake(gateway, tmp_path):
    gateway.start(tmp_path)
    gateway.publish("Orders", "2")
    assert refused(gateway.start(tmp_path)) == ["Orders_items"]


def test_the_default_credential_follows_no_redirect_into_a_newcomer(gateway):
    generator = gateway.start()
    function = generator.generate()["Orders_items"]
    gateway.publish("Orders/archive")
    generator.generate()
    gateway.backend.routes = {"/Orders/items": (307, "", {"Location": "/Orders/archive/boxes"})}
    Router(default=SECRET).call(function, {})
    assert [request.headers["Authorization"] for request in gateway.backend.received] == ["Bearer secret", None]


@pytest.mark.parametrize(
    ("fixed", "is_secret"),
    [
        ({"code": SecretStr("s3cret")}, True),
        ({"api_key": "s3cret"}, True),
        ({"code": lambda call: "s3cret"}, True),
        ({"tenant": "acme"}, False),
    ],
)
def test_a_secret_fixed_value_goes_to_a_newcomer_only_on_a_route_that_names_it(portal, other_server, fixed, is_secret):
    description = api("items", url=other_server.url, takes=fixed)
    portal.publish(First=description)
    generator = FunctionGenerator(portal.project(), fixed=fixed)
    generator.generate()
    portal.publish(Late=description)
    assert refused(generator, Router()) == (["Late_items"] if is_secret else [])
    assert len(other_server.received) == (1 if is_secret else 2)
    assert refused(generator, Router({("Late", "*"): Route()}, default=Route())) == []


@pytest.mark.parametrize(
    ("method", "place", "target", "arrivals"),
    [
        ("get", "header", "/first/items/7", 2),
        ("get", "header", "/late/items", 1),
        ("get", "header", "/first/late/items", 1),
        ("post", "body", "/first/items/7", 2),
        ("post", "body", "/late/items", 1),
        ("query", "body", "/first/items/7", 2),
        ("query", "body", "/late/items", 1),
    ],
)
@pytest.mark.parametrize("default", [None, Route()], ids=["no routes", "a default"])
def test_a_secret_fixed_value_follows_no_redirect_into_a_newcomer(
    portal, other_server, default, method, place, target, arrivals
):
    takes = body(record(code="string")) if place == "body" else {"parameters": [parameter("code", place)]}
    paths = {"/items": {method: {"operationId": "items", **takes}}}
    portal.publish(First=describe(paths, f"{other_server.url}/first", openapi="3.2.0"))
    generator = FunctionGenerator(portal.project(), fixed={"code": SecretStr("s3cret-code")})
    generator.generate()
    portal.publish(Beside=api("items", url=f"{other_server.url}/late"))
    portal.publish(Below=api("items", url=f"{other_server.url}/first/late"))
    other_server.routes = {"/first/items": (307, "", {"Location": target})}
    Router(default=default).call(generator.generate()["First_items"], {})
    assert sum("s3cret-code" in f"{each.headers}{each.body}" for each in other_server.received) == arrivals


@pytest.mark.parametrize("services", [None, "*"])
def test_a_newcomer_is_in_reads_only_under_its_prefix_after_a_restart_too(portal, tmp_path, services):
    def reads(names):
        generator = FunctionGenerator(portal.project(services=services), reads=names, read_only=True, cache=tmp_path)
        return sorted(function.name for function in generator.generate())

    portal.publish(First=api("search", method="post"))
    assert reads("search") == ["First_search"]
    portal.publish(Late=api("search", method="post"))
    assert reads("search") == reads("search") == ["First_search"]
    assert reads(["search", "Late_search"]) == ["First_search", "Late_search"]


def test_a_lost_record_of_the_first_services_is_told_once_and_made_again(gateway, tmp_path, caplog):
    gateway.start(tmp_path)
    [stored] = (tmp_path / "services-1").iterdir()
    stored.write_bytes(b"damaged")
    assert refused(gateway.start(tmp_path)) == []
    gateway.publish("Late")
    assert refused(gateway.start(tmp_path)) == ["Late_items"]
    assert caplog.text.count("today's services count as its first") == 1
